"""Keys and values of the tokens seen so far."""

import torch
from torch import Tensor

# Storage grows by this many positions at a time, so a short prompt does not pay for the whole window.
_GROWTH = 256


class KVCache:
    """Positions from `length` on are scratch space, so rewinding is just lowering it."""

    def __init__(self) -> None:
        self.length = 0
        self._layers: dict[int, Tensor] = {}  # [2, batch, kv_heads, capacity, head_width]

    def extend(self, layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Write new positions after `length`, and return all positions up to them."""
        batch, kv_heads, count, head_width = keys.shape
        end = self.length + count
        stored = self._layers.get(layer)
        if stored is None or stored.shape[3] < end:
            grown = torch.empty(
                (2, batch, kv_heads, end + _GROWTH, head_width), dtype=keys.dtype, device=keys.device
            )
            if stored is not None:
                grown[:, :, :, : self.length] = stored[:, :, :, : self.length]
            stored = self._layers[layer] = grown
        stored[0, :, :, self.length : end] = keys
        stored[1, :, :, self.length : end] = values
        return stored[0, :, :, :end], stored[1, :, :, :end]
