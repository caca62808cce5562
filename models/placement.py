"""Where a model runs, in what precision, and whether it fits there."""

from dataclasses import dataclass
from typing import get_args

import torch

from ..core import SurefootError
from ..core.memory import free_main_memory
from .config import DecoderConfig
from .names import Precision

_GB = 1e9
# Memory is checked for a cache of this many tokens.
_TYPICAL_CACHE_TOKENS = 2048
# What to suggest, largest first: the number of weights, and of cached values a token.
_SMALLER_MODELS = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": (1_711_376_384, 98_304),
    "HuggingFaceTB/SmolLM2-360M-Instruct": (361_821_120, 20_480),
    "HuggingFaceTB/SmolLM2-135M-Instruct": (134_515_008, 11_520),
}
# For activations, the tokenizer and the layers being loaded.
_WORKING_BYTES = 0.5e9
# A smaller model is quick enough as it is, and then scores exactly as it did in training.
_FEWEST_WEIGHTS_TO_ROUND = 50e6
# A smaller model suffers more from narrow weights, and gains less time and memory.
_FEWEST_WEIGHTS_FOR_INT4 = 2e9
_PACKED_BYTES = {"int4": 0.59, "int8": 1}


@dataclass(frozen=True)
class Placement:
    device: str
    precision: str

    @property
    def is_packed(self) -> bool:
        return self.precision in _PACKED_BYTES

    @property
    def dtype(self) -> torch.dtype:
        """The type of activations."""
        return torch.float32 if self.is_packed else getattr(torch, self.precision)

    @property
    def bytes_per_weight(self) -> float:
        return _PACKED_BYTES.get(self.precision, self.dtype.itemsize)

    @property
    def bytes_per_cached_value(self) -> int:
        return 2 if self.is_packed else self.dtype.itemsize

    def needed_bytes(self, weight_count: float, cached_values: int, reserve_bytes: float) -> float:
        """`cached_values` is for one token. The reserve is main memory, which an Apple GPU shares."""
        cache = cached_values * _TYPICAL_CACHE_TOKENS * self.bytes_per_cached_value
        reserve = 0 if self.device == "cuda" else reserve_bytes
        return weight_count * self.bytes_per_weight + cache + reserve + _WORKING_BYTES

    def __str__(self) -> str:
        return f"{self.precision} on {self.device}"


def choose_placement(
    device: str = "auto",
    precision: Precision = "auto",
    allow_packed: bool = True,
    config: DecoderConfig | None = None,
) -> Placement:
    """Without a config, it is the placement of a typical Hub model."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if precision not in get_args(Precision):
        raise SurefootError(f"Unknown precision {precision}. Choose from: {', '.join(get_args(Precision))}.")
    if device == "auto":
        device = "cpu" if precision in _PACKED_BYTES else next(name for name in present if present[name])
    if not present.get(device):
        raise SurefootError(f"There is no {device} device on this machine. Set the device to auto.")
    can_pack = allow_packed and device == "cpu" and (config is None or config.is_standard)
    if precision in _PACKED_BYTES and not can_pack:
        raise SurefootError(
            f"{precision} needs a Llama, SmolLM3 or Qwen model on the built-in decoder, on the CPU. "
            "Set the precision to auto."
        )
    if precision != "auto":
        return Placement(device, precision)
    if device == "cpu":
        weight_count = config.parameter_count if config else _FEWEST_WEIGHTS_FOR_INT4
        return Placement(device, _cpu_precision(weight_count) if can_pack else "float32")
    # These models are trained in bfloat16, and their largest activations can overflow float16.
    if device == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.backends.mps.is_macos_or_newer(14, 0)
    return Placement(device, "bfloat16" if has_bfloat16 else "float16")


def fitting_placement(
    name: str, device: str, precision: Precision, config: DecoderConfig, reserve_bytes: float
) -> Placement:
    """For the built-in decoder. Left to choose, it takes the CPU if 16 bits do not fit the GPU."""
    placement = choose_placement(device, precision, config=config)
    cached_values = 2 * config.layers * config.kv_heads * config.head_width
    needed = placement.needed_bytes(config.parameter_count, cached_values, reserve_bytes)
    if device == precision == "auto" and placement.device != "cpu" and needed > free_memory(placement.device):
        placement = choose_placement("cpu", config=config) if config.is_standard else placement
    require_memory(name, placement, config.parameter_count, reserve_bytes, cached_values)
    return placement


def _cpu_precision(weight_count: float) -> str:
    if weight_count < _FEWEST_WEIGHTS_TO_ROUND:
        return "float32"
    return "int8" if weight_count < _FEWEST_WEIGHTS_FOR_INT4 else "int4"


def free_memory(device: str) -> int:
    return torch.cuda.mem_get_info()[0] if device == "cuda" else free_main_memory()


def require_memory(
    name: str, placement: Placement, weight_count: float, reserve_bytes: float, cached_values: int = 0
) -> None:
    needed = placement.needed_bytes(weight_count, cached_values, reserve_bytes)
    if (free := free_memory(placement.device)) >= needed:
        return
    advice = ["Close other programs"]
    if placement.device == "cuda":
        advice.append("set the device to cpu")
    theirs = Placement("cpu", "int8") if placement.is_packed else placement
    fitting = (m for m, size in _SMALLER_MODELS.items() if theirs.needed_bytes(*size, reserve_bytes) <= free)
    if smaller := next(fitting, None):
        advice.append(f"use a smaller model: --model {smaller}")
    raise SurefootError(
        f"{name} needs about {needed / _GB:.1f} GB of memory ({placement}) and {free / _GB:.1f} GB is free. "
        + ", or ".join(advice)
    )
