"""Several sequences laid end to end, so that one pass of the decoder extends them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..config import DecoderConfig
from ..decoder import Attention, Decoder, Rotation
from .attention import QUERIES, Attending, attention_tasks
from .pages import PagedCache
from .threads import pool


@dataclass
class Extension:
    """Tokens to add to a cache, and how many of the last need logits."""

    cache: PagedCache
    tokens: Sequence[int]
    keep: int


@torch.inference_mode()
def extend(decoder: Decoder, extensions: Sequence[Extension]) -> Sequence[Tensor]:
    """Logits [keep, vocab] for each extension. Their caches must have room."""
    tokens = torch.tensor([[token for each in extensions for token in each.tokens]])
    ends = accumulate(len(each.tokens) for each in extensions)
    kept = [row for each, end in zip(extensions, ends, strict=True) for row in range(end - each.keep, end)]
    # Picking rows would wake torch's threads, which then spin beside the kernel's.
    logits = decoder(
        tokens, _PagedBatch(decoder.config, extensions), kept if len(kept) < tokens.numel() else None
    )
    return logits[0].split([each.keep for each in extensions])


class _PagedBatch:
    """The decoder's cache for one pass."""

    def __init__(self, config: DecoderConfig, extensions: Sequence[Extension]) -> None:
        counts, group = [len(each.tokens) for each in extensions], config.heads // config.kv_heads
        starts = [len(each.cache.tokens) for each in extensions]
        self._positions = np.concatenate(
            [start + np.arange(n) for start, n in zip(starts, counts, strict=True)]
        )
        pages = [list(each.cache.pages) for each in extensions]
        tables = [np.array([page.buffer.data_ptr() for page in each]) for each in pages]
        table_of_row = np.repeat([table.ctypes.data for table in tables], counts)
        bounds = [group * row for row in accumulate(counts, initial=0)]
        tiles = np.array([*(q for span in pairwise(bounds) for q in range(*span, QUERIES)), bounds[-1]])
        self._held = pages, tables, table_of_row, tiles  # The kernel has only their addresses.
        self._shape: tuple[Any, ...] = (config.norm_eps, config.heads, config.kv_heads, config.head_width)
        self._rows: tuple[Any, ...] = (
            sum(counts),
            self._positions.ctypes.data,
            table_of_row.ctypes.data,
            len(tiles) - 1,
            tiles.ctypes.data,
        )

    def advance(self, count: int) -> Tensor:
        return torch.from_numpy(self._positions)

    def attend(self, attention: Attention, qkv: Tensor, rotation: Rotation) -> Tensor:
        config, qkv = attention.config, qkv.contiguous()
        out = qkv.new_empty((*qkv.shape[:2], config.heads * config.head_width))
        turns: tuple[Any, ...] = (
            (True, rotation[0].data_ptr(), rotation[1].data_ptr()) if rotation else (False, 0, 0)
        )
        norms: tuple[Any, ...] = (False, 0, 0)
        if config.qk_norm:
            norms = (
                True,
                *(attention.get_parameter(f"{of}_norm.weight").data_ptr() for of in ("query", "key")),
            )
        job = Attending(
            qkv.data_ptr(), out.data_ptr(), attention.layer, *turns, *norms, *self._shape, *self._rows
        )
        remember, attend = attention_tasks()
        pool().run(job, torch.get_num_threads(), remember, job.kv_heads, attend, job.kv_heads * job.tiles)
        return out
