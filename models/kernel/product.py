"""Rows of floats times packed weights. Each row is rotated, and rounded to 8 bits with a scale of its own."""

import functools
from typing import Any, NamedTuple

from numba import float32, int32

from .compiler import Bytes, Floats, compile_task, inlined, scratch
from .layout import CHUNK, PANEL, PLANE_BYTES, levels
from .rotation import rotate
from .target import INSTRUCTION_SETS
from .tiles import BLOCK_CHUNKS, add_products, short_steps, zero_level
from .vectors import (
    add_partners,
    exponential,
    inverse_rms,
    largest,
    load,
    maximum,
    nearest,
    store,
    total,
    zeros,
)

HALF = PANEL // 2
ROWS_A_TASK = 2
"""Their rounded chunks fill a cache line between them."""


class Product(NamedTuple):
    rows: Floats
    row_count: int
    out: Floats
    adds: bool
    residual: Floats
    rounded: Bytes
    """[tiles, chunks, tile rows, CHUNK]"""
    row_scales: Floats
    """[rows, 2]: the value of 1 in a rounded row, and that row's sum."""
    width: int
    channels: int
    weights: Bytes
    scales: Floats
    biases: Floats
    gains: Floats
    mixer: Floats
    norms: bool
    eps: float
    gates: bool
    """For SwiGLU: the first half of each panel holds the gates of its second half."""


@inlined
def _largest_short_sum(row: Any, width: int, steps: int) -> float:
    """The most that the positive, or the negative, inputs of one 16-bit sum add up to."""
    peaks = zeros(CHUNK)
    for i in range(0, width, CHUNK):
        for sign in (1.0, -1.0):
            sums = add_partners(maximum(load(row + i, CHUNK) * sign, 0.0), 1)
            if steps > 1:
                sums = add_partners(add_partners(add_partners(sums, 4), 8), 16)
            peaks = maximum(peaks, sums)
    return largest(peaks)


@functools.cache
def _rounding_task(tile_rows: int, steps: int, room: int) -> Any:
    def round_rows(jobs: Any, index: int) -> None:
        job = jobs[0]
        width = job.width
        spare, rotated = scratch(float32, width), scratch(float32, width)
        for row in range(index * ROWS_A_TASK, min(job.row_count, (index + 1) * ROWS_A_TASK)):
            source = job.rows + row * width
            rotate(source, job.gains, job.mixer, width, spare, rotated)
            peaks, sums = zeros(CHUNK) + 1e-20, zeros(CHUNK)
            for i in range(0, width, CHUNK):
                x = load(rotated + i, CHUNK)
                peaks = maximum(peaks, maximum(x, 0.0 - x))
            scale = largest(peaks) / 127
            if steps:
                scale = max(scale, _largest_short_sum(rotated, width, steps) / room)
            place = job.rounded + row // tile_rows * tile_rows * width + row % tile_rows * CHUNK
            for i in range(0, width, CHUNK):
                whole = nearest(load(rotated + i, CHUNK) * (1 / scale))
                store(place + i * tile_rows, whole)
                sums = sums + whole
            job.row_scales[2 * row] = scale * (inverse_rms(source, width, job.eps) if job.norms else 1)
            job.row_scales[2 * row + 1] = total(sums)

    return compile_task(round_rows, Product)


@inlined
def _finish_row(job: Any, sums: Any, row: int, panel: int, zero: float) -> None:
    scale, offset, first = job.row_scales[2 * row], job.row_scales[2 * row + 1] * zero, panel * PANEL
    scales, biases, place = job.scales + first, job.biases + first, row * job.channels + first
    low = (load(sums, HALF) - offset) * scale * load(scales, HALF) + load(biases, HALF)
    high = (load(sums + HALF, HALF) - offset) * scale * load(scales + HALF, HALF) + load(biases + HALF, HALF)
    if job.gates:
        store(job.out + place // 2, high * low / (1.0 + exponential(0.0 - maximum(low, -80.0))))
        return
    if job.adds:
        low, high = low + load(job.residual + place, HALF), high + load(job.residual + place + HALF, HALF)
    store(job.out + place, low)
    store(job.out + place + HALF, high)


@functools.cache
def _product_task(name: str, bits: int) -> Any:
    tile_rows, zero = INSTRUCTION_SETS[name].tile_rows[-1], zero_level(name, bits)

    def multiply_panel(jobs: Any, panel: int) -> None:
        job = jobs[0]
        chunks, sums = job.width // CHUNK, scratch(int32, tile_rows * PANEL)
        for first in range(0, job.row_count, tile_rows):
            rows = min(tile_rows, job.row_count - first)
            for i in range(rows * PANEL):
                sums[i] = 0
            for chunk in range(0, chunks, BLOCK_CHUNKS):
                weights = job.weights + (panel * chunks + chunk) * bits * PLANE_BYTES
                inputs = job.rounded + first * job.width + chunk * tile_rows * CHUNK
                add_products(name, bits, sums, weights, inputs, min(BLOCK_CHUNKS, chunks - chunk), rows)
            for row in range(rows):
                _finish_row(job, sums + row * PANEL, first + row, panel, zero)

    return compile_task(multiply_panel, Product)


def product_tasks(instruction_set: str, bits: int) -> tuple[Any, Any]:
    """The task that rounds ROWS_A_TASK rows, and the one that multiplies all rows by a panel."""
    steps = short_steps(instruction_set, bits)
    # Rounding can add a half to each of the two inputs of a step.
    room = 32767 // int(levels(max(bits, 6))[-1]) - steps if steps else 1
    rounding = _rounding_task(INSTRUCTION_SETS[instruction_set].tile_rows[-1], steps, room)
    return rounding, _product_task(instruction_set, bits)
