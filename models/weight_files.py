"""Reading named tensors from a model's safetensors files."""

import json
import os
import weakref
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from ..core import SurefootError
from ..core.hub import weight_files


class StoredRows:
    """Stacked tables, whose rows are read from disk when they are asked for. Mapped, they would stay in memory."""

    def __init__(self, parts: Sequence[tuple[Path, str, Tensor]]) -> None:
        self._dtype, self._width = parts[0][2].dtype, parts[0][2].shape[1]
        self._size = self._width * self._dtype.itemsize
        self._firsts = list(accumulate((len(table) for *_, table in parts), initial=0))
        self._places = [self._open(file, name) for file, name, _ in parts]

    def __getitem__(self, rows: Tensor) -> Tensor:
        read = torch.empty(*rows.shape, self._size, dtype=torch.uint8)
        for row, into in zip(rows.flatten().tolist(), read.numpy().reshape(-1, self._size), strict=True):
            part = bisect(self._firsts, row) - 1
            file, start = self._places[part]
            if os.preadv(file, [into.data], start + (row - self._firsts[part]) * self._size) < self._size:
                raise SurefootError("The model's weights were cut short while it was in use.")
        return read.view(self._dtype)

    def _open(self, path: Path, name: str) -> tuple[int, int]:
        weakref.finalize(self, os.close, file := os.open(path, os.O_RDONLY))
        length = int.from_bytes(os.pread(file, 8, 0), "little")
        return file, 8 + length + json.loads(os.pread(file, length, 8))[name]["data_offsets"][0]


class WeightFiles:
    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Path] = {}
        for file in weight_files(folder):
            with safe_open(file, "pt") as tensors:
                self._files |= dict.fromkeys(tensors.keys(), file)

    def read(self, names: Sequence[str], shape: Sequence[int]) -> Tensor:
        """The named tensors, stacked, in memory of their own."""
        return torch.cat(self._map(names, shape))

    def rows(self, names: Sequence[str], shape: Sequence[int]) -> StoredRows:
        tables = zip(names, self._map(names, shape), strict=True)
        return StoredRows([(self._files[name], name, table) for name, table in tables])

    def _map(self, names: Sequence[str], shape: Sequence[int]) -> list[Tensor]:
        """The named tensors, which take memory only where they are read. `shape` is that of their stack."""
        parts = [self._mapped(name) for name in names]
        if sum(map(len, parts)) != shape[0] or any(part.shape[1:] != tuple(shape[1:]) for part in parts):
            raise SurefootError(f"The weights do not match their config.json: {names[0]} has another shape.")
        return parts

    def _mapped(self, name: str) -> Tensor:
        if name not in self._files:
            raise SurefootError(f"The weights do not match their config.json: {name} is missing.")
        # Opened for each tensor, because pages of a mapping that stays open stay resident.
        with safe_open(self._files[name], "pt") as tensors:
            return tensors.get_tensor(name)
