"""Linear layers with 8-bit weights and inputs.

A few channels of a transformer's activations are far larger than the rest, and rounding to 8 bits erases the
rest. Turning inputs and weights by one orthogonal matrix leaves their product unchanged, and spreads those
outliers over all channels. Weights are scaled per output channel and inputs per token.
"""

import ctypes
import functools
import hashlib
import math

import torch
from torch import Tensor, nn

from .library import GATED, PANEL, PLAIN, Inputs, Kernel, Product

MULTIPLE = 64
"""Widths are multiples of this, and output channels are padded to one."""
# Rows whose length is a power of two would all fall in one set of the CPU's cache.
_ROW_PADDING = 64


class Packed:
    """One layer in one buffer of bytes: its weights, then their scales, then its biases."""

    def __init__(self, buffer: Tensor, channels: int, width: int) -> None:
        self.buffer, self.channels, self.width = buffer, _padded(channels), width
        self.weights = buffer.data_ptr()
        self.scales = self.weights + self.channels * width
        self.biases = self.scales + self.channels * 4

    @staticmethod
    def size(channels: int, width: int) -> int:
        return _padded(channels) * (width + 8)


def pack(kernel: Kernel, weight: Tensor, bias: Tensor | None, gain: Tensor | None) -> Tensor:
    """The buffer of a layer. `gain` scales each input channel."""
    channels, width = _padded(len(weight)), weight.shape[1]
    buffer = torch.zeros(Packed.size(channels, width), dtype=torch.uint8)
    panels = buffer[: channels * width].view(torch.int32).view(-1, MULTIPLE // PANEL, width // 4, PANEL)
    scales, biases = buffer[channels * width :].view(torch.float32).chunk(2)
    rounding = Rounding(rows := torch.zeros(MULTIPLE, width), PLAIN, gain=gain)
    rounding.inputs.are_weights = True
    fours = rounding.rounded.view(torch.int32)[:, : width // 4].unflatten(0, (-1, PANEL)).mT
    # A few channels at a time, so that their full-precision copy stays in the CPU's cache.
    for part, panel, scale in zip(weight.split(MULTIPLE), panels, scales.split(MULTIPLE), strict=True):
        rows[: len(part)] = part
        kernel.round(rounding.inputs, 1)
        rounding.rounded ^= 128
        panel[:], scale[:] = fours, rounding.scales
    if bias is not None:
        biases[: len(bias)] = bias
    return buffer


class Rounding:
    """Rows of floats, with the room that the kernel needs to round them."""

    def __init__(self, rows: Tensor, form: int, eps: float = 0, gain: Tensor | None = None) -> None:
        count, width = len(rows), rows.shape[1] // (2 if form == GATED else 1)
        signs, mixer = _rotation(width)
        gains = signs if gain is None else signs * gain.float()
        self.rounded = torch.empty(count, width + _ROW_PADDING, dtype=torch.uint8)
        self.scales, sums = torch.empty(count, dtype=torch.float32), torch.empty(count, dtype=torch.int32)
        self._held = rows, gains, sums  # the kernel has only their addresses
        self.inputs = Inputs(
            rows=rows.data_ptr(),
            count=count,
            width=width,
            form=form,
            eps=eps,
            gains=gains.data_ptr(),
            mixer=mixer.data_ptr(),
            blocks=len(mixer),
            rounded=self.rounded.data_ptr(),
            stride=width + _ROW_PADDING,
            scales=self.scales.data_ptr(),
            sums=sums.data_ptr(),
        )


class Multiplication:
    """From one buffer of rows to another, through any layer of their shape."""

    def __init__(self, kernel: Kernel, rounding: Rounding, out: Tensor, adds: bool = False) -> None:
        self._kernel, self._rounding, self.out = kernel, rounding, out
        self._threads = torch.get_num_threads()
        self._product = Product(
            inputs=ctypes.pointer(rounding.inputs), channels=out.shape[1], out=out.data_ptr(), adds=adds
        )

    def __call__(self, layer: Packed) -> Tensor:
        product = self._product
        product.weights, product.scales, product.biases = layer.weights, layer.scales, layer.biases
        self._kernel.multiply(product, self._threads)
        return self.out


class KernelLinear(nn.Module):
    """A packed layer in the place of a `torch.nn.Linear`."""

    def __init__(self, kernel: Kernel, buffer: Tensor, channels: int, width: int) -> None:
        super().__init__()
        self._kernel, self._layer, self._channels = kernel, Packed(buffer, channels, width), channels

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, self._layer.width).float().contiguous()
        out = rows.new_empty(len(rows), self._layer.channels)
        Multiplication(self._kernel, Rounding(rows, PLAIN), out)(self._layer)
        return out[:, : self._channels].view(*x.shape[:-1], self._channels)


def _padded(channels: int) -> int:
    return math.ceil(channels / MULTIPLE) * MULTIPLE


@functools.cache
def _rotation(width: int) -> tuple[Tensor, Tensor]:
    """Random signs, and a Hartley matrix for the factor of `width` that a Hadamard transform cannot cover."""
    signs = torch.tensor([1 - 2 * (byte & 1) for byte in hashlib.shake_128().digest(width)])
    blocks = width // (width & -width)
    angles = torch.outer(*[torch.arange(blocks, dtype=torch.float64)] * 2) * (2 * math.pi / blocks)
    return signs.float(), ((angles.cos() + angles.sin()) / math.sqrt(blocks)).float()
