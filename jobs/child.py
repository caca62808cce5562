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

from .worker import SUPERVISED, Report

_LONGEST_LINE = 1_000_000
_DRAIN_SECONDS = 5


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
        self._handing_over = threading.Lock()
        self._readers = [
            threading.Thread(target=self._read, args=[stream, handle], daemon=True)
            for stream, handle in ((self._process.stdout, self._parse), (self._process.stderr, on_log))
        ]
        for reader in self._readers:
            reader.start()

    def wait(self, seconds: float) -> int | None:
        """The exit code, which is minus the signal if one killed it, or None if it still runs."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode

    def ask_to_stop(self) -> None:
        """Only the command is told, so that its helpers serve it while it saves its work."""
        self._process.terminate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # torchrun gives each rank a session of its own, which the group's signal would miss.
        if self._process.poll() is None:
            with suppress(psutil.Error):
                for descendant in psutil.Process(self.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        descendant.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()  # This ends the ranks if torchrun died first.
        for reader in self._readers:
            reader.join(_DRAIN_SECONDS)

    def _read(self, stream: IO[bytes], handle: Callable[[str], None]) -> None:
        for line in _lines(stream):
            with self._handing_over:
                handle(line)

    def _parse(self, line: str) -> None:
        try:
            report = Report.model_validate_json(line)
        except ValidationError:
            self._on_log(line)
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
