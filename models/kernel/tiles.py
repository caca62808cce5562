"""The inner loop of the integer product, in LLVM code for each instruction set. Its sums are exact."""

from itertools import pairwise, product
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from .compiler import I8, I16, I32, I64, call, emit_prefetch, intrinsic
from .layout import CHUNK, NIBBLE_LEVELS, PANEL, PLANE_BYTES, STEPS, levels
from .target import INSTRUCTION_SETS, cpu_features
from .vectors import constant, emit_load, emit_shuffle, emit_splat, emit_store

BLOCK_CHUNKS = 4
"""The chunks of one call: few, so that tiles narrower than a panel still read memory at an even pace."""
_CHUNKS_AHEAD = 8


def zero_level(instruction_set: str, bits: int) -> float:
    """What the product takes a weight of zero for. ARM multiplies signed bytes, so there 8-bit codes are shifted."""
    return float(levels(bits)[-1]) / 2 - (128 if instruction_set == "neon" and bits == 8 else 0)


def short_steps(instruction_set: str, bits: int) -> int:
    """How many steps are summed in 16 bits, if any. Inputs must be rounded so that those sums fit."""
    return 0 if instruction_set != "avx2" else 1 if bits == 8 else STEPS


@intrinsic
def add_products(
    _: Any, name: Any, bits: Any, sums: Any, weights: Any, inputs: Any, chunks: Any, rows: Any
) -> Any:
    """sums[rows, PANEL] += inputs[chunks, tile rows, CHUNK] times a panel's weights for those chunks."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> None:
        tiles, done = _Tiles(builder, name.literal_value, bits.literal_value), builder.append_basic_block()
        switch = builder.switch(given[6], done)
        for fewer, height in pairwise((0, *tiles.target.tile_rows)):
            builder.position_at_end(block := builder.append_basic_block())
            for count in range(fewer + 1, height + 1):
                switch.add_case(I64(count), block)
            tiles.across_panel(height, *given[2:6])
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(name, bits, sums, weights, inputs, types.int64, types.int64), emit


class _Tiles:
    def __init__(self, builder: Any, name: str, bits: int) -> None:
        self.target = INSTRUCTION_SETS[name]
        self._builder, self._name, self._bits, self._lanes = builder, name, bits, self.target.lanes
        self._bytes, self._shorts, self._words = (
            ir.VectorType(element, self._lanes * 32 // element.width) for element in (I8, I16, I32)
        )

    def across_panel(self, rows: int, sums: Any, weights: Any, inputs: Any, chunks: Any) -> None:
        """A tile is as many registers wide as leave its sums in registers."""
        builder = self._builder
        columns = min(PANEL // self._lanes, 1 << (self.target.accumulators // rows).bit_length() - 1)
        channels = columns * self._lanes
        with cgutils.for_range(builder, I64(PANEL // channels)) as tile:
            corner, first = self._at(sums, channels, tile.index), self._at(weights, 4 * channels, tile.index)
            places = {
                (row, column): self._at(corner, row * PANEL + column * self._lanes)
                for row, column in product(range(rows), range(columns))
            }
            held = {key: cgutils.alloca_once_value(builder, self._load(at)) for key, at in places.items()}
            with cgutils.for_range(builder, chunks) as chunk:
                planes = self._at(first, self._bits * PLANE_BYTES, chunk.index)
                self._prefetch(planes, 4 * channels, rows)
                self._add_chunk(
                    held, planes, self._at(inputs, self.target.tile_rows[-1] * CHUNK, chunk.index)
                )
            for key, at in places.items():
                emit_store(builder, at, builder.load(held[key]))

    def _prefetch(self, planes: Any, size: int, rows: int) -> None:
        # A short tile is a panel's last, so its weights need not push Python out of the cache. Only AMD's CPUs,
        # which alone have SSE4a, are known to gain by that.
        is_read_once = rows < self.target.tile_rows[-1] and "sse4a" in cpu_features()
        ahead = _CHUNKS_AHEAD * self._bits
        for plane, line in product(range(self._bits), range(0, size, 64)):
            emit_prefetch(self._builder, self._at(planes, (ahead + plane) * PLANE_BYTES + line), is_read_once)

    def _add_chunk(self, held: dict[tuple[int, int], Any], planes: Any, inputs: Any) -> None:
        builder, run = self._builder, short_steps(self._name, self._bits) or STEPS
        rows, columns = (1 + last for last in max(held))
        for start in range(0, STEPS, run):
            sums = {
                key: self._shorts(None) if self._name == "avx2" else builder.load(held[key]) for key in held
            }
            for step in range(start, start + run):
                weights = [self._levels(self._at(planes, 4 * self._lanes * i), step) for i in range(columns)]
                for row in range(rows):
                    four = builder.bitcast(self._at(inputs, row * CHUNK + 4 * step), I32.as_pointer())
                    spread = builder.bitcast(
                        emit_splat(builder, builder.load(four), self._lanes), self._bytes
                    )
                    for column in range(columns):
                        sums[row, column] = self._dot(sums[row, column], weights[column], spread)
            for key, value in sums.items():
                builder.store(self._widened(value, held[key]) if self._name == "avx2" else value, held[key])

    def _levels(self, planes: Any, step: int) -> Any:
        builder, extra = self._builder, self._bits - 4
        if self._bits == 8:
            codes = emit_load(builder, self._at(planes, step * PLANE_BYTES), I8, self._bytes.count)
            return builder.xor(codes, self._each_byte(-128)) if self._name == "neon" else codes
        nibbles = self._field(planes, step // 2, step % 2 * 4, 0, 4)
        if not extra:
            return self._looked_up(nibbles)
        return builder.or_(nibbles, self._field(planes, 4 + step * extra // 8, step * extra % 8, 4, extra))

    def _field(self, planes: Any, plane: int, source: int, place: int, length: int) -> Any:
        """In each byte of a plane, `length` bits from bit `source`, moved to bit `place`."""
        builder = self._builder
        shift = builder.lshr if source > place else builder.shl
        distance = constant(I32, [abs(source - place)] * self._lanes)
        moved = shift(self._load(self._at(planes, plane * PLANE_BYTES)), distance)
        return builder.and_(builder.bitcast(moved, self._bytes), self._each_byte((1 << length) - 1 << place))

    def _looked_up(self, codes: Any) -> Any:
        builder = self._builder
        lookups = {"avx512": "x86.avx512.pshuf.b.512", "neon": "aarch64.neon.tbl1.v16i8"}
        if self._name != "portable":
            table = constant(I8, NIBBLE_LEVELS * (self._lanes // 4))
            return call(
                builder, f"llvm.{lookups.get(self._name, 'x86.avx2.pshuf.b')}", self._bytes, table, codes
            )
        result = builder.add(codes, builder.add(codes, codes))  # Most levels are three apart.
        for code, (low, high) in enumerate(pairwise(NIBBLE_LEVELS)):
            is_above = builder.icmp_signed(">", codes, self._each_byte(code))
            result = builder.add(
                result, builder.select(is_above, self._each_byte(high - low - 3), self._bytes(None))
            )
        return result

    def _dot(self, sums: Any, weights: Any, inputs: Any) -> Any:
        builder = self._builder
        if self._name == "avx2":
            return builder.add(
                sums, call(builder, "llvm.x86.avx2.pmadd.ub.sw", self._shorts, weights, inputs)
            )
        if self._name == "neon":
            return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", self._words, sums, weights, inputs)
        if self._name != "portable":
            return call(
                builder, f"llvm.x86.avx512.vpdpbusd.{32 * self._lanes}", self._words, sums, weights, inputs
            )
        # Even and odd bytes as 16-bit numbers, whose pairs most CPUs can multiply and add at once.
        weights, inputs = (builder.bitcast(each, self._shorts) for each in (weights, inputs))
        eight, wide = constant(I16, [8] * self._shorts.count), ir.VectorType(I32, self._shorts.count)
        for w, x in [(weights, inputs), (builder.shl(weights, eight), builder.shl(inputs, eight))]:
            terms = builder.mul(
                builder.sext(builder.lshr(w, eight), wide), builder.sext(builder.ashr(x, eight), wide)
            )
            even, odd = (emit_shuffle(builder, terms, range(first, wide.count, 2)) for first in (0, 1))
            sums = builder.add(sums, builder.add(even, odd))
        return sums

    def _widened(self, shorts: Any, held: Any) -> Any:
        ones = constant(I16, [1] * self._shorts.count)
        pairs = call(self._builder, "llvm.x86.avx2.pmadd.wd", self._words, shorts, ones)
        return self._builder.add(self._builder.load(held), pairs)

    def _each_byte(self, value: int) -> Any:
        return constant(I8, [value] * self._bytes.count)

    def _load(self, address: Any) -> Any:
        return emit_load(self._builder, address, I32, self._lanes)

    def _at(self, pointer: Any, offset: int, times: Any = None) -> Any:
        return self._builder.gep(
            pointer, [I64(offset) if times is None else self._builder.mul(I64(offset), times)]
        )
