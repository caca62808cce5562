"""Writing a run's files: private, and whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from safetensors import SafetensorError

from ..core import SurefootError


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Gives a draft to write, which then takes the file's place. Its name is fixed, so kills leave no pile."""
    draft = file.with_name(f".{file.name}.draft")
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.touch(0o600)
        yield draft
        draft.chmod(0o600)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(file)
    except (OSError, SafetensorError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SurefootError(f"Cannot save {file}: {cause}. What was saved before is unharmed.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(file: Path, data: bytes) -> None:
    with replacing(file) as draft:
        draft.write_bytes(data)
