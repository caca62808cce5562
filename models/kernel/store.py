"""Buffers derived from a model, kept on disk and mapped into memory. Any of them can be made again."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch
from huggingface_hub import constants
from torch import Tensor

from ...core.hub import weight_files

# Raise this when the layout of packed weights changes, or the way that they are rounded.
_FORMAT = "v2-"
_SOURCE_LINK = "source"
_SPARE_DISK_BYTES = 2e9


class Store:
    """The buffers of one model, as its files are now. `recipe` is whatever else they depend on."""

    def __init__(self, model: Path, recipe: object) -> None:
        self._model = model.resolve()
        files = [(file.name, file.stat()) for file in [model / "config.json", *weight_files(model)]]
        identity = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in files]
        self._root = Path(constants.HF_ASSETS_CACHE) / "surefoot"
        self.folder = self._root / (_FORMAT + _digest(self._model)) / _digest([recipe, identity])
        if not self.folder.exists():
            with suppress(OSError):
                self._make_folder()

    def buffer(self, name: str, size: int, make: Callable[[], Tensor]) -> Tensor:
        if (stored := self.read(name, size)) is not None:
            return stored
        self.write(name, made := make())
        return made if (stored := self.read(name, size)) is None else stored

    def holds(self, name: str, size: int) -> bool:
        with suppress(OSError):
            return (self.folder / name).stat().st_size == size
        return False

    def read(self, name: str, size: int) -> Tensor | None:
        with suppress(RuntimeError):
            if self.holds(name, size):
                return torch.from_file(str(self.folder / name), shared=False, size=size, dtype=torch.uint8)
        return None

    def write(self, name: str, buffer: Tensor) -> None:
        """A disk that is read-only or nearly full costs only a slower start."""
        draft = self.folder / f"{name}.{uuid.uuid4().hex}"
        with suppress(OSError):
            if shutil.disk_usage(self.folder).free < _SPARE_DISK_BYTES:
                return
            try:
                with draft.open("xb") as out:
                    out.write(buffer.numpy().data)
                    out.flush()
                    os.fsync(out.fileno())
                draft.replace(self.folder / name)
            finally:
                draft.unlink(missing_ok=True)

    def touch(self, name: str) -> bool:
        """Mark a buffer as just used, and say whether it is there."""
        with suppress(OSError):
            os.utime(self.folder / name)
            return True
        return False

    def trim(self, pattern: str, count: int) -> None:
        """Of the buffers so named, keep those that were used last."""
        with suppress(OSError):
            for file in sorted(self.folder.glob(pattern), key=lambda file: -file.stat().st_mtime_ns)[count:]:
                file.unlink()

    def _make_folder(self) -> None:
        """Buffers of this model's earlier versions, of models that are gone, and of other formats make way."""
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for other in self._root.glob("*/*"):
            link = other / _SOURCE_LINK
            is_dead = link.is_symlink() and not (link.exists() and other.parent.name.startswith(_FORMAT))
            if is_dead or (other.parent == self.folder.parent and other != self.folder):
                shutil.rmtree(other.parent if is_dead else other, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / _SOURCE_LINK).symlink_to(self._model)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]
