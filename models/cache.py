"""Keys and values of the tokens seen so far."""

from typing import Any

import torch
from torch import Tensor

from .decoder import Attention, Rotation, attend

# Storage grows by this many positions at a time, so a short prompt does not pay for the whole window.
_GROWTH = 256


class KVCache:
    """Positions from `length` on are scratch space, so rewinding is just lowering it."""

    def __init__(self) -> None:
        self.length = 0
        self.states: dict[int, Any] = {}
        """What layers keep that cannot be rewound: a recurrent state, or an encoder's keys and values."""
        self._layers: dict[int, Tensor] = {}  # [2, batch, kv_heads, capacity, head_width]

    def advance(self, count: int) -> Tensor:
        self.length += count
        return torch.arange(self.length - count, self.length)

    def keep_rows(self, rows: list[int]) -> None:
        """Drop the keys and values of the batch's other rows."""
        for layer, stored in self._layers.items():
            self._layers[layer] = stored.new_empty(2, len(rows), *stored.shape[2:])
            self._layers[layer][:, :, :, : self.length] = stored[:, rows, :, : self.length]

    def attend(self, attention: Attention, qkv: Tensor, rotation: Rotation) -> Tensor:
        queries, keys, values = attention.split_heads(qkv, rotation)
        count, mask = queries.shape[2], None
        if 1 < count < self.length:
            mask = qkv.new_ones(count, self.length, dtype=torch.bool).tril(self.length - count)
        return attend(queries, *self._extend(attention.layer, keys, values), mask)

    def _extend(self, layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Write the last positions, and return all."""
        batch, kv_heads, count, head_width = keys.shape
        start, end = self.length - count, self.length
        stored = self._layers.get(layer)
        if stored is None or stored.shape[3] < end:
            grown = torch.empty(
                (2, batch, kv_heads, end + _GROWTH, head_width), dtype=keys.dtype, device=keys.device
            )
            if stored is not None:
                grown[:, :, :, :start] = stored[:, :, :, :start]
            stored = self._layers[layer] = grown
        stored[0, :, :, start:end] = keys
        stored[1, :, :, start:end] = values
        return stored[0, :, :, :end], stored[1, :, :, :end]
