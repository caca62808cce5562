"""An eval's log: one line of provenance, then one line for each finished sample."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ..core import SurefootError
from ..core.storage import open_private
from .suite import Output, Sample


class Provenance(BaseModel, frozen=True):
    format: Literal[1] = 1
    suite: str
    version: str
    data_hash: str
    """Covers the data and the notes."""
    settings: dict[str, Any]


class _Versioned(BaseModel):
    format: int


class SampleRecord(BaseModel, frozen=True):
    sample: Sample
    output: Output | None
    error: str | None = None
    scores: dict[str, float]
    seconds: float


def read_records(log: Path) -> list[SampleRecord]:
    records = []
    # What follows the last line break is a line that an interruption cut off.
    for number, line in enumerate(log.read_bytes().split(b"\n")[:-1], 1):
        try:
            if number > 1:
                records.append(SampleRecord.model_validate_json(line))
            elif (found := _Versioned.model_validate_json(line).format) > 1:
                raise SurefootError(f"{log} has format {found}, from a newer Surefoot. Upgrade to read it.")
        except ValidationError:
            raise SurefootError(f"{log}, line {number} is damaged. Start over with --fresh.") from None
    return records


def append(log: Path, line: Provenance | SampleRecord) -> None:
    text = json.dumps(line.model_dump(mode="json"), ensure_ascii=False)
    with open_private(log, "a") as file:
        file.write(text.encode(errors="replace").decode() + "\n")  # a model can write half a character


def drop_cut_line(log: Path) -> None:
    with log.open("r+b") as file:
        file.truncate(file.read().rfind(b"\n") + 1)
