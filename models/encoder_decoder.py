"""An encoder-decoder from the decoder's own blocks, with cross-attention added.

It reads the same one stream of tokens as a decoder: the source, then a separator, then the target. The separator is the
last token of the vocabulary. So the engine, the trainer and the evals treat it as any other model.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .config import DecoderConfig
from .decoder import Attention, Block, Decoder, Kept, ResidualLinear, Rotation, attend, make_norm

_MEMORY = -1  # its place among a cache's states


@dataclass(frozen=True)
class Memory:
    """What the encoder made of the sources."""

    hidden: Tensor
    mask: Tensor
    """[batch, 1, 1, time], False for padding."""


@dataclass(frozen=True)
class _BothWays:
    """In a cache's place, it lets each token attend to its whole source."""

    mask: Tensor

    def attend(self, attention: Attention, qkv: Tensor, rotation: Rotation) -> Tensor:
        return attend(*attention.split_heads(qkv, rotation), self.mask)


class CrossAttention(nn.Module):
    def __init__(self, config: DecoderConfig, dropout: float) -> None:
        super().__init__()
        self.head_width, inner = config.head_width, config.heads * config.head_width
        self.norm = make_norm(config, config.width)
        self.query = nn.Linear(config.width, inner, bias=False)
        self.key_value = nn.Linear(config.width, 2 * inner, bias=False)
        self.output = ResidualLinear(inner, config.width, False, dropout)

    def forward(self, x: Tensor, memory: Memory) -> Tensor:
        parts = self.query(self.norm(x)), *self.key_value(memory.hidden).chunk(2, dim=-1)
        queries, keys, values = (part.unflatten(-1, (-1, self.head_width)).transpose(1, 2) for part in parts)
        return self.output(attend(queries, keys, values, memory.mask), x)


class EncoderDecoder(Decoder):
    def __init__(self, config: DecoderConfig, dropout: float = 0) -> None:
        super().__init__(config, dropout)
        self.separator = config.vocab_size - 1
        self.encoder = nn.ModuleList(Block(config, layer, dropout) for layer in range(config.layers))
        self.encoder_norm = make_norm(config, config.width)
        self.cross = nn.ModuleList(CrossAttention(config, dropout) for _ in range(config.layers))

    def hidden(self, tokens: Tensor, cache: Any = None, kept: Kept = None) -> Tensor:
        """Each row of a first pass holds a source and its separator. A source's own places get zeros."""
        if cache and _MEMORY in cache.states:
            x = self._decode(tokens, cache.states[_MEMORY], cache)
            return x if kept is None else x[:, kept]
        last = tokens.shape[1] - 1
        starts = (tokens == self.separator).int().argmax(1, keepdim=True)
        places = torch.arange(last + 1, device=tokens.device)
        targets = tokens.gather(1, (starts + places[: last + 1 - int(starts.min())]).clamp(max=last))
        x = self._decode(targets, self.read(tokens, cache), cache)
        offsets = (places - starts)[..., None]
        x = x.gather(1, offsets.clamp(min=0).expand(-1, -1, x.shape[2])) * (offsets >= 0)
        return x if kept is None else x[:, kept]

    def read(self, tokens: Tensor, cache: Any) -> Memory:
        """Encode each row up to its separator. Later passes with this cache hold only the target."""
        ends = (tokens == self.separator).int().argmax(1, keepdim=True)
        places = torch.arange(int(ends.max()) + 1, device=tokens.device)
        mask = (places <= ends)[:, None, None]
        x, rotation = self.embed(tokens[:, : len(places)], None)
        for block in self.encoder:
            x = block(x, rotation, _BothWays(mask))
        memory = Memory(self.encoder_norm(x), mask)
        if cache:
            cache.states[_MEMORY] = memory
        return memory

    def _decode(self, tokens: Tensor, memory: Memory, cache: Any) -> Tensor:
        x, rotation = self.embed(tokens, cache)
        for block, cross in zip(self.blocks, self.cross, strict=True):
            x = block(x, rotation, cache, between=partial(cross, memory=memory))
        return x
