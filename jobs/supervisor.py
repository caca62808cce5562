"""The detached process that waits for a job's turn, runs its command under its caps, and records the end.

There is no daemon. Each job has its own supervisor, so the queue moves on whichever process dies.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..core import SurefootError
from .child import Child
from .job import JobState, duration
from .log import JobLog, shortened, without_secrets
from .ray.submission import RELAY_COMMAND, STOP_SECONDS, stop_submission
from .store import LOCK_FILE, JobStore, folder_bytes
from .worker import Order, Report

GRACE_SECONDS = 15

_TICK_SECONDS = 0.2
_SAVE_SECONDS = 0.5
_RESERVED_BYTES = 128 * 1024


class Ending(NamedTuple):
    state: JobState
    error: str | None = None
    grace_seconds: float = 0
    """How long the command gets to save its work."""


class Supervisor:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._store = JobStore(folder.parent)
        self._job = self._store.get(folder.name)
        self._log = JobLog(folder)
        self._environment = dict(os.environ)
        self._reported: dict[str, Any] = {}
        self._last_report: Report | None = None

    def run(self) -> None:
        ending = self._run_command() if self._wait_for_turn() else Ending("cancelled")
        with suppress(OSError):
            os.truncate(self._folder / LOCK_FILE, 0)
        error = ending.error and shortened(" ".join(without_secrets(ending.error, self._environment).split()))
        self._note(f"{ending.state.capitalize()}. {error or ''}".strip())
        self._reported |= {"progress": None} if ending.state == "succeeded" else {}
        self._save(state=ending.state, error=error, pid=None)

    def _wait_for_turn(self) -> bool:
        while not self._store.is_stopping(self._job.id):
            first = self._store.first_in_line() or self._job
            if self._job.cluster or first.id == self._job.id:
                return True
            # Only the first job's lock is polled, so a long queue costs next to nothing.
            while self._store.is_supervised(first.id) and not self._store.is_stopping(self._job.id):
                time.sleep(_TICK_SECONDS)
        return False

    def _run_command(self) -> Ending:
        try:
            command = RELAY_COMMAND if self._job.cluster else Order.read(self._folder).command
            # Given back at the end, so that the job's failure can be recorded if it fills the disk.
            (self._folder / LOCK_FILE).write_bytes(os.urandom(_RESERVED_BYTES))
            self._note("Resumed." if self._job.seconds else "Started.")
            child = Child(command, self._folder, self._on_report, self._on_log)
        except (OSError, SurefootError) as error:
            return Ending("failed", f"It could not be started: {error}")
        with child:
            imposed = self._watch(child)
            if imposed and imposed.grace_seconds:
                child.ask_to_stop()
                child.wait(imposed.grace_seconds)
        if self._job.cluster and not self._last_report:
            stop_submission(self._job.cluster, self._folder)
        report = self._last_report or child.report_of_exit()
        return (
            imposed
            if imposed and report.state != "succeeded"
            else Ending(report.state or "failed", report.error)
        )

    def _watch(self, child: Child) -> Ending | None:
        """Returns when the command has exited, or with the reason to stop it."""
        caps, before, started = self._job.caps, self._job.seconds, time.monotonic()
        others_bytes = self._store.capped_bytes(without=self._job.id) if caps else 0
        grace = GRACE_SECONDS + (STOP_SECONDS if self._job.cluster else 0)
        self._save(state="running", pid=child.pid)
        while True:
            has_exited = child.wait(_SAVE_SECONDS) is not None
            with suppress(SurefootError):  # The disk may be full for a moment.
                self._save(seconds=round(before + time.monotonic() - started, 1))
            if has_exited:
                return None
            if self._store.is_stopping(self._job.id):
                return Ending("cancelled", None, grace)
            if (most := self._job.max_seconds) and self._job.seconds >= most:
                return Ending("failed", f"It reached its time cap of {duration(most)}.", grace)
            if caps and others_bytes + folder_bytes(self._folder) - _RESERVED_BYTES > caps.disk_bytes:
                return Ending("failed", f"It reached the disk cap of {caps.disk_bytes / 1e6:,.0f} MB.")

    def _on_report(self, report: Report) -> None:
        if report.state:  # The job has not ended until its processes have.
            self._last_report = report
        self._reported = self._reported | report.model_copy(update={"state": None, "error": None}).changes()

    def _on_log(self, line: str) -> None:
        self._log.append(without_secrets(line, self._environment))

    def _note(self, text: str) -> None:
        self._log.append(f"[{time.strftime('%Y-%m-%d %H:%M:%S')}] {text}")

    def _save(self, **changes: Any) -> None:
        self._job = self._job.model_copy(update=self._reported | changes)
        self._store.save(self._job)


if __name__ == "__main__":
    Supervisor(Path(sys.argv[1])).run()
