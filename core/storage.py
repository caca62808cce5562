"""The state folder, and writing its files: private to the user, and whole or not at all."""

import os
import uuid
from pathlib import Path
from typing import TextIO, cast

from platformdirs import user_data_path

# SQLite has no error code of its own for these.
_SIGNS_OF_DAMAGE = ("Could not decode", "no such table", "no such column", "vtable constructor", "malformed")


def default_home() -> Path:
    return Path(os.environ.get("SUREFOOT_HOME") or user_data_path("surefoot")).expanduser().resolve()


def open_private(file: Path, mode: str) -> TextIO:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return cast(
        TextIO, open(file, mode, encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600))
    )


def write_atomically(file: Path, content: str | bytes) -> None:
    draft = file.with_name(f".{file.name}.{uuid.uuid4().hex}")
    try:
        with open_private(draft, "x") as out:
            out.buffer.write(content.encode() if isinstance(content, str) else content)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def shows_damage(error: Exception) -> bool:
    """Whether an error from SQLite is the file's fault, and not that of a full disk or a lock."""
    is_corrupt = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
    return is_corrupt or str(error).startswith(_SIGNS_OF_DAMAGE)
