"""Filling a decoder from Hub safetensors, a few layers at a time so that no full-precision copy is ever held."""

from concurrent.futures import ThreadPoolExecutor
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


class _Checkpoint:
    def __init__(self, folder: Path, placement: Placement) -> None:
        self._placement = placement
        self._files = WeightFiles(folder)

    def read(self, names: list[str], like: Tensor) -> Tensor:
        return self._files.read(names, like.shape)

    def parameter(self, value: Tensor) -> nn.Parameter:
        return nn.Parameter(value.to(self._placement.device, self._placement.dtype))

    def fill_norm(self, norm: nn.Module, name: str) -> None:
        if isinstance(norm, RMSNorm):
            norm.weight = self.parameter(self.read([f"{name}.weight"], norm.weight))

    def linear(self, empty: nn.Module, names: list[str], after: RMSNorm | None = None) -> nn.Module:
        """One layer that stacks the named projections. `after` is the norm that feeds it."""
        assert isinstance(empty, nn.Linear)
        weight = self.read([f"{name}.weight" for name in names], empty.weight)
        bias = None if empty.bias is None else self.read([f"{name}.bias" for name in names], empty.bias)
        if self._placement.precision != "int8":
            empty.weight = self.parameter(weight)
            if bias is not None:
                empty.bias = self.parameter(bias)
            return empty
        if after is None:
            return Int8Linear(weight, bias)
        # The norm's gains are a source of outliers, so they move into the weights.
        gain, after.weight = after.weight.detach(), self.parameter(torch.ones(len(after.weight)))
        return Int8Linear(weight, bias, gain)

    def fill_block(self, block: Block, prefix: str) -> None:
        attention, mlp = block.attention, block.mlp
        self.fill_norm(block.attention_norm, f"{prefix}.input_layernorm")
        self.fill_norm(block.mlp_norm, f"{prefix}.post_attention_layernorm")
        self.fill_norm(attention.query_norm, f"{prefix}.self_attn.q_norm")
        self.fill_norm(attention.key_norm, f"{prefix}.self_attn.k_norm")
        qkv = [f"{prefix}.self_attn.{part}_proj" for part in "qkv"]
        attention.qkv = self.linear(attention.qkv, qkv, block.attention_norm)
        attention.output = self.linear(attention.output, [f"{prefix}.self_attn.o_proj"])
        gate_up = [f"{prefix}.mlp.gate_proj", f"{prefix}.mlp.up_proj"]
        mlp.gate_up = self.linear(mlp.gate_up, gate_up, block.mlp_norm)
        mlp.down = self.linear(mlp.down, [f"{prefix}.mlp.down_proj"])


def load_decoder(folder: Path, config: DecoderConfig, placement: Placement, context: CallContext) -> Decoder:
    checkpoint = _Checkpoint(folder, placement)
    with torch.device("meta"):
        decoder = Decoder(config)
    checkpoint.fill_norm(decoder.norm, "model.norm")
    head = "model.embed_tokens" if config.tied_head else "lm_head"
    decoder.head = checkpoint.linear(decoder.head, [head], decoder.norm)
    if config.tied_head and isinstance(decoder.head, nn.Linear):
        decoder.embedding.weight = decoder.head.weight
    else:
        table = checkpoint.read(["model.embed_tokens.weight"], decoder.embedding.weight)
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
