"""The float product inside attention and rounding: a few rows of factors, times a matrix that is read line by line.

A line of bfloat16 interleaves two of the matrix's rows, since a pair fills a 32-bit lane.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from .compiler import I32, I64, call, emit_prefetch, intrinsic
from .target import cpu_features
from .vectors import constant, emit_load, emit_splat, emit_store

_LANES = 16
SPAN = 32 if "avx512f" in cpu_features() else 16
"""Columns in one product."""
# AMD's CPUs, which alone have SSE4a, multiply pairs of bfloat16 at twice the rate of floats. Intel's gain nothing.
MULTIPLIES_PAIRS = cpu_features() >= {"avx512bf16", "sse4a"}
ROWS = 8 if MULTIPLIES_PAIRS else 4
"""The sums of this many rows keep the CPU's multipliers busy, and fit its registers."""
FACTOR = types.uint16 if MULTIPLIES_PAIRS else types.float32
"""The type of the factors for lines of bfloat16."""

_FLOATS = ir.VectorType(ir.FloatType(), _LANES)


def _emit_terms(builder: Any, address: Any, lines: Any, factors: Any) -> list[Any]:
    """Part of a line, as one vector for each multiplication that it takes."""
    if lines.dtype == types.float32:
        return [emit_load(builder, address, ir.FloatType(), _LANES)]
    pairs = emit_load(builder, address, I32, _LANES)
    if factors.dtype == types.uint16:
        return [pairs]
    first = builder.shl(pairs, constant(I32, [16] * _LANES))
    second = builder.and_(pairs, constant(I32, [-1 << 16] * _LANES))
    return [builder.bitcast(half, _FLOATS) for half in (first, second)]


def _emit_multiply_add(builder: Any, term: Any, factor_address: Any, addend: Any) -> Any:
    factor = builder.load(builder.bitcast(factor_address, term.type.element.as_pointer()))
    factor = emit_splat(builder, factor, _LANES)
    if term.type == _FLOATS:
        return call(builder, f"llvm.fmuladd.v{_LANES}f32", _FLOATS, term, factor, addend)
    return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", _FLOATS, addend, term, factor)


@intrinsic
def multiply_lines(
    _: Any, rows: Any, adds: Any, out: Any, factors: Any, lines: Any, count: Any, upcoming: Any
) -> Any:
    """out[:rows, :SPAN] = factors[:rows] @ lines[:count, :SPAN], plus its own value if `adds`.

    Each matrix is a pointer and a pitch. The `upcoming` lines are fetched meanwhile.
    """
    per_line, parts = (2 if lines[0].dtype == types.uint16 else 1), range(0, SPAN, _LANES)

    def emit(_: Any, builder: Any, __: Any, given: Any) -> None:
        sums_at, factors_at, lines_at = (cgutils.unpack_tuple(builder, each) for each in given[2:5])

        def place(matrix: Any, row: Any, column: Any) -> Any:
            return builder.gep(matrix[0], [builder.add(builder.mul(row, matrix[1]), column)])

        targets = {(r, c): place(sums_at, I64(r), I64(c)) for r in range(rows.literal_value) for c in parts}
        sums = {key: cgutils.alloca_once(builder, _FLOATS) for key in targets}
        for key, target in targets.items():
            held = emit_load(builder, target, ir.FloatType(), _LANES) if adds.literal_value else _FLOATS(None)
            builder.store(held, sums[key])
        with cgutils.for_range(builder, given[5]) as loop:
            terms = {}
            for c in parts:
                emit_prefetch(builder, place((given[6], lines_at[1]), loop.index, I64(per_line * c)))
                address = place(lines_at, loop.index, I64(per_line * c))
                terms[c] = _emit_terms(builder, address, lines[0], factors[0])
            for half in range(len(terms[0])):
                column = builder.add(builder.mul(loop.index, I64(per_line)), I64(half))
                for (r, c), held in sums.items():
                    factor = place(factors_at, I64(r), column)
                    builder.store(
                        _emit_multiply_add(builder, terms[c][half], factor, builder.load(held)), held
                    )
        for key, target in targets.items():
            emit_store(builder, target, builder.load(sums[key]))

    return types.void(rows, adds, out, factors, lines, types.int64, upcoming), emit
