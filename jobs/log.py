"""A job's log: bounded, and without the secrets of its environment."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..core.storage import open_private

MAX_FILE_BYTES = 1_000_000
MAX_LINE_CHARS = 2000

_SECRET_NAME = re.compile(r"(.*_)?(TOKEN|KEY|SECRET|PASSWORD)")
_SECRET_IN_URL = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=[?&])[\w.-]+=[^&\s'\"]+")
_SHORTEST_SECRET = 6  # A shorter one, such as "x" for a server that wants any key, would garble the log.
_POLL_SECONDS = 0.2


class JobLog:
    """When the file is full it replaces the older one, so the last one to two megabytes are kept."""

    def __init__(self, folder: Path) -> None:
        self.file = folder / "log.txt"
        self._older = folder / "log.older.txt"

    def append(self, line: str) -> None:
        with suppress(OSError):  # A full disk is for the job to report.
            if self.file.exists() and self.file.stat().st_size > MAX_FILE_BYTES:
                self.file.replace(self._older)
            with open_private(self.file, "a") as out:
                print(shortened(line), file=out)

    def lines(self) -> list[str]:
        return list(self.follow(until=lambda: True))

    def follow(self, until: Callable[[], bool]) -> Iterator[str]:
        """All that is kept, and then each new line."""
        with suppress(FileNotFoundError), _open(self._older) as older:
            yield from _new_lines(older)
        while True:
            is_last_pass = until()
            try:
                with _open(self.file) as current:
                    while not (is_last_pass or self._has_replaced(current)):
                        yield from _new_lines(current)
                        time.sleep(_POLL_SECONDS)
                        is_last_pass = until()
                    was_replaced = self._has_replaced(current)
                    yield from _new_lines(current)
            except FileNotFoundError:
                was_replaced = False
                time.sleep(_POLL_SECONDS)
            if is_last_pass and not was_replaced:
                return

    def _has_replaced(self, current: IO[str]) -> bool:
        return self.file.exists() and not os.path.samestat(self.file.stat(), os.fstat(current.fileno()))


def shortened(line: str) -> str:
    return line if len(line) <= MAX_LINE_CHARS else line[:MAX_LINE_CHARS] + " [cut]"


def without_secrets(text: str, environment: Mapping[str, str]) -> str:
    for name, value in environment.items():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.fullmatch(name):
            text = text.replace(value, "[hidden]")
    return _SECRET_IN_URL.sub("[hidden]", text) if "://" in text else text


def _open(file: Path) -> IO[str]:
    return file.open(encoding="utf-8", errors="replace")


def _new_lines(stream: IO[str]) -> Iterator[str]:
    return (line.removesuffix("\n") for line in iter(stream.readline, ""))
