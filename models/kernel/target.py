"""The instruction sets that the integer product is written for, and which of them this CPU has."""

import functools
import os
from dataclasses import dataclass

from ...core import SurefootError


@dataclass(frozen=True)
class InstructionSet:
    features: tuple[str, ...]
    lanes: int
    """32-bit lanes in a register."""
    accumulators: int
    """Registers that a tile's sums may take."""
    tile_rows: tuple[int, ...]
    free_rows: int
    """About how many rows can be computed in the time that it takes to read 4-bit weights from memory."""


INSTRUCTION_SETS = {
    "avx512": InstructionSet(("avx512bw", "avx512vnni"), 16, 24, (1, 2, 4, 6, 8, 12), 6),
    "avxvnni": InstructionSet(("avx2", "avxvnni"), 8, 8, (1, 2, 4, 8), 4),
    "avx2": InstructionSet(("avx2",), 8, 8, (1, 2, 4, 8), 2),
    "neon": InstructionSet(("neon", "dotprod"), 4, 16, (1, 2, 4, 8), 4),
    "portable": InstructionSet((), 4, 8, (1, 2, 4, 8), 1),
}


@functools.cache
def cpu_features() -> frozenset[str]:
    """Those that Numba compiles for, which NUMBA_CPU_FEATURES can narrow."""
    from numba.core import codegen, config

    chosen = getattr(config, "CPU_FEATURES", None)
    listed = codegen.get_host_cpu_features() if chosen is None else chosen
    return frozenset(feature[1:] for feature in listed.split(",") if feature.startswith("+"))


def available_sets() -> list[str]:
    """Fastest first."""
    return [name for name, each in INSTRUCTION_SETS.items() if cpu_features().issuperset(each.features)]


def choose_instruction_set() -> str:
    available, wanted = available_sets(), os.environ.get("SUREFOOT_KERNEL")
    if wanted == "none":
        return "portable"
    if wanted and wanted not in available:
        raise SurefootError(
            f"SUREFOOT_KERNEL is {wanted!r}. On this machine it can be: {', '.join(available)}."
        )
    return wanted or available[0]
