"""The state folder, and writing its files: private to the user, and whole or not at all."""

import os
import uuid
from pathlib import Path
from typing import IO

from platformdirs import user_data_path


def default_home() -> Path:
    return Path(os.environ.get("SUREFOOT_HOME") or user_data_path("surefoot")).expanduser().resolve()


def open_private(file: Path, mode: str) -> IO[str]:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return open(file, mode, encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600))


def write_atomically(file: Path, text: str) -> None:
    draft = file.with_name(f".{file.name}.{uuid.uuid4().hex}")
    try:
        with open_private(draft, "x") as out:
            out.write(text)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
