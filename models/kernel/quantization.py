"""Rounding a layer's weights, so that its outputs change as little as they can on typical inputs.

Channels are first scaled so that the busy ones get the finer rounding. Then each weight's error is made up for in the
weights that are still to be rounded, as in GPTQ.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba import float32, uint32

from .compiler import Floats, Longs, Words, compile_task, inlined, scratch
from .layout import BEST_SPACING, CHUNK, PANEL, levels
from .lines import SPAN, multiply_lines
from .rotation import random_signs, rotate_rows
from .threads import pool
from .vectors import load, store

# A short sample cannot tell how more inputs than this go together, so in a wider layer no error is made up for.
_WIDEST_FEEDBACK = 4096
# A short sample says little about rare inputs, so its statistics are blended with those of even noise.
_CHANNEL_DAMPING, _COVARIANCE_DAMPING = 0.3, 3.0


class _Rounding(NamedTuple):
    rows: Floats
    """Rotated weights."""
    width: int
    scales: Floats
    errors: Floats
    """Room for [panels, width, PANEL]."""
    feeds_back: bool
    feedback: Floats
    bits: int
    levels: Floats
    nearest: Longs
    """The code for each half step of the grid."""
    out: Words


class Quantizer:
    """For one layer. Its inputs must be multiplied by `gains`, and then rotated."""

    def __init__(self, bits: int, width: int, threads: int) -> None:
        self._bits, self._threads = bits, threads
        self.gains = random_signs(width)
        self._feedback: np.ndarray | None = None

    def calibrate(self, inputs: np.ndarray, weight_powers: np.ndarray) -> None:
        """From sample inputs, which are overwritten, and the mean square of each input channel's weights."""
        # The first token has huge activations in some layers. It matters, but counts for no more than all the rest.
        powers = np.einsum("ij,ij->i", inputs, inputs) + 1e-20
        inputs *= np.sqrt(1 / np.maximum(powers, len(powers) * np.median(powers)))[:, None]
        input_powers = np.einsum("ij,ij->j", inputs, inputs)
        self.gains = self.gains * (_damped(weight_powers) / _damped(input_powers)) ** np.float32(0.25)
        rotate_rows(inputs, self.gains, self._threads)
        if inputs.shape[1] <= _WIDEST_FEEDBACK:
            self._feedback = _feedback(inputs)

    def round(self, rows: np.ndarray, out: np.ndarray, scales: np.ndarray) -> None:
        """Whole panels of float32 weights, which are overwritten."""
        rotate_rows(rows, 1 / self.gains, self._threads)
        grid, width = levels(self._bits), rows.shape[1]
        scales[:] = np.maximum(rows.max(1), -rows.min(1)) / (grid[-1] / 2) + 1e-20
        if self._bits < 8:
            deviations = np.sqrt(np.einsum("ij,ij->i", rows, rows) / width) + 1e-20
            scales[:] = deviations * BEST_SPACING[self._bits]
        nearest = np.abs(np.arange(0.25, grid[-1], 0.5)[:, None] - grid).argmin(1)
        errors = np.empty_like(rows)
        job = _Rounding(
            rows=rows.ctypes.data,
            width=width,
            scales=scales.ctypes.data,
            errors=errors.ctypes.data,
            feeds_back=self._feedback is not None,
            feedback=0 if self._feedback is None else self._feedback.ctypes.data,
            bits=self._bits,
            levels=grid.ctypes.data,
            nearest=nearest.ctypes.data,
            out=out.ctypes.data,
        )
        out[:] = 0
        pool().run(job, self._threads, _task(), len(rows) // PANEL)


def _damped(powers: np.ndarray) -> np.ndarray:
    shares = powers / (powers.mean() + 1e-30)
    return shares + _CHANNEL_DAMPING * np.median(shares) + 1e-6


def _feedback(inputs: np.ndarray) -> np.ndarray:
    """[k, j]: how much of weight j's error weight k takes on, for j < k."""
    from scipy.linalg import cholesky

    covariance = inputs.T @ inputs
    typical = np.median(np.einsum("ij,ij->i", inputs, inputs)) * len(inputs) / len(covariance)
    covariance[np.diag_indices_from(covariance)] += _COVARIANCE_DAMPING * typical + 1e-20
    lower = cholesky(covariance[::-1, ::-1], lower=True, check_finite=False)
    return np.ascontiguousarray((lower / lower.diagonal()).T[::-1, ::-1])


@inlined
def _write_codes(planes: Any, codes: Any, k: int, bits: int) -> None:
    """Those of input k, for each channel of a panel."""
    step, byte, extra = k % CHUNK // 4, k % 4 * 8, bits - 4
    planes = planes + k // CHUNK * bits * PANEL
    if bits == 8:
        for channel in range(PANEL):
            planes[step * PANEL + channel] |= codes[channel] << byte
        return
    for channel in range(PANEL):
        planes[step // 2 * PANEL + channel] |= (codes[channel] & 15) << (byte + step % 2 * 4)
    for channel in range(PANEL if extra else 0):
        planes[(4 + step * extra // 8) * PANEL + channel] |= codes[channel] >> 4 << (byte + step * extra % 8)


@inlined
def _earlier_errors(job: Any, errors: Any, k: int, owed: Any) -> None:
    """What inputs k to k + 3 take on from the earlier ones."""
    count, factors = k if job.feeds_back else 0, job.feedback + k * job.width
    for i in range(0, PANEL, SPAN):
        lines = errors + i
        multiply_lines(
            4, False, (owed + i, PANEL), (factors, job.width), (lines, PANEL), count, lines + 8 * PANEL
        )


@functools.cache
def _task() -> Any:
    def round_panel(jobs: Any, panel: int) -> None:
        job = jobs[0]
        rows, scales = job.rows + panel * PANEL * job.width, job.scales + panel * PANEL
        errors, planes = (
            job.errors + panel * PANEL * job.width,
            job.out + panel * PANEL * job.width // CHUNK * job.bits,
        )
        top = job.levels[(1 << job.bits) - 1]
        owed, codes, zero = scratch(float32, 4 * PANEL), scratch(uint32, PANEL), top * float32(0.5)
        for k in range(job.width):
            if k % 4 == 0:
                _earlier_errors(job, errors, k, owed)
            error = errors + k * PANEL if job.feeds_back else errors
            for channel in range(PANEL):
                exact = rows[channel * job.width + k] / scales[channel] + zero
                halves = int((exact + owed[k % 4 * PANEL + channel]) * 2)
                codes[channel] = job.nearest[max(0, min(halves, int(2 * top) - 1))]
                error[channel] = exact - job.levels[codes[channel]]
            _write_codes(planes, codes, k, job.bits)
            for later in range(k % 4 + 1, 4 if job.feeds_back else 0):
                share = job.feedback[(k - k % 4 + later) * job.width + k]
                store(owed + later * PANEL, load(owed + later * PANEL, PANEL) + load(error, PANEL) * share)

    return compile_task(round_panel, _Rounding)
