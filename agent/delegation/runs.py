"""From each setting's values to the runs that they make."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ...core import SurefootError
from .fields import SEED, Fields

Arguments = dict[str, Any]

MAX_RUNS = 64


class Unclear(SurefootError):
    """The request cannot be turned into jobs without guessing."""


@dataclass
class Values:
    """Each setting's values. None stands for the default."""

    of: dict[str, list[Any]] = field(default_factory=dict)
    places: dict[str, list[int]] = field(default_factory=dict)
    """Where the request gives them."""
    run_count: int = 0
    """How many runs the request speaks of, if it does."""

    def add(self, name: str, value: Any, place: int) -> None:
        self.of.setdefault(name, []).append(value)
        self.places.setdefault(name, []).append(place)

    @property
    def varied(self) -> list[str]:
        return [name for name, values in self.of.items() if len(set(values)) > 1]

    def runs(self, bases: Sequence[Arguments] = ({},)) -> list[Arguments]:
        """Each of `bases` with every combination, but "sgd at 0.1 against adamw at 0.002" is two runs."""
        paired = {name: self.of[name] for name in self._paired()}
        axes = [[dict(zip(paired, row, strict=True)) for row in zip(*paired.values(), strict=True)] or [{}]]
        for name in sorted(
            self.of.keys() - paired, key=lambda name: (name == SEED, list(self.of).index(name))
        ):
            axes.append([{name: value} for value in dict.fromkeys(self.of[name])])
        if math.prod(map(len, axes)) > MAX_RUNS:
            raise Unclear("That is too many runs for one request.")
        merged = (
            {name: value for part in parts for name, value in part.items()} for parts in product(bases, *axes)
        )
        runs = ({name: value for name, value in run.items() if value is not None} for run in merged)
        return list({repr(sorted(run.items())): run for run in runs}.values())

    def _paired(self) -> list[str]:
        """The settings whose values the request gives run by run, and not setting by setting."""
        names = [name for name in self.varied if len(self.places.get(name, ())) == len(self.of[name])]
        if len({len(self.of[name]) for name in names}) != 1:
            return []
        firsts, seconds = ([self.places[name][row] for name in names] for row in (0, 1))
        return names if max(firsts) < min(seconds) else []


def with_fitting_defaults(runs: Sequence[Arguments], fields: Fields) -> list[Arguments]:
    """Each head needs an even share of the width, so whichever of the two was left open gives way, in every run."""
    width, heads = fields["width"].default, fields["heads"].default
    shapes = [(run.get("width", width), run.get("heads", heads)) for run in runs]
    change = {}
    if all(min(shape) > 0 for shape in shapes) and any(each % (2 * count) for each, count in shapes):
        if not any("width" in run for run in runs):
            unit = 2 * math.lcm(*(count for _, count in shapes))
            change = {"width": max(round(width / unit), 1) * unit}
        elif not any("heads" in run for run in runs):
            counts = [
                count for count in range(1, 2 * heads) if not any(each % (2 * count) for each, _ in shapes)
            ]
            change = {"heads": min(counts, key=lambda count: abs(count - heads), default=heads)}
    return [run | change for run in runs]
