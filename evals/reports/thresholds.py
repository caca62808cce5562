"""`--fail-under`: the least that a metric may be."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...core import SurefootError
from ..metrics import EvalResult


class Threshold(NamedTuple):
    metric: str
    """Empty for the suite's main metric."""
    least: float


def parse_threshold(text: str) -> Threshold:
    metric, _, number = (part.strip() for part in text.rpartition("="))
    try:
        least = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        least = math.nan
    if not math.isfinite(least):
        raise SurefootError(
            f"--fail-under takes a number or METRIC=NUMBER, such as exact=0.8, and not {text!r}."
        )
    return Threshold(metric, least)


def shortfalls(result: EvalResult, thresholds: Sequence[Threshold]) -> list[str]:
    """A metric that the run lacks is a shortfall too, so that a misspelt name cannot pass."""
    found = []
    for metric, least in thresholds:
        name = metric or result.main
        if name not in result.metrics:
            found.append(f"There is no metric {metric!r}. The metrics are: {', '.join(result.metrics)}.")
        elif (value := result.metrics[name].value) < least:
            found.append(f"{name} is {value:.4g}, under {least:g}.")
    return found
