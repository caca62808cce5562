"""The fast form of a linear layer: weights of 4, 5, 6 or 8 bits, times inputs rounded to 8."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..weight_files import StoredRows
from .layout import PANEL, padded
from .product import HALF, ROWS_A_TASK, Product, product_tasks
from .quantization import Quantizer
from .rotation import mixer
from .target import INSTRUCTION_SETS, choose_instruction_set
from .threads import pool

# Weights are widened and rounded about this many at a time, to keep the first start's memory low.
_SLICE_WEIGHTS = 2**22


@dataclass(frozen=True)
class Form:
    """A packed layer's shape, and the neighbouring operations that it takes over."""

    inputs: int
    outputs: int
    bits: int = 8
    norm_eps: float | None = None
    """It applies RMSNorm to its inputs."""
    gates: bool = False
    """It applies SwiGLU to its outputs. So it has twice as many rows of weights: the gates', then the others."""

    @property
    def width(self) -> int:
        return padded(self.inputs)

    @property
    def channels(self) -> int:
        return 2 * padded(self.outputs, HALF) if self.gates else padded(self.outputs)

    @property
    def size(self) -> int:
        return self.channels * self.width * self.bits // 8 + 4 * (2 * self.channels + self.width)

    def parts(self, buffer: Tensor) -> list[np.ndarray]:
        """The weights by panel, each channel's scale and bias, and each input's gain."""
        weights, rest = np.split(buffer.numpy(), [self.channels * self.width * self.bits // 8])
        floats = np.split(rest.view(np.float32), [self.channels, 2 * self.channels])
        return [weights.reshape(self.channels // PANEL, -1), *floats]

    def sources(self) -> Tensor:
        """For each channel, its row of the weights. Those that only fill a panel repeat the last."""
        rows = torch.arange(self.channels // (1 + self.gates)).clamp_max(self.outputs - 1)
        return (
            torch.cat([rows.view(-1, HALF), rows.view(-1, HALF) + self.outputs], 1).flatten()
            if self.gates
            else rows
        )


def pack(
    form: Form,
    weight: Tensor | StoredRows,
    bias: Tensor | None = None,
    gain: Tensor | None = None,
    sample: Tensor | None = None,
) -> Tensor:
    """A layer as one buffer. `gain` is its norm's, a source of outliers, and moves into the weights.

    With a `sample` of its inputs, the rounding is fitted to them.
    """
    buffer, sources = torch.zeros(form.size, dtype=torch.uint8), form.sources()
    panels, scales, biases, gains = form.parts(buffer)
    quantizer, step = (
        Quantizer(form.bits, form.width, torch.get_num_threads()),
        padded(_SLICE_WEIGHTS // form.width),
    )

    def widened(rows: Tensor) -> np.ndarray:
        wide = _padded_to(weight[rows].float(), form.width).numpy()
        if gain is not None:
            wide[:, : form.inputs] *= gain.float().numpy()
        return wide

    if sample is not None:
        rows = sample.reshape(-1, form.inputs)
        rows = (
            rows.clone()
            if form.norm_eps is None
            else functional.rms_norm(rows, [form.inputs], eps=form.norm_eps)
        )
        some = widened(sources[:: max(1, len(sources) // step)])
        quantizer.calibrate(_padded_to(rows, form.width).numpy(), np.square(some).mean(0))
    for start in range(0, form.channels, step):
        end = start + step
        quantizer.round(widened(sources[start:end]), panels[start // PANEL : end // PANEL], scales[start:end])
    gains[:] = quantizer.gains
    if form.norm_eps is not None:  # The kernel's mean square counts the padding.
        gains *= (form.inputs / form.width) ** 0.5
    if bias is not None:
        biases[:] = bias[sources].float().numpy()
    return buffer


class PackedLinear(nn.Module):
    """For inference on a CPU, in float32. A row's result does not depend on the rows beside it."""

    def __init__(self, form: Form, buffer: Tensor, instruction_set: str) -> None:
        super().__init__()
        self.form, self._buffer = form, buffer
        self.weights_span = (buffer.data_ptr(), form.parts(buffer)[0].size)
        self.next_span: tuple[int, int] = (0, 0)
        """That of the layer which runs after this one, if it is known."""
        self._tasks = product_tasks(instruction_set, form.bits)
        self._tile_rows = INSTRUCTION_SETS[instruction_set].tile_rows[-1]
        self._width, self._panels = form.width, form.channels // PANEL
        self._out_width = form.channels // (1 + form.gates)
        addresses = [part.ctypes.data for part in [*form.parts(buffer), mixer(form.width)]]
        eps = (form.norm_eps or 0) * form.inputs / form.width
        self._layer: tuple[Any, ...] = (
            form.width,
            form.channels,
            *addresses,
            form.norm_eps is not None,
            eps,
            form.gates,
        )

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        form, width = self.form, self._width
        if x.shape[-1] != form.inputs or x.dtype != torch.float32 or not x.is_cpu:
            raise ValueError(
                f"The layer takes float32 rows of {form.inputs} on the CPU, not {x.dtype} {list(x.shape)}"
            )
        x = _padded_to(x, width)
        residual = None if residual is None else _padded_to(residual, self._out_width)
        out, count = x.new_empty((*x.shape[:-1], self._out_width)), x.numel() // width
        rounded_size = padded(count, self._tile_rows) * width
        room = torch.empty(rounded_size + 8 * count, dtype=torch.uint8)
        added, rounded = 0 if residual is None else residual.data_ptr(), room.data_ptr()
        job = Product(
            x.data_ptr(),
            count,
            out.data_ptr(),
            added > 0,
            added,
            rounded,
            rounded + rounded_size,
            *self._layer,
        )
        rounding, product = self._tasks
        pool().run(job, torch.get_num_threads(), rounding, -(-count // ROWS_A_TASK), product, self._panels)
        pool().expect(*self.next_span)
        return out if self._out_width == form.outputs else out[..., : form.outputs]


def pack_linears(module: nn.Module) -> None:
    """Replace each `nn.Linear` within `module` by its 8-bit form."""
    instruction_set = choose_instruction_set()
    for name, layer in list(module.named_modules()):
        if type(layer) is nn.Linear:
            form, bias = Form(layer.in_features, layer.out_features), layer.bias
            buffer = pack(form, layer.weight.detach(), None if bias is None else bias.detach())
            module.set_submodule(name, PackedLinear(form, buffer, instruction_set))


def _padded_to(rows: Tensor, width: int) -> Tensor:
    missing = width - rows.shape[-1]
    return functional.pad(rows, (0, missing)) if missing else rows.contiguous()
