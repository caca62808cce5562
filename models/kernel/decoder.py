"""The decoder's forward pass on the kernel, for several sequences at once. ../decoder.py is its reference."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from ..config import DecoderConfig
from ..decoder import rotary_frequencies
from .library import GATED, NORMED, PLAIN, Attention, Kernel
from .linear import Multiplication, Packed, Rounding
from .pages import PagedCache


@dataclass(frozen=True)
class Layer:
    qkv: Packed
    output: Packed
    gate_up: Packed
    down: Packed
    query_norm: Tensor | None
    key_norm: Tensor | None


@dataclass
class Extension:
    """Tokens to add to a cache, and how many of the last need logits."""

    cache: PagedCache
    tokens: Sequence[int]
    keep: int


class KernelDecoder:
    def __init__(
        self, kernel: Kernel, config: DecoderConfig, embedding: Tensor, layers: Sequence[Layer], head: Packed
    ) -> None:
        self.kernel, self.config = kernel, config
        self._embedding, self._layers, self._head = embedding, layers, head
        self._frequencies = rotary_frequencies(config)
        self._turns = torch.empty(2, 0)

    def run(self, batch: Sequence[Extension]) -> Sequence[Tensor]:
        """Logits [keep, vocab] for each extension. Their caches must have room."""
        config, threads = self.config, torch.get_num_threads()
        x = self._embedding[[token for each in batch for token in each.tokens]].float()
        qkv, mixed = (
            x.new_empty(len(x), config.qkv_width),
            x.new_empty(len(x), config.heads * config.head_width),
        )
        ends = list(accumulate(len(each.tokens) for each in batch))
        attentions = [self._attention(each, qkv, mixed, end) for each, end in zip(batch, ends, strict=True)]
        turns = self._turns_until(max(each.start + each.count for each in attentions))
        project = Multiplication(self.kernel, Rounding(x, NORMED, config.norm_eps), qkv)
        finish = _AfterAttention(self.kernel, config, x, mixed)
        for number, layer in enumerate(self._layers):
            project(layer.qkv)
            for attention in attentions:
                attention.layer = number
                attention.turns = turns[int(number in config.unrotated_layers), attention.start].data_ptr()
                if layer.query_norm is not None and layer.key_norm is not None:
                    attention.query_norm = layer.query_norm.data_ptr()
                    attention.key_norm = layer.key_norm.data_ptr()
                self.kernel.attend(attention, threads)
            if layer is not self._layers[-1]:
                finish(layer)
        # Past the last attention, no row feeds another, so only those that need logits go on.
        kept = [row for each, end in zip(batch, ends, strict=True) for row in range(end - each.keep, end)]
        return self._logits(x[kept], mixed[kept]).split([each.keep for each in batch])

    def _logits(self, x: Tensor, mixed: Tensor) -> Tensor:
        _AfterAttention(self.kernel, self.config, x, mixed)(self._layers[-1])
        rounding, out = Rounding(x, NORMED, self.config.norm_eps), x.new_empty(len(x), self._head.channels)
        return Multiplication(self.kernel, rounding, out)(self._head)[:, : self.config.vocab_size]

    def _attention(self, extension: Extension, qkv: Tensor, mixed: Tensor, end: int) -> Attention:
        config, pages = self.config, extension.cache.pages
        start, count = len(extension.cache.tokens), len(extension.tokens)
        attention = Attention(
            qkv=qkv[end - count].data_ptr(),
            start=start,
            count=count,
            heads=config.heads,
            kv_heads=config.kv_heads,
            head_width=config.head_width,
            eps=config.norm_eps,
            pages=(ctypes.c_void_p * len(pages))(*(page.buffer.data_ptr() for page in pages)),
            out=mixed[end - count].data_ptr(),
        )
        attention.holds = list(pages)  # they must outlive the pass
        return attention

    def _turns_until(self, end: int) -> Tensor:
        """[2, positions, head_width]. The second table, of zero angles, is for layers without rotation."""
        if self._turns.shape[1] < end:
            angles = (torch.arange(2 * end)[:, None] * self._frequencies).double()
            angles = torch.stack((angles, torch.zeros_like(angles)))
            self._turns = torch.cat((angles.cos(), angles.sin()), dim=-1).float()
        return self._turns


class _AfterAttention:
    """The rest of a block: it adds the heads' projection and the MLP to `x`."""

    def __init__(self, kernel: Kernel, config: DecoderConfig, x: Tensor, mixed: Tensor) -> None:
        hidden = x.new_empty(len(x), 2 * config.mlp_width)
        self._output = Multiplication(kernel, Rounding(mixed, PLAIN), x, adds=True)
        self._gate_up = Multiplication(kernel, Rounding(x, NORMED, config.norm_eps), hidden)
        self._down = Multiplication(kernel, Rounding(hidden, GATED), x, adds=True)

    def __call__(self, layer: Layer) -> None:
        self._output(layer.output)
        self._gate_up(layer.gate_up)
        self._down(layer.down)
