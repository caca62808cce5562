"""An eval's log: one line of provenance, then one line for each finished sample."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ..core.storage import open_private
from .suite import Output, Sample


class Provenance(BaseModel, frozen=True):
    format: Literal[1] = 1
    suite: str
    version: str
    data_hash: str
    """Covers the data and the notes."""
    settings: dict[str, Any]


class SampleRecord(BaseModel, frozen=True):
    sample: Sample
    output: Output | None
    error: str | None = None
    scores: dict[str, float]
    seconds: float


def read_records(log: Path) -> list[SampleRecord]:
    # What follows the last line break is a line that an interruption cut off.
    return [SampleRecord.model_validate_json(line) for line in log.read_bytes().split(b"\n")[1:-1]]


def append(log: Path, line: Provenance | SampleRecord) -> None:
    with open_private(log, "a") as file:
        file.write(line.model_dump_json() + "\n")


def drop_cut_line(log: Path) -> None:
    with log.open("r+b") as file:
        file.truncate(file.read().rfind(b"\n") + 1)
