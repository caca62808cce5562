"""Packing a model's weights for the kernel. It is done once: later starts map the packed files."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from ...core import CallContext
from ..config import DecoderConfig
from ..weight_files import WeightFiles
from .backend import KernelBackend
from .decoder import KernelDecoder, Layer
from .library import Kernel
from .linear import MULTIPLE, Packed, pack
from .pages import PagePool
from .store import Store


def fits_kernel(config: DecoderConfig) -> bool:
    widths = (config.width, config.qkv_width, config.heads * config.head_width, config.mlp_width)
    return config.head_width % 32 == 0 and all(width % MULTIPLE == 0 for width in widths)


def load_backend(folder: Path, config: DecoderConfig, kernel: Kernel, context: CallContext) -> KernelBackend:
    packer, layers = _Packer(folder, config, kernel), []
    for number in range(config.layers):
        context.raise_if_cancelled()
        layers.append(packer.layer(f"model.layers.{number}"))
        context.report("Loading the model", len(layers), config.layers)
    table = (config.vocab_size, config.width)
    head = packer.linear(
        ["model.embed_tokens" if config.tied_head else "lm_head"], table, False, "model.norm"
    )
    [embedding] = packer.files.map(["model.embed_tokens.weight"], table)
    decoder = KernelDecoder(kernel, config, embedding, layers, head)
    return KernelBackend(decoder, PagePool(config, packer.store))


class _Packer:
    def __init__(self, folder: Path, config: DecoderConfig, kernel: Kernel) -> None:
        self.files, self.store = WeightFiles(folder), Store(folder, kernel.version)
        self._config, self._kernel = config, kernel

    def layer(self, prefix: str) -> Layer:
        config, attention, mlp = self._config, f"{prefix}.self_attn", f"{prefix}.mlp"
        width, heads_width = config.width, config.heads * config.head_width
        qkv, gate_up = [f"{attention}.{part}_proj" for part in "qkv"], [f"{mlp}.gate_proj", f"{mlp}.up_proj"]
        norms = f"{prefix}.input_layernorm", f"{prefix}.post_attention_layernorm"
        return Layer(
            qkv=self.linear(qkv, (config.qkv_width, width), config.qkv_bias, norms[0]),
            output=self.linear([f"{attention}.o_proj"], (width, heads_width), config.output_bias),
            gate_up=self.linear(gate_up, (2 * config.mlp_width, width), config.mlp_bias, norms[1]),
            down=self.linear([f"{mlp}.down_proj"], (width, config.mlp_width), config.mlp_bias),
            query_norm=self._gains(f"{attention}.q_norm", config.head_width) if config.qk_norm else None,
            key_norm=self._gains(f"{attention}.k_norm", config.head_width) if config.qk_norm else None,
        )

    def linear(self, names: Sequence[str], shape: tuple[int, int], has_bias: bool, norm: str = "") -> Packed:
        """The named projections as one layer. The gains of the norm before it, a source of outliers, move in."""

        def make() -> Tensor:
            weight = self.files.read([f"{name}.weight" for name in names], shape)
            bias = self.files.read([f"{name}.bias" for name in names], shape[:1]) if has_bias else None
            return pack(self._kernel, weight, bias, self._gains(norm, shape[1]) if norm else None)

        return Packed(self.store.buffer(names[0], Packed.size(*shape), make), *shape)

    def _gains(self, norm: str, width: int) -> Tensor:
        return self.files.read([f"{norm}.weight"], [width]).float()
