"""A decoder with packed linear layers. Packing is done once: later starts map the packed files."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ...core import AssistantMessage, CallContext, UserMessage
from ..backends import Backend, DecoderBackend
from ..chat import ChatRenderer
from ..config import DecoderConfig
from ..decoder import Decoder
from ..heap import release_freed_memory
from ..weight_files import WeightFiles
from ..weights import BLOCK_NORMS, EMBEDDING, HEAD, NORM, block_projections, empty_decoder
from .attention import attention_tasks
from .backend import KernelBackend
from .compiler import source_digest
from .linear import Form, PackedLinear, pack
from .lines import ROWS, SPAN
from .pages import PagePool
from .store import Store
from .target import INSTRUCTION_SETS, choose_instruction_set

_CALIBRATION = Path(__file__).with_name("calibration.txt")
_CALIBRATION_TOKENS = 2048
_FED_BY = {"attention.qkv": "attention_norm", "mlp.gate_up": "mlp_norm"}


def mixed_bits(path: str, depth: float) -> int:
    """A layer's width at precision int4. `depth` is 1 for the last block and the head.

    Further bits go where rounding a weight was measured to move the predictions most.
    """
    if path.startswith("mlp"):
        return 5 if depth == 1 or path == "mlp.down" else 4
    return 6 if path == "head" or depth <= 2 / 3 else 5


@dataclass(frozen=True)
class _Layer:
    """Where a linear layer is in the decoder, and what it is made from."""

    path: str
    form: Form
    names: Sequence[str]
    has_bias: bool = False
    norm: str | None = None


def load_backend(
    folder: Path,
    config: DecoderConfig,
    precision: str,
    window: int,
    renderer: Callable[[], ChatRenderer],
    context: CallContext,
) -> Backend:
    packer = _Packer(folder, config, precision, context)
    decoder = packer.decoder
    if precision == "int8" or packer.is_stored():
        for each in packer.layers:
            packer.install(each)
    else:
        packer.calibrate(_calibration_tokens(renderer())[: min(config.max_positions, _CALIBRATION_TOKENS)])
    packed = [module for module in decoder.modules() if isinstance(module, PackedLinear)]
    for layer, following in pairwise([*packed, packed[0]]):
        layer.next_span = following.weights_span
    if config.head_width % 32:  # The fast attention reads a head 32 numbers at a time.
        return DecoderBackend(decoder)
    attention_tasks()
    name = packer.instruction_set
    pages = PagePool(config, packer.store, f"{precision}-{name}-{SPAN}x{ROWS}-{source_digest()}", window)
    return KernelBackend(decoder, pages, INSTRUCTION_SETS[name].free_rows * (2 if precision == "int8" else 1))


def _calibration_tokens(renderer: ChatRenderer) -> list[int]:
    turns = _CALIBRATION.read_text(encoding="utf-8").split("\n---\n")
    messages = [(AssistantMessage if i % 2 else UserMessage)(text) for i, text in enumerate(turns)]
    return renderer.encode(renderer.render([*messages, UserMessage("Thanks.")]))


def _layers(config: DecoderConfig, precision: str) -> list[_Layer]:
    def form(path: str, depth: float, inputs: int, outputs: int) -> Form:
        eps = config.norm_eps if path in (*_FED_BY, "head") else None
        bits = 8 if precision == "int8" else mixed_bits(path, depth)
        return Form(inputs, outputs, bits, eps, gates=path == "mlp.gate_up")

    shapes = {
        "attention.qkv": (config.width, config.qkv_width, config.qkv_bias),
        "attention.output": (config.heads * config.head_width, config.width, config.output_bias),
        "mlp.gate_up": (config.width, config.mlp_width, config.mlp_bias),
        "mlp.down": (config.mlp_width, config.width, config.mlp_bias),
    }
    layers = []
    for number in range(config.layers):
        for path, parts in block_projections(config).items():
            prefix, (inputs, outputs, has_bias) = f"model.layers.{number}", shapes[path]
            norm = f"{prefix}.{BLOCK_NORMS[_FED_BY[path]]}" if path in _FED_BY else None
            shape = form(path, (number + 1) / config.layers, inputs, outputs)
            layers.append(
                _Layer(f"blocks.{number}.{path}", shape, [f"{prefix}.{p}" for p in parts], has_bias, norm)
            )
    head = form("head", 1, config.width, config.vocab_size)
    return [*layers, _Layer("head", head, [EMBEDDING if config.tied_head else HEAD], norm=NORM)]


class _Function(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.forward = function


class _Packer:
    def __init__(self, folder: Path, config: DecoderConfig, precision: str, context: CallContext) -> None:
        self.instruction_set, self.layers = choose_instruction_set(), _layers(config, precision)
        widths = [layer.form.bits for layer in _layers(config, "int4")]
        self.store = Store(folder, [hashlib.sha256(_CALIBRATION.read_bytes()).hexdigest(), widths])
        self._files, self._precision, self._context = WeightFiles(folder), precision, context
        self._task = (
            "Loading the model" if self.is_stored() else "Packing the model, on this first start only"
        )
        self.decoder = self._without_linear_layers(config)

    def is_stored(self) -> bool:
        return all(self.store.holds(self._name(layer), layer.form.size) for layer in self.layers)

    def install(self, layer: _Layer, sample: Tensor | None = None) -> nn.Module:
        self._context.raise_if_cancelled()
        self._context.report(self._task, self.layers.index(layer), len(self.layers))
        buffer = self.store.buffer(self._name(layer), layer.form.size, lambda: self._pack(layer, sample))
        if sample is not None:
            release_freed_memory()
        self.decoder.set_submodule(
            layer.path, packed := PackedLinear(layer.form, buffer, self.instruction_set)
        )
        return packed

    @torch.no_grad()
    def calibrate(self, tokens: Sequence[int]) -> None:
        """One pass, in which each layer is packed when its inputs reach it."""

        def install_and_run(layer: _Layer, x: Tensor, *residual: Tensor) -> Tensor:
            return self.install(layer, x)(x, *residual)

        *inner, head = self.layers
        for layer in inner:
            self.decoder.set_submodule(layer.path, _Function(functools.partial(install_and_run, layer)))
        self.install(head, self.decoder.hidden(torch.tensor([tokens])))

    def _name(self, layer: _Layer) -> str:
        return f"{self._precision}-{layer.path}"

    def _pack(self, layer: _Layer, sample: Tensor | None) -> Tensor:
        form, files = layer.form, self._files
        rows = form.outputs * (1 + form.gates)
        weight = files.rows([f"{name}.weight" for name in layer.names], (rows, form.inputs))
        bias = files.read([f"{name}.bias" for name in layer.names], [rows]) if layer.has_bias else None
        gain = files.read([f"{layer.norm}.weight"], [form.inputs]) if layer.norm else None
        return pack(form, weight, bias, gain, sample)

    def _without_linear_layers(self, config: DecoderConfig) -> Decoder:
        """The norms before packed layers, and SwiGLU, become part of those layers."""
        decoder: Any = empty_decoder(config)
        table = self._files.rows([f"{EMBEDDING}.weight"], (config.vocab_size, config.width))
        decoder.embedding = _Function(lambda tokens: table[tokens].float())
        decoder.norm = nn.Identity()
        for number, block in enumerate(decoder.blocks):
            block.attention_norm = block.mlp_norm = block.mlp.activation = nn.Identity()
            for path in ("attention.query_norm", "attention.key_norm") if config.qk_norm else ():
                gains = self._files.read(
                    [f"model.layers.{number}.{BLOCK_NORMS[path]}.weight"], [config.head_width]
                )
                block.get_submodule(path).weight = nn.Parameter(gains.float())
        return decoder.eval()
