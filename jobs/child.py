"""Running a job's command in a process group of its own, and reading what it says."""

import io
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

import psutil
from pydantic import ValidationError

from .worker import SUPERVISED, Report, descendants, kill_all

_LONGEST_LINE = 1_000_000
_DRAIN_SECONDS = 5
_SENT_FROM_OUTSIDE = {signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT}


class Child:
    """Use it in `with`: on leaving, all its processes are dead and all their lines are handed over."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        on_report: Callable[[Report], None],
        on_log: Callable[[str], None],
    ) -> None:
        self._on_report, self._on_log = on_report, on_log
        self._process = subprocess.Popen(
            [sys.executable, "-P", *command, str(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            # -P for the Pythons that it starts in turn: a job's files must never be imported.
            env=os.environ | {SUPERVISED: "1", "PYTHONUNBUFFERED": "1", "PYTHONSAFEPATH": "1"},
            process_group=0,
            umask=0o077,
        )
        self.pid = self._process.pid
        self._descendants: set[psutil.Process] = set()
        self._last_line = ""
        self._handing_over = threading.Lock()
        self._readers = [
            threading.Thread(target=self._read, args=[stream, handle], daemon=True)
            for stream, handle in ((self._process.stdout, self._parse), (self._process.stderr, self._log))
        ]
        for reader in self._readers:
            reader.start()

    def wait(self, seconds: float) -> int | None:
        """The exit code, which is minus the signal if one killed it, or None if it still runs."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        if self._process.returncode is None:  # Once it has died, nothing ties its descendants to it.
            still_running = {process for process in self._descendants if process.is_running()}
            self._descendants = still_running | set(descendants(self.pid))
        return self._process.returncode

    def ask_to_stop(self) -> None:
        """Only the command is told, so that its helpers serve it while it saves its work."""
        self._process.terminate()

    def report_of_exit(self) -> Report:
        """For a command that has exited without saying how it went."""
        if (code := self._process.wait()) >= 0:
            return Report(
                state="failed", error=f"It exited with code {code} and no result. {self._last_line}"
            )
        if -code not in _SENT_FROM_OUTSIDE:
            return Report(state="failed", error=f"It crashed: {signal.strsignal(-code)}.")
        hint = ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
        return Report(state="lost", error=f"It was killed by {signal.Signals(-code).name}{hint}.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.wait(0)
        kill_all(self._descendants)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()
        for reader in self._readers:
            reader.join(_DRAIN_SECONDS)

    def _read(self, stream: IO[bytes], handle: Callable[[str], None]) -> None:
        for line in _lines(stream):
            with self._handing_over:
                handle(line)

    def _log(self, line: str) -> None:
        self._last_line = line
        self._on_log(line)

    def _parse(self, line: str) -> None:
        try:
            report = Report.model_validate_json(line)
        except ValidationError:
            self._log(line)
        else:
            self._on_report(report)


def _lines(stream: IO[bytes]) -> Iterator[str]:
    """Of a line that never ends, only the start is ever held."""
    with io.TextIOWrapper(stream, "utf-8", errors="replace") as text:
        is_start = True
        while piece := text.readline(_LONGEST_LINE):
            if is_start and piece.strip():
                yield piece.rstrip()
            is_start = piece.endswith("\n")
