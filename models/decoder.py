"""A decoder-only transformer: grouped-query attention, rotary positions, RMSNorm and SwiGLU.

A model trained here may have older positions, norms and activations, or recurrent layers, to compare them.
This forward pass serves training, the CPU and the GPU. On a CPU, kernel/ swaps in fast linear layers and a paged cache.
"""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from .config import DecoderConfig

Rotation = tuple[Tensor, Tensor] | None  # cosines and sines, each [positions, head_width / 2]
Kept = slice | Sequence[int] | None  # the positions whose results are wanted, if not all


class Cache(Protocol):
    """The keys and values of earlier tokens."""

    def advance(self, count: int) -> Tensor:
        """Begin a pass of `count` tokens, and return their positions."""
        ...

    def attend(self, attention: "Attention", qkv: Tensor, rotation: Rotation) -> Tensor:
        """Store the pass's keys and values for this layer, and return what its queries gather."""
        ...


class RMSNorm(nn.Module):
    def __init__(self, width: int, eps: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()  # squares overflow 16 bits
        normed = wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + self.eps)
        return normed.to(x.dtype) * self.weight


class BatchNorm(nn.BatchNorm1d):
    """In training its statistics span the batch and all positions. Otherwise they are the running averages."""

    def __init__(self, width: int, eps: float) -> None:
        super().__init__(width, eps)
        self.num_batches_tracked = None  # The averages decay at a fixed rate, so nothing need be counted.

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, -2)).view_as(input)


def make_norm(config: DecoderConfig, width: int) -> nn.Module:
    kind = {"rms": RMSNorm, "layer": nn.LayerNorm, "batch": BatchNorm, "none": nn.Identity}[config.norm]
    return kind(width, config.norm_eps)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """[positions, width]: a sine in each even channel, and its cosine in the next."""
    channels = torch.arange(width, device=positions.device)
    angles = positions[:, None] / 10_000 ** (channels // 2 * 2 / width)
    return torch.where(channels % 2 == 0, angles.sin(), angles.cos())


def rotary_frequencies(config: DecoderConfig) -> Tensor:
    exponents = torch.arange(0, config.head_width, 2, dtype=torch.float32, device="cpu") / config.head_width
    frequencies = 1.0 / config.rope_theta**exponents
    if (stretch := config.rope_stretch) is None:
        return frequencies
    turns = stretch.original_max_position_embeddings * frequencies / (2 * math.pi)
    kept = ((turns - stretch.low_freq_factor) / (stretch.high_freq_factor - stretch.low_freq_factor)).clamp(
        0, 1
    )
    return frequencies * (kept + (1 - kept) / stretch.factor)


def rotate(x: Tensor, rotation: Rotation) -> Tensor:
    """Channel i is paired with channel i + head_width / 2, as in Hub checkpoints."""
    if rotation is None:
        return x
    cos, sin = rotation
    first, second = x.chunk(2, dim=-1)
    return torch.cat((first * cos - second * sin, second * cos + first * sin), dim=-1)


class SwiGLU(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        gate, up = x.chunk(2, dim=-1)
        return functional.silu(gate) * up


class ResidualLinear(nn.Linear):
    """It adds its result to the residual stream."""

    def __init__(self, inputs: int, outputs: int, bias: bool, dropout: float) -> None:
        super().__init__(inputs, outputs, bias)
        self.dropout = dropout

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:  # pyright: ignore[reportIncompatibleMethodOverride]
        return residual + functional.dropout(super().forward(x), self.dropout, self.training)


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
    """[batch, time, heads * head_width]. With no mask, there is one query, or one for each key."""
    mixed = functional.scaled_dot_product_attention(
        queries,
        keys,
        values,
        attn_mask=mask,
        is_causal=mask is None and queries.shape[2] > 1,
        enable_gqa=True,
    )
    return mixed.transpose(1, 2).flatten(2)


class Attention(nn.Module):
    def __init__(self, config: DecoderConfig, layer: int, dropout: float) -> None:
        super().__init__()
        self.config, self.layer = config, layer
        self.qkv: nn.Module = nn.Linear(config.width, config.qkv_width, config.qkv_bias)
        self.output: nn.Module = ResidualLinear(
            config.heads * config.head_width, config.width, config.output_bias, dropout
        )
        self.query_norm, self.key_norm = (
            make_norm(config, config.head_width) if config.qk_norm else nn.Identity() for _ in range(2)
        )

    def forward(
        self, x: Tensor, residual: Tensor, rotation: Rotation, cache: Cache | None, kept: Kept
    ) -> Tensor:
        qkv, rotation = self.qkv(x), None if self.layer in self.config.unrotated_layers else rotation
        mixed = cache.attend(self, qkv, rotation) if cache else attend(*self.split_heads(qkv, rotation))
        return (
            self.output(mixed, residual) if kept is None else self.output(mixed[:, kept], residual[:, kept])
        )

    def split_heads(self, qkv: Tensor, rotation: Rotation) -> tuple[Tensor, Tensor, Tensor]:
        """Queries, keys and values, each [batch, head, time, head_width]."""
        config = self.config
        heads = qkv.unflatten(-1, (-1, config.head_width)).transpose(1, 2)
        queries, keys, values = heads.split([config.heads, config.kv_heads, config.kv_heads], dim=1)
        return rotate(self.query_norm(queries), rotation), rotate(self.key_norm(keys), rotation), values


class MLP(nn.Module):
    def __init__(self, config: DecoderConfig, dropout: float) -> None:
        super().__init__()
        activations = {"swiglu": SwiGLU, "gelu": nn.GELU, "relu": nn.ReLU, "sigmoid": nn.Sigmoid}
        self.gate_up: nn.Module = nn.Linear(config.width, config.up_width, config.mlp_bias)
        self.activation: nn.Module = activations[config.activation]()
        self.down: nn.Module = ResidualLinear(config.mlp_width, config.width, config.mlp_bias, dropout)

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        return self.down(self.activation(self.gate_up(x)), residual)


class Block(nn.Module):
    def __init__(self, config: DecoderConfig, layer: int, dropout: float) -> None:
        super().__init__()
        self.attention_norm = make_norm(config, config.width)
        self.attention = Attention(config, layer, dropout)
        self.mlp_norm = make_norm(config, config.width)
        self.mlp = MLP(config, dropout)

    def forward(
        self, x: Tensor, rotation: Rotation, cache: Cache | None, kept: Kept = None, between: Any = None
    ) -> Tensor:
        """`between` is an encoder-decoder's cross-attention."""
        x = self.attention(self.attention_norm(x), x, rotation, cache, kept)
        x = between(x) if between else x
        return self.mlp(self.mlp_norm(x), x)


class RecurrentBlock(nn.Module):
    """It stands on the same residual stream as a transformer's block, so the two differ only across time."""

    def __init__(self, config: DecoderConfig, layer: int, dropout: float) -> None:
        super().__init__()
        self.layer, kind = layer, nn.LSTM if config.architecture == "lstm" else nn.RNN
        self.norm = make_norm(config, config.width)
        self.cell = kind(config.width, config.mlp_width, batch_first=True)
        self.output = ResidualLinear(config.mlp_width, config.width, False, dropout)

    def forward(self, x: Tensor, rotation: Rotation, cache: Any, kept: Kept = None) -> Tensor:
        states = cache.states if cache else {}
        hidden, states[self.layer] = self.cell(self.norm(x), states.get(self.layer))
        x = self.output(hidden, x)
        return x if kept is None else x[:, kept]


class Decoder(nn.Module):
    def __init__(self, config: DecoderConfig, dropout: float = 0) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.width)
        if config.positions == "learned":
            self.position_embedding = nn.Embedding(config.max_positions, config.width)
        self.dropout = nn.Dropout(dropout)
        block = RecurrentBlock if config.is_recurrent else Block
        self.blocks = nn.ModuleList(block(config, layer, dropout) for layer in range(config.layers))
        self.norm = make_norm(config, config.width)
        self.head: nn.Module = nn.Linear(config.width, config.vocab_size, bias=False)
        if config.tied_head:
            self.head.weight = self.embedding.weight
        self.frequencies = rotary_frequencies(config)  # not a buffer: it must stay fp32 in a 16-bit model

    def forward(self, tokens: Tensor, cache: Cache | None = None, kept: Kept = None) -> Tensor:
        """Logits [batch, time, vocab] for `tokens` [batch, time]."""
        return self.head(self.norm(self.hidden(tokens, cache, kept)))

    def hidden(self, tokens: Tensor, cache: Cache | None = None, kept: Kept = None) -> Tensor:
        """What the last block gives, [batch, time, width]."""
        x, rotation = self.embed(tokens, cache)
        *blocks, last = self.blocks
        for block in blocks:
            x = block(x, rotation, cache)
        # Past the last attention no position feeds another, so only those that are wanted go on.
        return last(x, rotation, cache, kept)

    def embed(self, tokens: Tensor, cache: Cache | None) -> tuple[Tensor, Rotation]:
        count = tokens.shape[1]
        x, rotation = self._placed(tokens, cache.advance(count) if cache else torch.arange(count))
        return self.dropout(x), rotation

    def _placed(self, tokens: Tensor, positions: Tensor) -> tuple[Tensor, Rotation]:
        x, width = self.embedding(tokens), self.config.width
        match self.config.positions:
            case "learned":
                return x + self.position_embedding(positions.to(x.device)), None
            case "sinusoidal":  # Unscaled, the tokens would be drowned by waves of amplitude 1.
                return x * math.sqrt(width) + sinusoids(positions, width).to(x), None
        angles = positions[:, None] * self.frequencies
        return x, (angles.cos().to(x), angles.sin().to(x))
