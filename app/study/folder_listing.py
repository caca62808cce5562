"""Names in a folder, for choosing notes: a browser's own file dialog never tells a path."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from ...core import SurefootError
from ...retrieval.document import Unreadable
from ...retrieval.readers.formats import format_of, is_key_file
from ..state import absolute

_MAX_NAMES = 500


class Listing(BaseModel, frozen=True):
    path: Path
    parent: Path | None
    folders: list[str]
    files: list[str]
    """Those that could be notes."""
    is_cut: bool


def typed_path(text: str) -> Path:
    """File managers copy a path in quotes."""
    if not (text := text.strip().strip("\"'")) or "\0" in text:
        raise SurefootError("Give the path of a folder or a file.")
    return absolute(text)


def list_folder(path: Path) -> Listing:
    folders, files = [], []
    with os.scandir(path) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name.casefold()):
            if entry.name.startswith(".") or is_key_file(entry.name):
                continue
            with suppress(Unreadable, OSError):
                if entry.is_dir():
                    folders.append(entry.name)
                elif format_of(entry.name, 0):
                    files.append(entry.name)
    return Listing(
        path=path,
        parent=path.parent if path.parent != path else None,
        folders=folders[:_MAX_NAMES],
        files=files[:_MAX_NAMES],
        is_cut=max(len(folders), len(files)) > _MAX_NAMES,
    )
