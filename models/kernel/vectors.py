"""Vectors of floats as a Numba type. LLVM spreads each over as many registers as the CPU needs.

Nothing is reordered or fused unasked, so a row's result never depends on the rows beside it.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, float32
from numba.core import types

from .compiler import I8, I16, I32, call, inlined, intrinsic

_F32 = ir.FloatType()
_ROUNDER = 1.5 * 2**23  # Adding it pushes the fraction out of a float32.


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"Vector({lanes})")
        self.lanes = lanes


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_F32, vector.lanes))


def constant(element: Any, values: Any) -> Any:
    return ir.Constant(ir.VectorType(element, len(values)), [element(value) for value in values])


def emit_splat(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, I32(0))
    return emit_shuffle(builder, first, [0] * lanes)


def emit_shuffle(builder: Any, vector: Any, order: Any) -> Any:
    return builder.shuffle_vector(vector, vector, constant(I32, order))


def emit_load(builder: Any, address: Any, element: Any, lanes: int) -> Any:
    return builder.load(builder.bitcast(address, ir.VectorType(element, lanes).as_pointer()), align=1)


def emit_store(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)


def _as_vectors(context: Any, builder: Any, signature: Any, given: Any) -> list[Any]:
    """Numbers among the arguments fill all lanes."""
    lanes = signature.return_type.lanes
    return [
        value
        if isinstance(kind, Vector)
        else emit_splat(builder, context.cast(builder, value, kind, float32), lanes)
        for value, kind in zip(given, signature.args, strict=True)
    ]


def _define_operator(function: Any, instruction: str) -> None:
    def typer(left, right):  # noqa: ANN001, ANN202
        return next((kind for kind in (left, right) if isinstance(kind, Vector)), None)

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return getattr(builder, instruction)(*_as_vectors(context, builder, signature, given))

    extending.type_callable(function)(lambda _: typer)
    for kinds in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
        extending.lower_builtin(function, *kinds)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)


@intrinsic
def zeros(_: Any, lanes: Any) -> Any:
    return Vector(lanes.literal_value)(lanes), lambda *_: constant(_F32, [0] * lanes.literal_value)


@intrinsic
def load(_: Any, pointer: Any, lanes: Any) -> Any:
    """From float32, int32 or bfloat16."""
    count = lanes.literal_value

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        stored = emit_load(builder, given[0], context.get_data_type(pointer.dtype), count)
        floats = ir.VectorType(_F32, count)
        if pointer.dtype == types.uint16:
            wide = builder.zext(stored, ir.VectorType(I32, count))
            return builder.bitcast(builder.shl(wide, constant(I32, [16] * count)), floats)
        return builder.sitofp(stored, floats) if pointer.dtype == types.int32 else stored

    return Vector(count)(pointer, lanes), emit


@intrinsic
def store(_: Any, pointer: Any, vector: Any) -> Any:
    """To float32, to the nearest bfloat16, or whole numbers to int8."""
    count = vector.lanes

    def emit(_: Any, builder: Any, __: Any, given: Any) -> None:
        value, words = given[1], ir.VectorType(I32, count)
        if pointer.dtype == types.uint16:
            raised = builder.add(builder.bitcast(value, words), constant(I32, [0x8000] * count))
            value = builder.trunc(
                builder.lshr(raised, constant(I32, [16] * count)), ir.VectorType(I16, count)
            )
        elif pointer.dtype == types.int8:
            value = builder.trunc(builder.fptosi(value, words), ir.VectorType(I8, count))
        emit_store(builder, given[0], value)

    return types.void(pointer, vector), emit


@intrinsic
def multiply_add(_: Any, vector: Any, factor: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        vectors = _as_vectors(context, builder, signature, given)
        return call(builder, f"llvm.fmuladd.v{vector.lanes}f32", vectors[0].type, *vectors)

    return vector(vector, factor, addend), emit


@intrinsic
def maximum(_: Any, vector: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        left, right = _as_vectors(context, builder, signature, given)
        return builder.select(builder.fcmp_ordered(">", left, right), left, right)

    return vector(vector, other), emit


def _partners(builder: Any, vector: Any, distance: int) -> Any:
    return emit_shuffle(builder, vector, [lane ^ distance for lane in range(vector.type.count)])


def _distances(lanes: int) -> list[int]:
    return [1 << power for power in reversed(range(lanes.bit_length() - 1))]


@intrinsic
def add_partners(_: Any, vector: Any, distance: Any) -> Any:
    """Lane i plus lane i ^ distance."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.fadd(given[0], _partners(builder, given[0], distance.literal_value))

    return vector(vector, distance), emit


@intrinsic
def hadamard(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        x = given[0]
        for distance in _distances(vector.lanes):
            signs = constant(_F32, [-1 if lane & distance else 1 for lane in range(vector.lanes)])
            x = call(
                builder, f"llvm.fmuladd.v{vector.lanes}f32", x.type, x, signs, _partners(builder, x, distance)
            )
        return x

    return vector(vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        x = given[0]
        for distance in _distances(vector.lanes):
            x = builder.fadd(x, _partners(builder, x, distance))
        return builder.extract_element(x, I32(0))

    return float32(vector), emit


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    name = f"llvm.vector.reduce.fmax.v{vector.lanes}f32"
    return float32(vector), lambda _, builder, __, given: call(builder, name, _F32, given[0])


@intrinsic
def _power_of_two(_: Any, exponents: Any) -> Any:
    """Of whole numbers. That of -127 is zero."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        whole = builder.fptosi(given[0], ir.VectorType(I32, exponents.lanes))
        biased = builder.add(whole, constant(I32, [127] * exponents.lanes))
        return builder.bitcast(builder.shl(biased, constant(I32, [23] * exponents.lanes)), given[0].type)

    return exponents(exponents), emit


@inlined
def nearest(x: Any) -> Any:
    return x + _ROUNDER - _ROUNDER


@inlined
def exponential(x: Any) -> Any:
    """Within a few parts in ten million, for x up to 88. Below -88 it is exactly zero."""
    x = maximum(x, -88.0)
    whole = nearest(x * 1.4426950409)
    rest = multiply_add(whole, 2.12194440e-4, multiply_add(whole, -0.693359375, x))
    series = multiply_add(multiply_add(multiply_add(rest, 1 / 720, 1 / 120), rest, 1 / 24), rest, 1 / 6)
    series = multiply_add(multiply_add(multiply_add(series, rest, 0.5), rest, 1.0), rest, 1.0)
    return series * _power_of_two(whole)


@inlined
def inverse_rms(row: Any, width: int, eps: float) -> float:
    squares = zeros(32)
    for i in range(0, width, 32):
        x = load(row + i, 32)
        squares = multiply_add(x, x, squares)
    return (total(squares) / width + eps) ** -0.5
