"""How kernels are declared and compiled. They work on bare pointers, so they allocate nothing and need no GIL.

A job is a NamedTuple of addresses and numbers. A task is a function of a job and an index.
"""

import functools
import hashlib
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

import numba
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

Floats = Annotated[Any, types.CPointer(types.float32)]
Bfloats = Annotated[Any, types.CPointer(types.uint16)]
Bytes = Annotated[Any, types.CPointer(types.int8)]
Words = Annotated[Any, types.CPointer(types.uint32)]
Longs = Annotated[Any, types.CPointer(types.int64)]
PageTables = Annotated[Any, types.CPointer(types.CPointer(types.CPointer(types.uint16)))]

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def inlined(function: Callable[..., Any]) -> Any:
    """A part of a kernel, which Python cannot call."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**options, **_OPTIONS)(function)


def intrinsic(define: Callable[..., Any]) -> Any:
    """`define` gets the arguments' types, and returns a signature and a function that emits LLVM code."""
    return extending.intrinsic(prefer_literal=True)(define)


@functools.cache
def source_digest() -> str:
    sources = sorted(file for file in Path(__file__).parent.iterdir() if file.suffix == ".py")
    return hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()[:12]


def compile_function(function: Any, signature: Any) -> Any:
    # Numba's cache is named after the function, and notices no change to the other files that it draws on.
    constants = [cell.cell_contents for cell in function.__closure__ or ()]
    function.__qualname__ = "_".join(map(str, [function.__name__, *constants, source_digest()]))
    try:
        return numba.cfunc(signature, cache=True, **_OPTIONS)(function)
    except (RuntimeError, OSError):  # No folder can hold the cache.
        return numba.cfunc(signature, **_OPTIONS)(function)


def compile_task(task: Callable[[Any, int], None], job: type) -> Any:
    """`task` gets a pointer to its job."""
    plain = {int: types.int64, bool: types.int64, float: types.float64}
    hints = get_type_hints(job, include_extras=True).values()
    fields = [plain.get(hint) or get_args(hint)[1] for hint in hints]
    return compile_function(task, types.void(types.CPointer(types.NamedTuple(fields, job)), types.int64))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call to one of LLVM's intrinsics, or to the C library."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def emit_prefetch(builder: Any, address: Any, is_read_once: bool = False) -> None:
    address = builder.bitcast(address, I8.as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(0 if is_read_once else 3), I32(1))


@intrinsic
def scratch(_: Any, dtype: Any, count: Any) -> Any:
    """Room on the stack, until the task returns."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        room = builder.alloca(context.get_data_type(dtype.instance_type), given[1])
        room.align = 64
        return room

    return types.CPointer(dtype.instance_type)(dtype, types.int64), emit


@extending.type_callable(operator.add)
def _type_pointer_sum(_: Any) -> Any:
    def typer(pointer, count):  # noqa: ANN001, ANN202
        return pointer if isinstance(pointer, types.CPointer) and isinstance(count, types.Integer) else None

    return typer


@extending.lower_builtin(operator.add, types.CPointer, types.Integer)
def _emit_pointer_sum(_: Any, builder: Any, __: Any, given: Any) -> Any:
    return builder.gep(given[0], [given[1]])
