"""An 8-bit linear layer on torch's own x86 operators, for an installation that could not compile the kernel.

As in the kernel, inputs and weights are turned by one orthogonal matrix, which spreads outliers before rounding.
"""

import functools
import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MAX_BLOCK = 256
# Weights are rotated and rounded this many at a time, so that the full-precision copy stays in the CPU's cache.
_SLICE_WEIGHTS = 2**18
_ops: Any = torch.ops.onednn


def is_supported() -> bool:
    return torch.backends.cpu.get_cpu_capability().startswith("AVX") and torch.backends.mkldnn.is_available()


class Int8Linear(nn.Module):
    """Weights are scaled per output channel and inputs per token, so no token affects another's rounding."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, gain: Tensor | None = None) -> None:
        """`gain` scales each input channel. It is folded into the weights."""
        super().__init__()
        self._rotation = _hadamard(math.gcd(weight.shape[1], _MAX_BLOCK))
        slices = (rows.float() for rows in weight.split(math.ceil(_SLICE_WEIGHTS / weight.shape[1])))
        self._packed = _pack(self._rotate(rows if gain is None else rows * gain) for rows in slices)
        self._bias = None if bias is None else bias.float()
        self._levels = _input_levels()

    def _rotate(self, x: Tensor) -> Tensor:
        return (x.reshape(-1, len(self._rotation)) @ self._rotation).view(x.shape)

    def forward(self, x: Tensor) -> Tensor:
        x = self._rotate(x)
        peak = x.abs().amax(-1, keepdim=True).clamp_min_(1e-12)
        y = _multiply(x.div_(peak), self._packed, self._levels).mul_(peak)
        return y if self._bias is None else y.add_(self._bias)


@functools.cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    half = _hadamard(size // 2)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), half) / math.sqrt(2)


def _pack(slices: Iterable[Tensor]) -> Any:
    rounded, scales = [], []
    for rows in slices:
        scales.append(rows.abs().amax(1).clamp_min_(1e-12) / 127)
        rounded.append((rows * (1 / scales[-1][:, None])).round_().to(torch.int8))
    scale = torch.cat(scales)
    return _ops.qlinear_prepack(torch.cat(rounded), None), scale, torch.zeros(len(scale), dtype=torch.long)


def _multiply(x: Tensor, packed: Any, levels: int) -> Tensor:
    """`x` lies in [-1, 1], and is rounded to `levels` steps on each side of zero."""
    rounded = (x * levels).add_(levels + 1.5).to(torch.uint8)
    return _ops.qlinear_pointwise(
        rounded, 1 / levels, levels + 1, *packed, None, 1.0, 0, torch.float32, "none", [], ""
    )


@functools.cache
def _input_levels() -> int:
    """Without VNNI the CPU adds pairs of products in 16 bits, which saturates unless inputs keep to 7 bits."""
    ones = torch.ones(64, 64)
    return 127 if torch.allclose(_multiply(ones, _pack([ones]), 127), ones @ ones, rtol=1e-3) else 63
