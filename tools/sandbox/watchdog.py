"""The limits that no rlimit covers, checked from outside while the child runs."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from .limits import LimitName, Limits
from .workspace import Workspace


class Watchdog:
    def __init__(self, pid: int, workspace: Workspace, limits: Limits) -> None:
        self._process = psutil.Process(pid)
        self._workspace = workspace
        self._limits = limits
        self._proc = Path("/proc", str(pid))

    def has_ended(self) -> bool:
        """Also true once only the main thread has ended, after which the process could not be measured."""
        try:
            return self._process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    def exceeded(self) -> LimitName | None:
        unlinked_bytes = 0
        with suppress(psutil.Error, OSError):  # the child may end at any moment
            if self._memory_bytes() > self._limits.memory_bytes:
                return "memory"
            if self._process.num_threads() > self._limits.threads:
                return "threads"
            if sys.platform == "linux":
                unlinked_bytes = self._unlinked_bytes()
        return "disk" if self._workspace.exceeds(self._limits, unlinked_bytes) else None

    def _memory_bytes(self) -> int:
        memory = self._process.memory_info()
        return memory.rss - getattr(memory, "shared", 0)

    def _unlinked_bytes(self) -> int:
        """Deleted files keep their disk space for as long as they are open or mapped."""
        mapped = self._mapped_deleted_inodes()
        sizes: dict[int, int] = {}
        for descriptor in (self._proc / "fd").iterdir():
            with suppress(FileNotFoundError):
                status = descriptor.stat()
                if stat.S_ISREG(status.st_mode) and status.st_nlink == 0:
                    sizes[status.st_ino] = status.st_blocks * 512
        # A file that is only mapped cannot be measured, so it counts as the largest that it could be.
        unmeasured = mapped - sizes.keys()
        if unmeasured:
            unmeasured &= self._mapped_deleted_inodes()
        return sum(sizes.values()) + len(unmeasured) * self._limits.disk_bytes

    def _mapped_deleted_inodes(self) -> set[int]:
        root = os.fsencode(self._workspace.root)
        lines = (self._proc / "maps").read_bytes().split(b"\n")
        return {int(line.split()[4]) for line in lines if line.endswith(b" (deleted)") and root in line}
