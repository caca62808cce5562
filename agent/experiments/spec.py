"""From the calls that a program intends to the specs of its runs."""

import math
from collections.abc import Sequence
from typing import Any

from ...core import JsonSchema

Arguments = dict[str, Any]


def with_fitting_defaults(runs: Sequence[Arguments], schema: JsonSchema) -> list[Arguments]:
    """Each head needs an even share of the width, so whichever of the two was left open gives way, in every run."""
    width, heads = (schema["properties"][name]["default"] for name in ("width", "heads"))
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
