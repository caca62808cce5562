"""The folders of one run: what goes in, how much they hold, and what comes back."""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from ...core.scratch import ScratchFolder
from .limits import Limits

_GIVEN_TIME = 1_000_000_000


class Workspace:
    """`folder` is the code's working folder. `home` takes caches and temporary files, which are dropped."""

    def __init__(self) -> None:
        self._scratch = ScratchFolder()
        self.root = self._scratch.path
        self.folder = self.root / "work"
        self.home = self.root / "home"
        self.folder.mkdir()
        self.home.mkdir()
        self._given: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._scratch.remove()

    def copy_in(self, source: Path, name: str) -> None:
        target = self.folder / name
        shutil.copyfile(source, target)
        # Any write then shows as a new time, however coarse the file system's clock.
        os.utime(target, (_GIVEN_TIME, _GIVEN_TIME))
        self._given[str(target)] = _size(target.stat())

    def exceeds(self, limits: Limits, unlinked_bytes: int = 0) -> bool:
        """What was copied in is not counted."""
        used, count = unlinked_bytes - sum(self._given.values()), -len(self._given)
        try:
            for _, status in _walk(self.folder, self.home):
                used, count = used + _size(status), count + 1
                if count > limits.files:
                    return True
        except OSError:
            return True  # a folder too deep or too private to measure could hold anything
        return used >= limits.disk_bytes

    def written(self) -> list[Path]:
        """The files that are new or changed."""
        return sorted(
            Path(path)
            for path, status in _walk(self.folder)
            if stat.S_ISREG(status.st_mode)
            and status.st_nlink == 1
            and not (path in self._given and status.st_mtime == _GIVEN_TIME)
        )

    def copy_out(self, output_folder: Path) -> list[Path]:
        """Copy what was written to a fresh folder. The child must have ended, so links cannot appear."""
        if not (written := self.written()):
            return []
        output_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        fresh = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=output_folder))
        copies: list[Path] = []
        for path in written:
            target = fresh / printable(str(path.relative_to(self.folder)))
            target.parent.mkdir(parents=True, exist_ok=True)
            path.chmod(0o600)
            copies.append(Path(shutil.copyfile(path, target)))
        return copies


def printable(name: str) -> str:
    """File names reach prompts, JSON and terminals."""
    return "".join(letter if letter.isprintable() else f"%{ord(letter):02X}" for letter in name)


def _size(status: os.stat_result) -> int:
    return max(status.st_size, status.st_blocks * 512)


def _walk(*folders: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Follows no link, and passes over what the running code removes meanwhile."""
    pending = [str(folder) for folder in folders if not folder.is_symlink()]
    while pending:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(entry.path)
                    yield entry.path, status
