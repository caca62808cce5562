"""Turning rows by an orthogonal matrix: a Hadamard transform, and a Hartley one for the width's odd factor.

A few channels of a transformer's activations are far larger than the rest, and rounding would erase the rest. Turning
inputs and weights alike leaves their product unchanged, and spreads those outliers over all channels.
"""

import functools
import hashlib
from typing import Any, NamedTuple

import numpy as np
from numba import float32

from .compiler import Floats, compile_task, inlined, scratch
from .threads import pool
from .vectors import hadamard, load, multiply_add, store, zeros


def random_signs(width: int) -> np.ndarray:
    """They keep a regular row from being turned into a single spike."""
    return 1 - 2 * (np.frombuffer(hashlib.shake_128().digest(width), np.uint8) & 1).astype(np.float32)


@functools.cache
def mixer(width: int) -> np.ndarray:
    """The Hartley matrix, scaled to make the whole transform orthogonal."""
    blocks = np.arange(width // (width & -width))
    angles = np.outer(blocks, blocks) * (2 * np.pi / len(blocks))
    return ((np.cos(angles) + np.sin(angles)) / np.sqrt(width)).astype(np.float32)


@inlined
def rotate(row: Any, gains: Any, mixer: Any, width: int, spare: Any, out: Any) -> None:
    """`width` is a multiple of 64."""
    size, half = width & -width, 64
    for i in range(0, width, 64):
        store(spare + i, hadamard(load(row + i, 64) * load(gains + i, 64)))
    while half < size:
        for i in range(0, width, 32):
            if not i & half:
                low, high = load(spare + i, 32), load(spare + i + half, 32)
                store(spare + i, low + high)
                store(spare + i + half, low - high)
        half *= 2
    blocks = width // size
    for i in range(0, size, 64):
        for block in range(blocks):
            mixed = zeros(64)
            for source in range(blocks):
                mixed = multiply_add(
                    load(spare + source * size + i, 64), mixer[block * blocks + source], mixed
                )
            store(out + block * size + i, mixed)


class _Rotation(NamedTuple):
    rows: Floats
    gains: Floats
    mixer: Floats
    width: int


@functools.cache
def _task() -> Any:
    def rotate_row(jobs: Any, index: int) -> None:
        job = jobs[0]
        row = job.rows + index * job.width
        rotate(row, job.gains, job.mixer, job.width, scratch(float32, job.width), row)

    return compile_task(rotate_row, _Rotation)


def rotate_rows(rows: np.ndarray, gains: np.ndarray, threads: int) -> None:
    """In place, after scaling each channel by its gain. Both are contiguous float32."""
    count, width = rows.shape
    pool().run(
        _Rotation(rows.ctypes.data, gains.ctypes.data, mixer(width).ctypes.data, width),
        threads,
        _task(),
        count,
    )
