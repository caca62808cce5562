"""Reading named tensors from a model's safetensors files."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from ..core import SurefootError
from ..core.hub import weight_files


class WeightFiles:
    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Path] = {}
        for file in weight_files(folder):
            with safe_open(file, "pt") as tensors:
                self._files |= dict.fromkeys(tensors.keys(), file)

    def read(self, names: Sequence[str], shape: Sequence[int]) -> Tensor:
        """The named tensors, stacked, in memory of their own."""
        return torch.cat(self.map(names, shape))

    def map(self, names: Sequence[str], shape: Sequence[int]) -> list[Tensor]:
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
