"""Estimates with 95% intervals, for one run and for the difference between two."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

_Z = 1.959964
_RESAMPLES = 2000


class Estimate(BaseModel, frozen=True):
    value: float
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class Pooled:
    """A metric of counts summed over samples, such as corpus BLEU, or right steps over attempted steps.

    Its interval resamples whole rows, so counts within one sample may be correlated: a cluster bootstrap.
    """

    rows: Sequence[Sequence[float]]
    """The counts of each record, in the order of the records. Zeros for one that does not count."""
    of_sums: Callable[[NDArray[np.float64]], float]

    def estimate(self) -> Estimate:
        rows = np.asarray(self.rows, float)
        rows = rows[rows.any(axis=1)] if rows.any() else rows
        return _bootstrap(len(rows), lambda weights: self.of_sums(weights @ rows))

    def minus(self, other: "Pooled") -> Estimate:
        """Both are resampled alike, so the rows must be of the same samples."""
        mine, theirs = np.asarray(self.rows, float), np.asarray(other.rows, float)
        return _bootstrap(
            len(mine), lambda weights: self.of_sums(weights @ mine) - other.of_sums(weights @ theirs)
        )


def estimate(values: Sequence[float]) -> Estimate:
    """A Wilson interval for a share of successes, and a seeded bootstrap for any other mean."""
    data = np.asarray(values, float)
    n, mean = len(data), float(data.mean())
    if not _is_binary(data):
        return _bootstrap(n, lambda weights: float(weights @ data / n))
    centre = (mean + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * math.sqrt(mean * (1 - mean) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return Estimate(
        value=mean, low=0 if mean == 0 else centre - half, high=1 if mean == 1 else centre + half, n=n
    )


def paired_difference(before: Sequence[float], after: Sequence[float]) -> Estimate:
    """The mean of `after - before` over the same samples.

    Successes get Agresti and Min's interval. A bootstrap would give no width at all to runs that never disagree.
    """
    first, second = np.asarray(before, float), np.asarray(after, float)
    n, change = len(first), second - first
    if not (_is_binary(first) and _is_binary(second)):
        return _bootstrap(n, lambda weights: float(weights @ change / n))
    gained, lost, total = (change > 0).sum() + 0.5, (change < 0).sum() + 0.5, n + 2
    centre, half = (
        (gained - lost) / total,
        _Z * math.sqrt(gained + lost - (gained - lost) ** 2 / total) / total,
    )
    return Estimate(value=change.mean(), low=max(centre - half, -1), high=min(centre + half, 1), n=n)


def _is_binary(data: NDArray[np.float64]) -> bool:
    return bool(np.isin(data, (0, 1)).all())


def _bootstrap(n: int, statistic: Callable[[NDArray[np.float64]], float]) -> Estimate:
    """`statistic` is told how often each of the n samples was drawn. Draws on which it is undefined are left out."""
    with np.errstate(all="ignore"):
        value, draws = statistic(np.ones(n)), np.array([statistic(weights) for weights in _resamples(n)])
    defined = draws[np.isfinite(draws)]
    low, high = np.quantile(defined, [0.025, 0.975]) if len(defined) else (value, value)
    return Estimate(value=value, low=low, high=high, n=n)


def _resamples(n: int) -> Iterator[NDArray[np.float64]]:
    random = np.random.default_rng(0)
    for _ in range(_RESAMPLES):
        yield np.bincount(random.integers(n, size=n), minlength=n).astype(float)
