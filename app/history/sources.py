"""What a stored thing was made from, where its own text would not tell."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...core import SurefootError
from ...core.storage import write_atomically
from ..state import parse_stored, to_stored


class _Sources(BaseModel):
    format: Literal[1] = 1
    sources: list[str] = []
    """Paths, hashes of files, and places in the state folder such as `conversations/ID`."""


def add_sources(file: Path, sources: Iterable[str]) -> None:
    known = None
    with suppress(OSError, SurefootError):
        known = parse_stored(_Sources, file.read_bytes(), file).sources
    if (both := list(dict.fromkeys([*(known or ()), *sources]))) != known:
        write_atomically(file, to_stored(_Sources(sources=both)))


def content_hash(file: Path) -> str:
    """It still names the file after a rename. Empty for a file that is empty or cannot be read."""
    with suppress(OSError):
        if file.is_file() and file.stat().st_size:
            with file.open("rb") as content:
                return hashlib.file_digest(content, "sha256").hexdigest()
    return ""
