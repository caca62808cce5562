"""The folders that `/notes add` remembers."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..core.storage import write_atomically
from .state import changing, parse_stored

SAMPLE_NOTES = Path(__file__).resolve().with_name("sample_notes")
_FILE = "folders.json"


class _Saved(BaseModel):
    format: Literal[1] = 1
    folders: list[Path]


def saved_folders(home: Path) -> list[Path]:
    file = home / _FILE
    return parse_stored(_Saved, file.read_bytes(), file).folders if file.exists() else []


def save_folder(home: Path, folder: Path) -> None:
    with changing(home):
        _write(home, list(dict.fromkeys([*saved_folders(home), folder])))


def drop_folder(home: Path, folder: Path) -> None:
    with changing(home):
        if folder in (saved := saved_folders(home)):
            _write(home, [other for other in saved if other != folder])


def _write(home: Path, folders: list[Path]) -> None:
    write_atomically(home / _FILE, _Saved(folders=folders).model_dump_json(indent=2))
