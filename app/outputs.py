"""Files that the user names for output. None replaces an input, or unasked a file that is not ours."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from ..core import SurefootError
from ..core.storage import write_atomically
from .history.sources import content_hash
from .state import absolute, changing, parse_stored, to_stored

_FILE = "outputs.json"
_IMAGE_SUFFIXES = (".png", ".svg", ".pdf")


class _Written(BaseModel):
    format: Literal[1] = 1
    hashes: dict[str, str] = {}
    """Of each output's content, by the hash of its path."""


@dataclass(frozen=True)
class Output:
    home: Path
    path: Path

    @classmethod
    def claim(
        cls, home: Path, name: str | Path, inputs: Iterable[Path] = (), overwrite: bool = False
    ) -> Self:
        """Refuses before the work that fills it, which may take minutes."""
        output = cls(home, path := absolute(name))
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise SurefootError(f"{path} is an input. Write to another file.")
        if (path.exists() and not path.is_file()) or not os.access(path.parent, os.W_OK | os.X_OK):
            raise SurefootError(f"Cannot write {path}: name a file in a folder that exists and is writable.")
        is_filled = path.exists() and path.stat().st_size > 0
        if is_filled and not overwrite and content_hash(path) != _written(home).get(output._key):
            raise SurefootError(
                f"{path} exists, and is not as Surefoot wrote it. Name another file, or give --overwrite."
            )
        return output

    def write(self, content: str | bytes) -> None:
        try:
            write_atomically(self.path, content)
        except OSError as error:
            raise SurefootError(f"Cannot write {self.path}: {error.strerror}.") from None
        self.remember()

    def remember(self) -> None:
        """So that the same command may replace the file, as long as nobody has changed it."""
        with suppress(SurefootError), changing(self.home):
            hashes = _written(self.home) | {self._key: content_hash(self.path)}
            write_atomically(self.home / _FILE, to_stored(_Written(hashes=hashes)))

    @property
    def _key(self) -> str:
        return hashlib.sha256(os.fsencode(self.path)).hexdigest()


def claim_image(home: Path, name: str, overwrite: bool) -> Output:
    if Path(name).suffix.lower() not in _IMAGE_SUFFIXES:
        raise SurefootError(f"The plot's name must end in one of {', '.join(_IMAGE_SUFFIXES)}.")
    return Output.claim(home, name, overwrite=overwrite)


def _written(home: Path) -> dict[str, str]:
    try:
        return parse_stored(_Written, (home / _FILE).read_bytes(), home / _FILE).hashes
    except (OSError, SurefootError):
        return {}
