"""Where a model runs, in what precision, and whether it fits there."""

from dataclasses import dataclass
from typing import get_args

import torch

from ..core import SurefootError
from ..core.memory import free_main_memory
from . import int8
from .config import DecoderConfig
from .kernel.library import Kernel, find_kernel
from .kernel.loading import fits_kernel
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


@dataclass(frozen=True)
class Placement:
    device: str
    precision: str
    kernel: Kernel | None = None
    """For int8. Without it, torch's operators serve."""

    @property
    def dtype(self) -> torch.dtype:
        """The type of activations."""
        return torch.float32 if self.precision == "int8" else getattr(torch, self.precision)

    @property
    def bytes_per_weight(self) -> float:
        if self.precision != "int8":
            return self.dtype.itemsize
        return 1 if self.kernel else 1.15  # torch's path also holds a 16-bit embedding table

    @property
    def bytes_per_cached_value(self) -> int:
        return 2 if self.kernel else self.dtype.itemsize

    def needed_bytes(self, weight_count: float, cached_values: int, reserve_bytes: float) -> float:
        """`cached_values` is for one token. The reserve is main memory, which an Apple GPU shares."""
        cache = cached_values * _TYPICAL_CACHE_TOKENS * self.bytes_per_cached_value
        reserve = 0 if self.device == "cuda" else reserve_bytes
        return weight_count * self.bytes_per_weight + cache + reserve + _WORKING_BYTES

    def __str__(self) -> str:
        if self.precision != "int8":
            return f"{self.precision} on {self.device}"
        path = f"the {self.kernel.instruction_set} kernel" if self.kernel else "torch's operators"
        return f"int8 on cpu, with {path}"


def choose_placement(
    device: str = "auto",
    precision: Precision = "auto",
    allow_int8: bool = True,
    config: DecoderConfig | None = None,
) -> Placement:
    """Without a config, it is the placement of a typical Hub model."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if precision not in get_args(Precision):
        raise SurefootError(f"Unknown precision {precision}. Choose from: {', '.join(get_args(Precision))}.")
    if device == "auto":
        device = "cpu" if precision == "int8" else next(name for name in present if present[name])
    if not present.get(device):
        raise SurefootError(f"There is no {device} device on this machine. Set the device to auto.")
    rounded = _int8_placement(config) if allow_int8 and device == "cpu" else None
    if precision == "int8":
        if rounded is None:
            raise SurefootError(
                "int8 needs a Llama or Qwen model on the built-in decoder, on a CPU with the compiled kernel or "
                "AVX2. Set the precision to auto."
            )
        return rounded
    if precision != "auto":
        return Placement(device, precision)
    if device == "cpu":
        is_large = config is None or config.parameter_count >= _FEWEST_WEIGHTS_TO_ROUND
        return rounded if rounded and is_large else Placement(device, "float32")
    # These models are trained in bfloat16, and their largest activations can overflow float16.
    if device == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.backends.mps.is_macos_or_newer(14, 0)
    return Placement(device, "bfloat16" if has_bfloat16 else "float16")


def fitting_placement(
    name: str, device: str, precision: Precision, config: DecoderConfig, reserve_bytes: float
) -> Placement:
    """For the built-in decoder. Left to choose, it takes int8 on the CPU if 16 bits do not fit the GPU."""
    placement = choose_placement(device, precision, config=config)
    cached_values = 2 * config.layers * config.kv_heads * config.head_width
    needed = placement.needed_bytes(config.parameter_count, cached_values, reserve_bytes)
    if device == precision == "auto" and placement.device != "cpu" and needed > free_memory(placement.device):
        placement = _int8_placement(config) or placement
    require_memory(name, placement, config.parameter_count, reserve_bytes, cached_values)
    return placement


def _int8_placement(config: DecoderConfig | None) -> Placement | None:
    if config is not None and not config.is_standard:
        return None
    kernel = find_kernel() if config is None or fits_kernel(config) else None
    return Placement("cpu", "int8", kernel) if kernel or int8.is_supported() else None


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
    fitting = (
        m for m, size in _SMALLER_MODELS.items() if placement.needed_bytes(*size, reserve_bytes) <= free
    )
    if smaller := next(fitting, None):
        advice.append(f"use a smaller model: --model {smaller}")
    raise SurefootError(
        f"{name} needs about {needed / _GB:.1f} GB of memory ({placement}) and {free / _GB:.1f} GB is free. "
        + ", or ".join(advice)
    )
