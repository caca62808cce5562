"""A decoder's weights under their Hub names. They load a layer at a time, so no second copy is held."""

from collections.abc import Iterator
from itertools import chain, product
from pathlib import Path

import torch
from torch import Tensor, nn

from ..core import CallContext
from .config import DecoderConfig
from .decoder import Decoder
from .encoder_decoder import EncoderDecoder
from .placement import Placement
from .weight_files import WeightFiles

EMBEDDING, POSITIONS, NORM, HEAD = "model.embed_tokens", "model.embed_positions", "model.norm", "lm_head"
BLOCK_NORMS = {
    "attention_norm": "input_layernorm",
    "mlp_norm": "post_attention_layernorm",
    "attention.query_norm": "self_attn.q_norm",
    "attention.key_norm": "self_attn.k_norm",
}


def block_projections(config: DecoderConfig) -> dict[str, dict[str, int]]:
    """Each linear layer of a block, with the Hub's projections that it stacks and their rows."""
    queries, keys = config.heads * config.head_width, config.kv_heads * config.head_width
    ups = ("gate", "up") if config.activation == "swiglu" else ("up",)
    return {
        "attention.qkv": {"self_attn.q_proj": queries, "self_attn.k_proj": keys, "self_attn.v_proj": keys},
        "attention.output": {"self_attn.o_proj": config.width},
        "mlp.gate_up": {f"mlp.{part}_proj": config.mlp_width for part in ups},
        "mlp.down": {"mlp.down_proj": config.width},
    }


def build_network(config: DecoderConfig, dropout: float = 0) -> Decoder:
    return (EncoderDecoder if config.architecture == "encoder-decoder" else Decoder)(config, dropout)


def empty_decoder(config: DecoderConfig) -> Decoder:
    with torch.device("meta"):
        return build_network(config)


def load_decoder(folder: Path, config: DecoderConfig, placement: Placement, context: CallContext) -> Decoder:
    files, decoder = WeightFiles(folder), empty_decoder(config)
    stored = list(_stored(decoder))
    for done, (name, empty, parts) in enumerate(stored, 1):
        context.raise_if_cancelled()
        path, _, kind = name.rpartition(".")
        value = files.read(list(parts), empty.shape).to(placement.device, placement.dtype)
        setattr(decoder.get_submodule(path), kind, nn.Parameter(value) if empty.requires_grad else value)
        context.report("Loading the model", done, len(stored))
    if config.tied_head:
        decoder.head.weight = decoder.embedding.weight
    return decoder.eval()


def _layout(config: DecoderConfig) -> dict[str, dict[str, int]]:
    """For each module, the Hub's modules that it stacks, and their rows if they are several."""
    layout = {"embedding": {EMBEDDING: 0}, "position_embedding": {POSITIONS: 0}, "norm": {NORM: 0}}
    layout["head"] = {HEAD: 0}  # A tied head is not listed among the parameters.
    in_block = {path: {name: 0} for path, name in BLOCK_NORMS.items()} | block_projections(config)
    for layer, (path, parts) in product(range(config.layers), in_block.items()):
        layout[f"blocks.{layer}.{path}"] = {f"model.layers.{layer}.{part}": n for part, n in parts.items()}
    return layout


def _stored(decoder: Decoder) -> Iterator[tuple[str, Tensor, dict[str, int]]]:
    """Each tensor, with the stored ones that it stacks. A module that the Hub lacks keeps its own name."""
    layout = _layout(decoder.config)
    for name, value in chain(decoder.named_parameters(), decoder.named_buffers()):
        path, _, kind = name.rpartition(".")
        yield name, value, {f"{part}.{kind}": rows for part, rows in layout.get(path, {path: 0}).items()}


def hub_weights(decoder: Decoder) -> dict[str, Tensor]:
    """Copies on the CPU, named so that `load_decoder` and transformers can read them."""
    weights = {}
    for _, value, parts in _stored(decoder):
        pieces = value.detach().split([rows or len(value) for rows in parts.values()])
        weights |= {part: x.to("cpu", copy=True) for part, x in zip(parts, pieces, strict=True)}
    return weights
