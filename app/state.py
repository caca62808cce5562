"""The state folder, and the rules that every file in it follows."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from pydantic import BaseModel

from ..core import SurefootError

Stored = TypeVar("Stored", bound=BaseModel)

SETTINGS_FILE = "settings.toml"
INDEX_FOLDER, JOBS_FOLDER = "index", "jobs"
SUMMARIES_FOLDER = "summaries"
STORED_FOLDERS = ("conversations", "evals", "files", "index", "jobs", "lessons", "runs", SUMMARIES_FOLDER)
"""Erasure searches all of these, so anything that could hold the user's text must be kept in one of them."""
TEXTLESS_FILES = (SETTINGS_FILE, "folders.json", "mcp-token", "outputs.json", "state.lock")
_ID = re.compile(r"[0-9a-f]{12}")


def absolute(path: str | Path) -> Path:
    # Unlike `Path.expanduser`, this takes `~draft.md` for the file name that it is.
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def absolute_if_folder(model: str) -> str:
    """A model's name, made to mean the same in any working folder."""
    folder = absolute(name := model.removeprefix("hf:"))
    return model.removesuffix(name) + str(folder) if os.path.isdir(folder) else model  # noqa: PTH112


def is_id(text: str) -> bool:
    """Ids become file names, and may come from a client."""
    return _ID.fullmatch(text) is not None


def files_in(path: Path) -> Iterator[Path]:
    """The file itself, or all under the folder. No link is followed, so none lies elsewhere."""
    if path.is_symlink():
        return
    found = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    yield from (file for file in chain([path], found) if file.is_file() and not file.is_symlink())


@contextmanager
def writing_to(home: Path) -> Iterator[None]:
    """Makes the state folder, and words any failure to write there."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_private_if_new(home)
        yield
    except OSError as error:
        cause = "it is not a folder" if home.is_file() else error.strerror
        raise SurefootError(
            f"Cannot write to the state folder {home}: {cause}. Mend that, or set SUREFOOT_HOME."
        ) from error


@contextmanager
def changing(home: Path) -> Iterator[None]:
    """Lets one process at a time read a state file, change it and write it back."""
    with writing_to(home), FileLock(home / "state.lock", mode=0o600):
        yield


def _make_private_if_new(home: Path) -> None:
    """People make the folder by hand, to put settings in. One that holds other files is not ours to close."""
    status = home.stat()
    is_ours_and_open = status.st_mode & 0o077 and status.st_uid == os.getuid()
    if is_ours_and_open and all(entry.name == SETTINGS_FILE for entry in home.iterdir()):
        home.chmod(status.st_mode & 0o700)


def to_stored(value: BaseModel) -> str:
    """One line of JSON. A model can write half a character into a call, which UTF-8 cannot hold."""
    return json.dumps(value.model_dump(mode="json"), ensure_ascii=False).encode(errors="replace").decode()


def parse_stored(shape: type[Stored], data: bytes, file: Path) -> Stored:
    known = shape.model_fields["format"].default
    try:
        match json.loads(data):
            case {"format": int(found)} if found > known:
                raise SurefootError(f"{file} has format {found}, from a newer Surefoot. Upgrade to read it.")
        return shape.model_validate_json(data)
    except (ValueError, RecursionError):
        raise SurefootError(f"{file} is damaged. Restore it or delete it.") from None
