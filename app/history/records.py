"""Run records: a header line, then one line for each step, written as it happens."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from ...agent.conversation import new_id
from ...core import (
    Agreed,
    CallFinished,
    CallStarted,
    Cancelled,
    Checked,
    Draft,
    Event,
    Finished,
    Prompted,
    SurefootError,
    Waiting,
)
from ...core.storage import open_private
from ..settings import Settings
from ..state import is_id, parse_stored, to_stored, writing_to

_DAY_SECONDS = 24 * 60 * 60


@dataclass(frozen=True)
class Broken:
    """The last step of a run that ended without an answer."""

    cause: Literal["interrupted", "failed"]
    detail: str = ""
    kind: Literal["broken"] = field(default="broken", kw_only=True)


Recorded = Prompted | CallStarted | CallFinished | Checked | Agreed | Finished | Broken


class Header(BaseModel, frozen=True):
    format: Literal[1] = 1
    id: str = Field(default_factory=new_id)
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    conversation_id: str
    question: str
    model: str
    without: tuple[str, ...]


class Step(BaseModel, frozen=True):
    at: float
    """Seconds since the run started."""
    event: Annotated[Recorded, Field(discriminator="kind")]


class Run(Header, frozen=True):
    status: str
    """The answer's status, `interrupted` or `failed`; or `unfinished` if it is running or was killed."""
    seconds: float
    steps: list[Step]


class Recorder:
    def __init__(self, home: Path, header: Header, file: Path) -> None:
        self.run_id = header.id
        self._home, self._file, self._started = home, file, time.monotonic()
        self._write(header, "x")

    def add(self, event: Event | Broken) -> None:
        if isinstance(event, Draft | Waiting):  # The `Prompted` or `Finished` that follows says it all.
            return
        if self._file.exists():  # A run that was forgotten while it ran stays forgotten.
            self._write(Step(at=round(time.monotonic() - self._started, 3), event=event), "a")

    def _write(self, line: Header | Step, mode: str) -> None:
        with writing_to(self._home), open_private(self._file, mode) as out:
            out.write(to_stored(line) + "\n")


class Records:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._root = settings.home / "runs"

    @contextmanager
    def recording(self, question: str, conversation_id: str) -> Iterator[Recorder]:
        settings = self._settings
        self._expire()
        header = Header(
            conversation_id=conversation_id, question=question, model=settings.model, without=settings.without
        )
        recorder = Recorder(settings.home, header, self._file(header.id))
        try:
            yield recorder
        except BaseException as error:
            has_failed = isinstance(error, Exception) and not isinstance(error, Cancelled)
            with suppress(SurefootError):  # The first error is the one to tell.
                recorder.add(Broken("failed", str(error)) if has_failed else Broken("interrupted"))
            raise

    def read(self, id: str) -> Run:
        self._expire()
        if not (is_id(id) and self._file(id).exists()):
            raise SurefootError(f"There is no run {id[:40]!r}. `surefoot logs` lists them.")
        return _read(self._file(id))

    def newest_first(self) -> Iterator[Run]:
        """Passes over records that cannot be read."""
        self._expire()
        headers = [(header.started, file) for file in self._files() if (header := _header(file))]
        for _, file in sorted(headers, reverse=True):
            with suppress(SurefootError, OSError):
                yield _read(file)

    def stored_files(self) -> list[tuple[str | None, Path]]:
        """Each record with the id of its conversation, if that can be read."""
        return [
            (header.conversation_id if (header := _header(file)) else None, file) for file in self._files()
        ]

    def _files(self) -> list[Path]:
        return list(self._root.glob("*.jsonl"))

    def _expire(self) -> None:
        oldest = time.time() - self._settings.record_days * _DAY_SECONDS
        for file in self._files():
            with suppress(OSError):
                if file.stat().st_mtime < oldest:
                    file.unlink()

    def _file(self, id: str) -> Path:
        return self._root / f"{id}.jsonl"


def _header(file: Path) -> Header | None:
    try:
        with file.open("rb") as lines:
            return parse_stored(Header, lines.readline(), file)
    except (SurefootError, OSError):
        return None


def _read(file: Path) -> Run:
    first, *lines = file.read_bytes().split(b"\n")
    header, steps = parse_stored(Header, first, file), []
    for line in lines:
        with suppress(ValidationError):  # a line that a kill or a full disk cut off
            steps.append(Step.model_validate_json(line))
    return Run(**dict(header), status=_status(steps), seconds=steps[-1].at if steps else 0, steps=steps)


def _status(steps: list[Step]) -> str:
    match steps[-1].event if steps else None:
        case Finished(answer):
            return answer.status
        case Broken(cause):
            return cause
    return "unfinished"
