"""Temporary folders for the user's data. One whose process was killed goes at the next start."""

import fcntl
import os
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

_PREFIX, _LOCK = "surefoot-run-", "lock"
# A folder without a lock may be about to get one, or be in use by a version that took none.
_UNLOCKED_SECONDS = 600


class ScratchFolder:
    """Its maker holds a flock, which the kernel frees however that process ends."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self._lock, draft = tempfile.mkstemp(dir=self.path)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        Path(draft).rename(self.path / _LOCK)

    def remove(self) -> None:
        try:
            _remove_tree(self.path)
        finally:
            os.close(self._lock)


def remove_abandoned() -> None:
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            with suppress(OSError):  # It is in use, or another process is removing it.
                _remove_if_abandoned(folder)


def _remove_if_abandoned(folder: Path) -> None:
    status = folder.lstat()
    if folder.is_symlink() or status.st_uid != os.getuid():
        return
    if (folder / _LOCK).exists():
        with (folder / _LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _remove_tree(folder)
    elif (folder / "work").is_dir() and time.time() - status.st_mtime > _UNLOCKED_SECONDS:
        _remove_tree(folder)


def _remove_tree(root: Path) -> None:
    """Moves each folder to the top before emptying it, since `shutil.rmtree` fails on very deep trees."""
    pending = [root]
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(folder)):
            path = Path(entry)
            if entry.is_dir(follow_symlinks=False):
                path.chmod(0o700)
                pending.append(path.rename(root / uuid.uuid4().hex))
            elif path != root / _LOCK:
                path.unlink()
        if folder != root:
            folder.rmdir()
    (root / _LOCK).unlink(missing_ok=True)  # Last, so that a removal that is cut short is taken up again.
    with suppress(FileNotFoundError):
        root.rmdir()
