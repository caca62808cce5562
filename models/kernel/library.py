"""The compiled kernel, and the structs of c/kernel.h."""

import ctypes
import functools
import hashlib
import os
from ctypes import POINTER, Structure, c_float, c_int64, c_void_p
from importlib.util import find_spec
from pathlib import Path

from ...core import SurefootError

PANEL, PAGE = 16, 32
PLAIN, NORMED, GATED = range(3)


def _fields(**types: type) -> list[tuple[str, type]]:
    return list(types.items())


class Inputs(Structure):
    _fields_ = _fields(
        rows=c_void_p, count=c_int64, width=c_int64, form=c_int64, eps=c_float, gains=c_void_p, mixer=c_void_p,
        blocks=c_int64, rounded=c_void_p, stride=c_int64, scales=c_void_p, sums=c_void_p, are_weights=c_int64,
    )  # fmt: skip


class Product(Structure):
    _fields_ = _fields(
        inputs=POINTER(Inputs), weights=c_void_p, scales=c_void_p, biases=c_void_p, channels=c_int64,
        out=c_void_p, adds=c_int64,
    )  # fmt: skip


class Attention(Structure):
    _fields_ = _fields(
        qkv=c_void_p, start=c_int64, count=c_int64, layer=c_int64, heads=c_int64, kv_heads=c_int64,
        head_width=c_int64, turns=c_void_p, query_norm=c_void_p, key_norm=c_void_p, eps=c_float,
        pages=POINTER(c_void_p), out=c_void_p,
    )  # fmt: skip


class Kernel:
    """The operations in one instruction set. Each takes its struct and a number of threads."""

    def __init__(self, file: Path, instruction_set: str) -> None:
        library = ctypes.CDLL(str(file))
        self.instruction_set = instruction_set
        self.version = hashlib.sha256(file.read_bytes() + instruction_set.encode()).hexdigest()
        self.round, self.multiply, self.attend = (
            library[f"{name}_{instruction_set}"] for name in ("round", "multiply", "attend")
        )
        for operation, struct in [(self.round, Inputs), (self.multiply, Product), (self.attend, Attention)]:
            operation.argtypes, operation.restype = [POINTER(struct), ctypes.c_int], None


@functools.cache
def compiled_kernels() -> dict[str, Kernel]:
    """Those that this CPU can run, fastest first. There are none if the installer found no compiler."""
    if (spec := find_spec(f"{__package__}._compiled")) is None or spec.origin is None:
        return {}
    library = ctypes.CDLL(spec.origin)
    library.instruction_sets.restype = ctypes.c_char_p
    names = library.instruction_sets().decode().split()
    return {name: Kernel(Path(spec.origin), name) for name in names if hasattr(library, f"round_{name}")}


def find_kernel() -> Kernel | None:
    kernels, wanted = compiled_kernels(), os.environ.get("SUREFOOT_KERNEL")
    if not wanted:
        return next(iter(kernels.values()), None)
    if wanted not in (known := [*kernels, "none"]):
        raise SurefootError(f"SUREFOOT_KERNEL is {wanted!r}. On this machine it can be: {', '.join(known)}.")
    return kernels.get(wanted)
