"""An eval's log: one line of provenance, then one line for each finished sample."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ..core import SurefootError
from ..core.storage import open_private, write_atomically
from .suite import SampleRecord

UNFINISHED = ".unfinished.jsonl"


class Provenance(BaseModel, frozen=True):
    format: Literal[1] = 1
    suite: str
    version: str
    data_hash: str
    """Covers the data and the notes."""
    settings: dict[str, Any]
    options: dict[str, Any] = {}
    flagged: dict[str, str] | None = None
    """By id, how and where a sample stands in the model's training data. None if that was not searched."""
    unchecked: list[str] = []
    """What that search had to leave out."""
    sources: list[str] = []
    """The paths of the data and the notes."""

    def facts(self) -> dict[str, Any]:
        return {"version": self.version, "data_hash": self.data_hash} | self.settings | self.options


@dataclass(frozen=True)
class Log:
    path: Path
    provenance: Provenance
    records: list[SampleRecord]

    @property
    def is_finished(self) -> bool:
        return not self.path.name.endswith(UNFINISHED)

    def write(self) -> None:
        write_atomically(self.path, "".join(map(_as_line, [self.provenance, *self.records])))

    def append(self, record: SampleRecord) -> None:
        if not self.path.exists():
            raise SurefootError(f"The log {self.path} was erased while the eval ran.")
        with open_private(self.path, "a") as file:
            file.write(_as_line(record))
        self.records.append(record)


class _Versioned(BaseModel):
    format: int


def read_log(path: Path) -> Log:
    try:
        # What follows the last line break is a line that an interruption cut off.
        first, *lines = path.read_bytes().split(b"\n")[:-1] or [b""]
        if (found := _Versioned.model_validate_json(first).format) > 1:
            raise SurefootError(f"{path} has format {found}, from a newer Surefoot. Upgrade to read it.")
        provenance = Provenance.model_validate_json(first)
    except OSError as error:
        raise SurefootError(f"Cannot read the log {path}: {error.strerror}.") from None
    except ValidationError:
        raise SurefootError(f"{path} is not an eval's log, or its line 1 is damaged.") from None
    return Log(path, provenance, [_record(line, path, number) for number, line in enumerate(lines, 2)])


def read_records(log: Path) -> list[SampleRecord]:
    return read_log(log).records


def _record(line: bytes, path: Path, number: int) -> SampleRecord:
    try:
        return SampleRecord.model_validate_json(line)
    except ValidationError:
        raise SurefootError(f"{path}, line {number} is damaged. Run the eval again with --fresh.") from None


def _as_line(value: Provenance | SampleRecord) -> str:
    text = json.dumps(value.model_dump(mode="json"), ensure_ascii=False)
    return text.encode(errors="replace").decode() + "\n"  # a model can write half a character
