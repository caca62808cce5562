"""The side of a job that does the work.

A job's command logs on stderr and writes one `Report` a line on stdout. SIGTERM asks it to stop. Its stdin
is a pipe from the supervisor that nothing is written to, so the pipe's end means that the supervisor died.
"""

import math
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import psutil
from pydantic import AfterValidator, BaseModel, ValidationError

from ..core import CallContext, Cancelled, Progress, SurefootError
from .job import ORDER_FILE

SUPERVISED = "_SUREFOOT_SUPERVISED"

_Metrics = Annotated[
    dict[str, int | float],
    AfterValidator(lambda metrics: {name: x for name, x in metrics.items() if math.isfinite(x)}),
]


class Order(BaseModel, frozen=True):
    """All that is needed to run a job, here or on another machine."""

    format: Literal[1] = 1
    kind: str
    spec: dict[str, Any]
    settings: dict[str, Any]
    command: list[str]
    inputs: list[Path]

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / ORDER_FILE).read_bytes())
        except ValidationError:
            raise SurefootError(f"{folder / ORDER_FILE} is damaged, or from a newer Surefoot.") from None


class Report(BaseModel, frozen=True):
    """Changes to the job's record. One with a `state` is the last."""

    progress: Progress | None = None
    metrics: _Metrics | None = None
    checkpoint: str | None = None
    result: dict[str, Any] | None = None
    error: str | None = None
    state: Literal["succeeded", "failed", "lost"] | None = None

    def changes(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None}


class Worker:
    """Hand `context` to the work."""

    def __init__(self, wire: int) -> None:
        self.context = CallContext(self._on_progress)
        self._wire = os.fdopen(wire, "wb")
        self._task = ""

    def _on_progress(self, progress: Progress) -> None:
        task = _printable(progress.task)
        if task != self._task:
            self._task = task
            print(task, file=sys.stderr)
        self.report(Report(progress=replace(progress, task=task)))

    def report(self, report: Report) -> None:
        with suppress(BrokenPipeError):  # The supervisor has died, and this process is about to.
            self._wire.write(report.model_dump_json(exclude_none=True).encode() + b"\n")
            self._wire.flush()


@contextmanager
def working(
    describe: Callable[[Exception], str | None] = lambda error: None,
    before_dying: Callable[[], None] = lambda: None,
) -> Iterator[Worker]:
    """Makes this process a job's. `describe` words a failure, and `before_dying` runs if it is orphaned."""
    sys.stdout.flush()
    worker = Worker(os.dup(1))
    os.dup2(2, 1)  # What a library prints belongs in the log.
    signal.signal(signal.SIGTERM, lambda *_: worker.context.cancel.set())
    if os.environ.get(SUPERVISED):
        threading.Thread(target=_die_with_supervisor, args=[before_dying], daemon=True).start()
    try:
        yield worker
    except Cancelled:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
    except Exception as error:
        plain = str(error) if isinstance(error, SurefootError) else f"{type(error).__name__}: {error}"
        worker.report(Report(state="failed", error=_printable(describe(error) or plain)))
        raise


def _printable(text: str) -> str:
    """JSON cannot hold the bytes of a file name that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def _die_with_supervisor(before_dying: Callable[[], None]) -> None:
    os.read(0, 1)
    try:
        before_dying()
    finally:
        kill_all(descendants(os.getpid()))
        os.killpg(0, signal.SIGKILL)


def descendants(pid: int) -> list[psutil.Process]:
    """torchrun gives each rank a session of its own, so a signal to the group would miss some of these."""
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def kill_all(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):  # psutil also refuses a pid that has since been given to another.
            process.kill()
