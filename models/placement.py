"""Where a model runs, in what precision, and whether it fits there."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import psutil
import torch

from ..core import SurefootError
from . import int8
from .names import SMALL_MODEL, Precision

_GB = 1e9
_SMALL_MODEL_WEIGHTS = 0.4e9
# For activations, the tokenizer and the layers being loaded.
_WORKING_BYTES = 0.5e9


@dataclass(frozen=True)
class Placement:
    device: str
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        """The type of activations."""
        return torch.float32 if self.precision == "int8" else getattr(torch, self.precision)

    @property
    def bytes_per_weight(self) -> float:
        # Beside its 8-bit layers an int8 model keeps a 16-bit embedding table.
        return 1.15 if self.precision == "int8" else self.dtype.itemsize

    def __str__(self) -> str:
        return f"{self.precision} on {self.device}"


def choose_placement(
    device: str = "auto", precision: Precision = "auto", allow_int8: bool = True
) -> Placement:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if precision not in get_args(Precision):
        raise SurefootError(f"Unknown precision {precision}. Choose from: {', '.join(get_args(Precision))}.")
    if device == "auto":
        device = "cpu" if precision == "int8" else next(name for name in present if present[name])
    if not present.get(device):
        raise SurefootError(f"There is no {device} device on this machine. Set the device to auto.")
    has_int8 = allow_int8 and device == "cpu" and int8.is_supported()
    if precision == "int8" and not has_int8:
        raise SurefootError(
            "int8 needs the built-in decoder on an x86 CPU with AVX2. Set the precision to auto."
        )
    if precision != "auto":
        return Placement(device, precision)
    if device == "cpu":
        return Placement(device, "int8" if has_int8 else "float32")
    # These models are trained in bfloat16, and their largest activations can overflow float16.
    if device == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.backends.mps.is_macos_or_newer(14, 0)
    return Placement(device, "bfloat16" if has_bfloat16 else "float16")


def free_memory(device: str) -> int:
    if device == "cuda":
        return torch.cuda.mem_get_info()[0]
    free = psutil.virtual_memory().available
    container_limit = Path("/sys/fs/cgroup/memory.max")
    if container_limit.exists() and (limit := container_limit.read_text().strip()).isdigit():
        return min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def require_memory(name: str, placement: Placement, weight_count: float, other_bytes: float) -> None:
    needed = weight_count * placement.bytes_per_weight + other_bytes + _WORKING_BYTES
    if (free := free_memory(placement.device)) >= needed:
        return
    advice = ["Close other programs"]
    if placement.device == "cuda":
        advice.append("set the device to cpu")
    if weight_count > _SMALL_MODEL_WEIGHTS:
        advice.append(f"use a smaller model: --model {SMALL_MODEL}")
    raise SurefootError(
        f"{name} needs about {needed / _GB:.1f} GB of memory ({placement}) and {free / _GB:.1f} GB is free. "
        + ", or ".join(advice)
    )
