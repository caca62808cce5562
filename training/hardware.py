"""What this machine can do, found without torch."""

import os
from functools import cache
from pathlib import Path

import psutil

from .spec import TrainSpec

PLAIN_ATTENTION_TOKENS = 512
"""Up to this length attention may keep its whole square of scores, which is quicker on a CPU."""

# Useful operations a second in a training step, for one core at a width of 128. Wider layers reach more.
_CORE_SPEED = {"float32": 45e9, "bfloat16": 75e9}
_MOST_USEFUL_CORES = 8


@cache
def cpu_has_bfloat16() -> bool:
    """Without these instructions it is emulated, at a fraction of the speed of float32."""
    info = Path("/proc/cpuinfo")
    return info.exists() and not {"avx512_bf16", "amx_bf16"}.isdisjoint(info.read_text().split())


def cpu_precision(spec: TrainSpec) -> str:
    if spec.precision != "auto":
        return spec.precision
    return "bfloat16" if cpu_has_bfloat16() else "float32"


def cpu_speed(spec: TrainSpec, width: int) -> float:
    cores = psutil.cpu_count(logical=False) or 1
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    gain = min(max(width / 128, 0.1), 4) ** 0.5 * min(cores, _MOST_USEFUL_CORES) ** 0.7
    return _CORE_SPEED[cpu_precision(spec)] * gain
