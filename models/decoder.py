"""A decoder-only transformer: grouped-query attention, rotary positions, RMSNorm and SwiGLU."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .cache import KVCache
from .config import DecoderConfig

Rotation = tuple[Tensor, Tensor]  # cosines and sines, each [positions, head_width / 2]


class RMSNorm(nn.Module):
    def __init__(self, width: int, eps: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()  # squares overflow 16 bits
        normed = wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + self.eps)
        return normed.to(x.dtype) * self.weight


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
            RMSNorm(config.head_width, config.norm_eps) if config.qk_norm else nn.Identity() for _ in range(2)
        )

    def forward(self, x: Tensor, rotation: Rotation, mask: Tensor | None, cache: KVCache | None) -> Tensor:
        config = self.config
        heads = (
            self.qkv(x).unflatten(-1, (-1, config.head_width)).transpose(1, 2)
        )  # [batch, head, time, width]
        queries, keys, values = heads.split([config.heads, config.kv_heads, config.kv_heads], dim=1)
        queries, keys = rotate(self.query_norm(queries), rotation), rotate(self.key_norm(keys), rotation)
        if cache is not None:
            keys, values = cache.extend(self.layer, keys, values)
        from_start = keys.shape[2] == queries.shape[2]
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, attn_mask=mask, is_causal=from_start, enable_gqa=True
        )
        return self.output(mixed.transpose(1, 2).flatten(2))


class SwiGLU(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.gate_up: nn.Module = nn.Linear(config.width, 2 * config.mlp_width, config.mlp_bias)
        self.down: nn.Module = nn.Linear(config.mlp_width, config.width, config.mlp_bias)

    def forward(self, x: Tensor) -> Tensor:
        gate, up = self.gate_up(x).chunk(2, dim=-1)
        return self.down(functional.silu(gate) * up)


class Block(nn.Module):
    def __init__(self, config: DecoderConfig, layer: int) -> None:
        super().__init__()
        self.attention_norm = RMSNorm(config.width, config.norm_eps)
        self.attention = Attention(config, layer)
        self.mlp_norm = RMSNorm(config.width, config.norm_eps)
        self.mlp = SwiGLU(config)

    def forward(self, x: Tensor, rotation: Rotation, mask: Tensor | None, cache: KVCache | None) -> Tensor:
        x = x + self.attention(self.attention_norm(x), rotation, mask, cache)
        return x + self.mlp(self.mlp_norm(x))


class Decoder(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.width)
        self.blocks = nn.ModuleList(Block(config, layer) for layer in range(config.layers))
        self.norm = RMSNorm(config.width, config.norm_eps)
        self.head: nn.Module = nn.Linear(config.width, config.vocab_size, bias=False)
        if config.tied_head:
            self.head.weight = self.embedding.weight
        self.frequencies = rotary_frequencies(config)  # not a buffer: it must stay fp32 in a 16-bit model

    def forward(self, tokens: Tensor, cache: KVCache | None = None, keep: int | None = None) -> Tensor:
        """Logits [batch, time, vocab] for `tokens` [batch, time], or for their last `keep` positions."""
        start, count = (cache.length if cache else 0), tokens.shape[1]
        x = self.embedding(tokens).to(self.norm.weight.dtype)
        angles = torch.arange(start, start + count)[:, None] * self.frequencies
        rotation = (angles.cos().to(x), angles.sin().to(x))
        # `is_causal` aligns with the first key, which is wrong for several tokens on a filled cache.
        mask = x.new_ones(count, start + count, dtype=torch.bool).tril(start) if start and count > 1 else None
        for block in self.blocks:
            x = block(x, rotation, mask, cache)
        if cache:
            cache.length += count
        return self.head(self.norm(x[:, -(keep or count) :]))
