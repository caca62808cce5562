"""Means with 95% intervals."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

_Z = 1.959964
_RESAMPLES = 2000


class Estimate(BaseModel, frozen=True):
    value: float
    low: float
    high: float
    n: int


def estimate(values: Sequence[float]) -> Estimate:
    """A Wilson interval for a share of successes, and a seeded bootstrap for any other mean."""
    n, mean = len(values), float(np.mean(values))
    if set(values) <= {0, 1}:
        centre = (mean + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
        half = _Z * math.sqrt(mean * (1 - mean) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
        low, high = 0 if mean == 0 else centre - half, 1 if mean == 1 else centre + half
        return Estimate(value=mean, low=low, high=high, n=n)
    random, data = np.random.default_rng(0), np.asarray(values)
    low, high = np.quantile([random.choice(data, n).mean() for _ in range(_RESAMPLES)], [0.025, 0.975])
    return Estimate(value=mean, low=low, high=high, n=n)
