"""The decoder on a CUDA GPU, where launching a pass's kernels one by one takes far longer than running them.

So short passes are recorded as CUDA graphs, and replayed. A graph reads and writes fixed addresses: there is one
workspace of keys and values, and the cache that is being extended is moved into it.
"""

import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .decoder import Attention, Decoder, Rotation, attend

# A pass is padded to one of these numbers of tokens, and attends to a power of two of positions.
_GRAPH_ROWS = (1, 4, 8)
_FEWEST_POSITIONS = 1024


@dataclass(eq=False)
class MovableCache:
    length: int = 0
    stored: Tensor | None = None
    """Its keys and values, while another cache has the workspace."""


class _Pass:
    """The decoder's cache for passes of one shape. All that differs between them is in `inputs`."""

    def __init__(self, decoder: Decoder, workspace: Tensor, rows: int, kept: int) -> None:
        self._decoder, self._workspace, self._kept = decoder, workspace, kept
        self.inputs = workspace.new_zeros(2, rows, dtype=torch.long)  # tokens and positions
        self._graph: torch.cuda.CUDAGraph | None = None

    def advance(self, count: int) -> Tensor:
        positions = self.inputs[1]
        is_later = torch.arange(self._workspace.shape[-2], device=positions.device) > positions[:, None]
        config = self._decoder.config
        mask = torch.zeros_like(is_later, dtype=self._workspace.dtype).masked_fill(is_later, -torch.inf)
        self._mask = mask.repeat(config.heads // config.kv_heads, 1)
        return positions

    def attend(self, attention: Attention, qkv: Tensor, rotation: Rotation) -> Tensor:
        queries, *new = attention.split_heads(qkv, rotation)
        keys, values = (
            stored.index_copy_(2, self.inputs[1], part)
            for stored, part in zip(self._workspace[attention.layer], new, strict=True)
        )
        # A kv head's queries pose as further rows, since the quick kernels take a mask or grouped heads, not both.
        mixed = attend(queries.reshape(*keys.shape[:2], -1, keys.shape[3]), keys, values, self._mask)
        return (
            mixed.view(-1, qkv.shape[1], keys.shape[1], keys.shape[3])
            .permute(1, 2, 0, 3)
            .reshape(1, qkv.shape[1], -1)
        )

    def run(self) -> Tensor:
        return self._decoder(self.inputs[:1], self, slice(-self._kept, None))[0].float()

    def replay(self) -> Tensor:
        if not self.inputs.is_cuda:
            return self.run()
        if self._graph is None:
            self.run()  # Libraries set themselves up on first use, which cannot be recorded.
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), capture_error_mode="thread_local"):
                self._logits = self.run()
            self._graph = graph
        self._graph.replay()
        return self._logits


class GraphBackend:
    rewinds = True

    def __init__(self, decoder: Decoder) -> None:
        self.decoder, self.vocab_size = decoder, decoder.config.vocab_size
        config, like = decoder.config, decoder.embedding.weight
        decoder.frequencies = decoder.frequencies.to(like.device)
        self._workspace = like.new_zeros(config.layers, 2, 1, config.kv_heads, 0, config.head_width)
        self._occupant: weakref.ref[MovableCache] | None = None
        self._passes: dict[tuple[int, int], _Pass] = {}
        self._lock = threading.Lock()

    def new_cache(self) -> MovableCache:
        return MovableCache()

    def rewind(self, cache: MovableCache, length: int) -> None:
        cache.length = length

    @torch.inference_mode()
    def forward(self, tokens: Sequence[int], cache: MovableCache, keep: int) -> Tensor:
        count, keep = len(tokens), keep or 1
        rows = next((rows for rows in _GRAPH_ROWS if rows >= count), count)
        span = max(_FEWEST_POSITIONS, 1 << (cache.length + rows - 1).bit_length())
        inputs = torch.tensor([[*tokens, *[0] * (rows - count)], range(cache.length, cache.length + rows)])
        with self._lock:
            self._move_in(cache, span)
            is_short = rows in _GRAPH_ROWS
            step = self._passes.get((rows, span))
            step = step or _Pass(
                self.decoder, self._workspace[..., :span, :], rows, rows if is_short else keep
            )
            step.inputs.copy_(inputs)
            if is_short:
                self._passes[rows, span] = step
            logits = step.replay()[count - keep : count] if is_short else step.run()
            cache.length += count
            return logits.cpu()

    def _move_in(self, cache: MovableCache, span: int) -> None:
        occupant, is_too_small = self._occupant and self._occupant(), self._workspace.shape[-2] < span
        if occupant is cache and not is_too_small:
            return
        if occupant is not None:
            occupant.stored = self._workspace[..., : occupant.length, :].clone()
        self._occupant = None
        if is_too_small:
            self._passes.clear()
            self._workspace = self._workspace.new_zeros(
                *self._workspace.shape[:-2], span, self._workspace.shape[-1]
            )
        if cache.stored is not None:
            self._workspace[..., : cache.length, :] = cache.stored[..., : cache.length, :]
        self._occupant, cache.stored = weakref.ref(cache), None
