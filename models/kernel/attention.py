"""Causal attention over pages of 16-bit keys and values, for several sequences at once.

A query's sums run in one order, whatever is computed beside it.
"""

import functools
from typing import Any, NamedTuple

from numba import float32, uint16

from .compiler import Floats, Longs, PageTables, compile_task, inlined, scratch
from .lines import FACTOR, ROWS, SPAN, multiply_lines
from .vectors import exponential, inverse_rms, largest, load, maximum, store, total, zeros

PAGE = 32
"""Tokens. For each layer and kv head, keys are [head_width / 2, PAGE, 2] and then values [PAGE / 2, head_width, 2]."""
QUERIES = ROWS
"""In a tile. A kv head's queries are numbered by row, and within a row by head."""


class Attending(NamedTuple):
    qkv: Floats
    out: Floats
    layer: int
    rotates: bool
    cosines: Floats
    sines: Floats
    norms: bool
    query_gains: Floats
    key_gains: Floats
    eps: float
    heads: int
    kv_heads: int
    head_width: int
    rows: int
    positions: Longs
    pages: PageTables
    """For each row, its sequence's pages."""
    tiles: int
    tile_starts: Longs
    """The first query of each tile, and the end of the last. No tile spans two sequences."""


@inlined
def _head(job: Any, row: int, head: int) -> Any:
    return job.qkv + (row * (job.heads + 2 * job.kv_heads) + head) * job.head_width


@inlined
def _keys(job: Any, row: int, page: int, kv_head: int) -> Any:
    return job.pages[row][page] + (job.layer * job.kv_heads + kv_head) * 2 * PAGE * job.head_width


@inlined
def _norm_and_turn(job: Any, row: int, head: Any, gains: Any, out: Any) -> None:
    half = job.head_width // 2
    scale = inverse_rms(head, job.head_width, job.eps) if job.norms else 1.0
    for i in range(0, half, 16):
        first, second = load(head + i, 16), load(head + half + i, 16)
        if job.norms:
            first, second = first * scale * load(gains + i, 16), second * scale * load(gains + half + i, 16)
        if job.rotates:
            cos, sin = load(job.cosines + row * half + i, 16), load(job.sines + row * half + i, 16)
            first, second = first * cos - second * sin, second * cos + first * sin
        store(out + i, first)
        store(out + half + i, second)


@inlined
def _to_weights(scores: Any, seen: int, length: int, scale: float, out: Any) -> float:
    """The first `seen` scores give weights, and the rest zeros. It returns their sum."""
    for i in range(seen, length):
        scores[i] = -1e30
    peaks, sums = load(scores, PAGE), zeros(PAGE)
    for i in range(0, length, PAGE):
        peaks = maximum(peaks, load(scores + i, PAGE))
    peak = largest(peaks)
    for i in range(0, length, PAGE):
        weights = exponential((load(scores + i, PAGE) - peak) * scale)
        store(out + i, weights)
        sums = sums + weights
    return total(sums)


@inlined
def _score(job: Any, row: int, kv_head: int, queries: Any, pages: int, scores: Any) -> None:
    width = job.head_width
    for page in range(pages):
        keys = _keys(job, row, page, kv_head)
        upcoming = (
            _keys(job, row, page + 1, kv_head)
            if page + 1 < pages
            else _keys(job, row, 0, kv_head) + PAGE * width
        )
        for slot in range(0, PAGE, SPAN):
            out, lines = (scores + page * PAGE + slot, pages * PAGE), (keys + 2 * slot, 2 * PAGE)
            multiply_lines(QUERIES, False, out, (queries, width), lines, width // 2, upcoming + 2 * slot)


@inlined
def _mix(job: Any, row: int, kv_head: int, weights: Any, pages: int, seen: int, mixed: Any) -> None:
    width = job.head_width
    for i in range(0, QUERIES * width, SPAN):
        store(mixed + i, zeros(SPAN))
    for page in range(pages):
        values = _keys(job, row, page, kv_head) + PAGE * width
        upcoming = _keys(job, row, min(page + 1, pages - 1), kv_head) + PAGE * width
        factors, count = (weights + page * PAGE, pages * PAGE), (min(PAGE, seen - page * PAGE) + 1) // 2
        for i in range(0, width, SPAN):
            lines = values + 2 * i, 2 * width
            multiply_lines(QUERIES, True, (mixed + i, width), factors, lines, count, upcoming + 2 * i)


@functools.cache
def attention_tasks() -> tuple[Any, Any]:
    """One writes a kv head's new keys and values to the pages. The other attends for one tile of a kv head."""

    def remember(jobs: Any, kv_head: int) -> None:
        job = jobs[0]
        width = job.head_width
        key, value = scratch(uint16, width), scratch(uint16, width)
        for row in range(job.rows):
            page, slot = divmod(job.positions[row], PAGE)
            keys, exact = _keys(job, row, page, kv_head), _head(job, row, job.heads + job.kv_heads + kv_head)
            _norm_and_turn(job, row, _head(job, row, job.heads + kv_head), job.key_gains, key)
            for i in range(0, width, 32):
                store(value + i, load(exact + i, 32))
            values = keys + (PAGE + slot - slot % 2) * width
            for i in range(width):
                keys[(i // 2 * PAGE + slot) * 2 + i % 2] = key[i]
                # A pair is read whole, so its second half must be a number even before its token comes.
                values[2 * i + slot % 2] = values[2 * i + 1] = value[i]

    def attend(jobs: Any, index: int) -> None:
        job = jobs[0]
        width, group = job.head_width, job.heads // job.kv_heads
        kv_head, tile = divmod(index, job.tiles)
        first, last = job.tile_starts[tile], job.tile_starts[tile + 1] - 1
        seen = job.positions[last // group] + 1
        pages = (seen + PAGE - 1) // PAGE
        length = pages * PAGE
        heads, scores = scratch(FACTOR, QUERIES * width), scratch(float32, QUERIES * length)
        weights, totals = scratch(FACTOR, QUERIES * length), scratch(float32, QUERIES)
        mixed = scratch(float32, QUERIES * width)
        for q in range(QUERIES):  # Spare queries repeat the last.
            row, head = divmod(min(first + q, last), group)
            _norm_and_turn(
                job, row, _head(job, row, kv_head * group + head), job.query_gains, heads + q * width
            )
        _score(job, first // group, kv_head, heads, pages, scores)
        for q in range(QUERIES):
            visible = job.positions[min(first + q, last) // group] + 1
            totals[q] = _to_weights(scores + q * length, visible, length, width**-0.5, weights + q * length)
        _mix(job, first // group, kv_head, weights, pages, seen, mixed)
        for q in range(last + 1 - first):
            row, head = divmod(first + q, group)
            out = job.out + (row * job.heads + kv_head * group + head) * width
            for i in range(0, width, 32):
                store(out + i, load(mixed + q * width + i, 32) / totals[q])

    return compile_task(remember, Attending), compile_task(attend, Attending)
