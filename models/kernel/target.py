"""The instruction sets that the integer product is written for, and which of them this CPU has."""

import functools
import os
import platform
from dataclasses import dataclass
from typing import Any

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
    "neon": InstructionSet(("dotprod",), 4, 16, (1, 2, 4, 8), 4),
    "portable": InstructionSet((), 4, 8, (1, 2, 4, 8), 1),
}


_DOT_PRODUCT = """
define i32 @dot(<16 x i8> %a, <16 x i8> %b) {
  %x = sext <16 x i8> %a to <16 x i32>
  %y = sext <16 x i8> %b to <16 x i32>
  %terms = mul <16 x i32> %x, %y
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %terms)
  ret i32 %sum
}
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
"""


@functools.cache
def cpu_features() -> frozenset[str]:
    """Those that Numba compiles for, which NUMBA_CPU_FEATURES can narrow."""
    from llvmlite import binding
    from numba.core.registry import cpu_target

    context: Any = cpu_target.target_context
    triple, cpu, listed = context.codegen().magic_tuple()
    if platform.machine() not in ("arm64", "aarch64"):
        return frozenset(feature[1:] for feature in listed.split(",") if feature.startswith("+"))
    # On ARM, LLVM leaves out of the list what the CPU's name implies. So see what it makes of a dot product.
    machine = binding.Target.from_triple(triple).create_target_machine(cpu, listed)
    return frozenset(
        ["dotprod"] if "sdot" in machine.emit_assembly(binding.parse_assembly(_DOT_PRODUCT)) else []
    )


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
