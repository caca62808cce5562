"""A decoder-only transformer: grouped-query attention, rotary positions, RMSNorm and SwiGLU.

A model trained here may have older positions, norms and activations instead, to compare them.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .cache import KVCache
from .config import DecoderConfig

Rotation = tuple[Tensor, Tensor] | None  # cosines and sines, each [positions, head_width / 2]

_UNGATED = {"gelu": functional.gelu, "relu": functional.relu, "sigmoid": torch.sigmoid}


class RMSNorm(nn.Module):
    def __init__(self, width: int, eps: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()  # squares overflow 16 bits
        normed = wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + self.eps)
        return normed.to(x.dtype) * self.weight


def make_norm(config: DecoderConfig, width: int) -> nn.Module:
    kind = {"rms": RMSNorm, "layer": nn.LayerNorm, "none": nn.Identity}[config.norm]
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


class Attention(nn.Module):
    def __init__(self, config: DecoderConfig, layer: int) -> None:
        super().__init__()
        self.config, self.layer = config, layer
        self.qkv: nn.Module = nn.Linear(config.width, config.qkv_width, config.qkv_bias)
        self.output: nn.Module = nn.Linear(config.heads * config.head_width, config.width, config.output_bias)
        self.query_norm, self.key_norm = (
            make_norm(config, config.head_width) if config.qk_norm else nn.Identity() for _ in range(2)
        )

    def forward(self, x: Tensor, rotation: Rotation, mask: Tensor | None, cache: KVCache | None) -> Tensor:
        config = self.config
        heads = (
            self.qkv(x).unflatten(-1, (-1, config.head_width)).transpose(1, 2)
        )  # [batch, head, time, width]
        queries, keys, values = heads.split([config.heads, config.kv_heads, config.kv_heads], dim=1)
        rotation = None if self.layer in config.unrotated_layers else rotation
        queries, keys = rotate(self.query_norm(queries), rotation), rotate(self.key_norm(keys), rotation)
        if cache is not None:
            keys, values = cache.extend(self.layer, keys, values)
        from_start = keys.shape[2] == queries.shape[2]
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, attn_mask=mask, is_causal=from_start, enable_gqa=True
        )
        return self.output(mixed.transpose(1, 2).flatten(2))


class MLP(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.activation = config.activation
        self.gate_up: nn.Module = nn.Linear(config.width, config.up_width, config.mlp_bias)
        self.down: nn.Module = nn.Linear(config.mlp_width, config.width, config.mlp_bias)

    def forward(self, x: Tensor) -> Tensor:
        if self.activation in _UNGATED:
            return self.down(_UNGATED[self.activation](self.gate_up(x)))
        gate, up = self.gate_up(x).chunk(2, dim=-1)
        return self.down(functional.silu(gate) * up)


class Block(nn.Module):
    def __init__(self, config: DecoderConfig, layer: int, dropout: float) -> None:
        super().__init__()
        self.attention_norm = make_norm(config, config.width)
        self.attention = Attention(config, layer)
        self.mlp_norm = make_norm(config, config.width)
        self.mlp = MLP(config)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, rotation: Rotation, mask: Tensor | None, cache: KVCache | None) -> Tensor:
        x = x + self.dropout(self.attention(self.attention_norm(x), rotation, mask, cache))
        return x + self.dropout(self.mlp(self.mlp_norm(x)))


class Decoder(nn.Module):
    def __init__(self, config: DecoderConfig, dropout: float = 0) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.width)
        if config.positions == "learned":
            self.position_embedding = nn.Embedding(config.max_positions, config.width)
        self.dropout = nn.Dropout(dropout)
        self.blocks = nn.ModuleList(Block(config, layer, dropout) for layer in range(config.layers))
        self.norm = make_norm(config, config.width)
        self.head: nn.Module = nn.Linear(config.width, config.vocab_size, bias=False)
        if config.tied_head:
            self.head.weight = self.embedding.weight
        self.frequencies = rotary_frequencies(config)  # not a buffer: it must stay fp32 in a 16-bit model

    def forward(self, tokens: Tensor, cache: KVCache | None = None, keep: int | None = None) -> Tensor:
        """Logits [batch, time, vocab] for `tokens` [batch, time], or for their last `keep` positions."""
        return self.head(self.norm(self.hidden(tokens, cache)[:, -(keep or tokens.shape[1]) :]))

    def hidden(self, tokens: Tensor, cache: KVCache | None = None) -> Tensor:
        """What the last block gives, [batch, time, width]."""
        start, count = (cache.length if cache else 0), tokens.shape[1]
        x, rotation = self._embed(tokens, torch.arange(start, start + count))
        x = self.dropout(x)
        # `is_causal` aligns with the first key, which is wrong for several tokens on a filled cache.
        mask = x.new_ones(count, start + count, dtype=torch.bool).tril(start) if start and count > 1 else None
        for block in self.blocks:
            x = block(x, rotation, mask, cache)
        if cache:
            cache.length += count
        return x

    def _embed(self, tokens: Tensor, positions: Tensor) -> tuple[Tensor, Rotation]:
        x, width = self.embedding(tokens), self.config.width
        x = x.to(next(self.norm.parameters(), x).dtype)  # An int8 model keeps a narrower table.
        match self.config.positions:
            case "learned":
                return x + self.position_embedding(positions.to(x.device)), None
            case "sinusoidal":  # Unscaled, the tokens would be drowned by waves of amplitude 1.
                return x * math.sqrt(width) + sinusoids(positions, width).to(x), None
        angles = positions[:, None] * self.frequencies
        return x, (angles.cos().to(x), angles.sin().to(x))
