"""A decoder's weights under their Hub names. They load a few layers at a time, so no second copy is held."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import torch
from torch import Tensor, nn

from ..core import CallContext
from .config import DecoderConfig
from .decoder import Block, Decoder, RMSNorm
from .int8 import Int8Linear
from .placement import Placement
from .weight_files import WeightFiles

# Packing an int8 layer uses one core, so several are packed at once. Each costs a layer's worth of memory.
_MAX_THREADS = 4

_EMBEDDING, _POSITIONS, _NORM, _HEAD = "model.embed_tokens", "model.embed_positions", "model.norm", "lm_head"
_BLOCK_NORMS = {
    "attention_norm": "input_layernorm",
    "mlp_norm": "post_attention_layernorm",
    "attention.query_norm": "self_attn.q_norm",
    "attention.key_norm": "self_attn.k_norm",
}
_FED_BY = {"attention.qkv": "attention_norm", "mlp.gate_up": "mlp_norm"}


def _block_projections(config: DecoderConfig) -> dict[str, dict[str, int]]:
    """Each linear layer of a block, with the Hub's projections that it stacks and their rows."""
    queries, keys = config.heads * config.head_width, config.kv_heads * config.head_width
    ups = ("gate", "up") if config.activation == "swiglu" else ("up",)
    return {
        "attention.qkv": {"self_attn.q_proj": queries, "self_attn.k_proj": keys, "self_attn.v_proj": keys},
        "attention.output": {"self_attn.o_proj": config.width},
        "mlp.gate_up": {f"mlp.{part}_proj": config.mlp_width for part in ups},
        "mlp.down": {"mlp.down_proj": config.width},
    }


class _Checkpoint:
    def __init__(self, folder: Path, placement: Placement) -> None:
        self._placement = placement
        self._files = WeightFiles(folder)

    def read(self, names: list[str], like: Tensor) -> Tensor:
        return self._files.read(names, like.shape)

    def parameter(self, value: Tensor) -> nn.Parameter:
        return nn.Parameter(value.to(self._placement.device, self._placement.dtype))

    def fill(self, module: nn.Module, name: str) -> None:
        for kind, empty in list(module.named_parameters()):
            setattr(module, kind, self.parameter(self.read([f"{name}.{kind}"], empty)))

    def linear(self, empty: nn.Module, names: list[str], after: nn.Module | None = None) -> nn.Module:
        """One layer that stacks the named projections. `after` is the norm that feeds it."""
        assert isinstance(empty, nn.Linear)
        weight = self.read([f"{name}.weight" for name in names], empty.weight)
        bias = None if empty.bias is None else self.read([f"{name}.bias" for name in names], empty.bias)
        if self._placement.precision != "int8":
            empty.weight = self.parameter(weight)
            if bias is not None:
                empty.bias = self.parameter(bias)
            return empty
        if not isinstance(after, RMSNorm):
            return Int8Linear(weight, bias)
        # The norm's gains are a source of outliers, so they move into the weights.
        gain, after.weight = after.weight.detach(), self.parameter(torch.ones(len(after.weight)))
        return Int8Linear(weight, bias, gain)

    def fill_block(self, block: Block, prefix: str) -> None:
        for path, name in _BLOCK_NORMS.items():
            self.fill(block.get_submodule(path), f"{prefix}.{name}")
        for path, parts in _block_projections(block.attention.config).items():
            after = block.get_submodule(_FED_BY[path]) if path in _FED_BY else None
            names = [f"{prefix}.{part}" for part in parts]
            block.set_submodule(path, self.linear(block.get_submodule(path), names, after))


def load_decoder(folder: Path, config: DecoderConfig, placement: Placement, context: CallContext) -> Decoder:
    checkpoint = _Checkpoint(folder, placement)
    with torch.device("meta"):
        decoder = Decoder(config)
    checkpoint.fill(decoder.norm, _NORM)
    if config.positions == "learned":
        checkpoint.fill(decoder.position_embedding, _POSITIONS)
    head = _EMBEDDING if config.tied_head else _HEAD
    decoder.head = checkpoint.linear(decoder.head, [head], decoder.norm)
    if config.tied_head and isinstance(decoder.head, nn.Linear):
        decoder.embedding.weight = decoder.head.weight
    else:
        table = checkpoint.read([f"{_EMBEDDING}.weight"], decoder.embedding.weight)
        is_int8 = placement.precision == "int8"
        decoder.embedding.weight = nn.Parameter(table) if is_int8 else checkpoint.parameter(table)

    def fill(layer: int) -> None:
        context.raise_if_cancelled()
        block = decoder.blocks[layer]
        assert isinstance(block, Block)
        checkpoint.fill_block(block, f"model.layers.{layer}")

    threads = min(torch.get_num_threads(), _MAX_THREADS) if placement.precision == "int8" else 1
    with ThreadPoolExecutor(threads) as pool:
        # When `map` is interrupted, it cancels the layers that have not begun.
        for done, _ in enumerate(pool.map(fill, range(config.layers)), 1):
            context.report("Loading the model", done, config.layers)
    return decoder.eval()


def hub_weights(decoder: Decoder) -> dict[str, Tensor]:
    """Copies on the CPU, named so that `load_decoder` and transformers can read them."""
    config = decoder.config
    layout = {"embedding": {_EMBEDDING: 0}, "position_embedding": {_POSITIONS: 0}, "norm": {_NORM: 0}}
    layout["head"] = {_HEAD: 0}  # A tied head is not listed among the parameters.
    in_block = {path: {name: 0} for path, name in _BLOCK_NORMS.items()} | _block_projections(config)
    for layer, (path, parts) in product(range(config.layers), in_block.items()):
        layout[f"blocks.{layer}.{path}"] = {f"model.layers.{layer}.{part}": n for part, n in parts.items()}
    weights = {}
    for name, value in decoder.named_parameters():
        path, _, kind = name.rpartition(".")
        pieces = value.detach().split([rows or len(value) for rows in layout[path].values()])
        weights |= {
            f"{part}.{kind}": x.to("cpu", copy=True) for part, x in zip(layout[path], pieces, strict=True)
        }
    return weights
