"""What is measured in each layer, and what a large difference between two runs means."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...jobs.job import figure

Signals = Mapping[str, Sequence[float]]


class Measure(NamedTuple):
    title: str
    unit: str
    if_less: str
    if_more: str


MEASURES = {
    "slope": Measure(
        "Gradient that passes the activation",
        "share",
        "so less of the error gets back to the weights before it",
        "so more of the error gets back to the weights before it",
    ),
    "spread": Measure(
        "Spread of the hidden units",
        "deviation over tokens",
        "so its units tell tokens apart less",
        "so its units swing more widely",
    ),
    "output": Measure(
        "Size of the activations",
        "root mean square",
        "so its layers add less to the signal",
        "which can drown the tokens' own embeddings",
    ),
    "gradient": Measure(
        "Size of the gradients",
        "norm",
        "so its layers get a fainter signal",
        "so its steps are rougher, or clipped more",
    ),
}
_TELLING_RATIO, _MOST_TOLD = 1.8, 3


def differences(winner: Signals, loser: Signals) -> list[str]:
    """Those at the first step come first, since they are causes, and later ones may be effects."""
    told: dict[str, str] = {}
    for name, sentence in _differences(winner, loser):
        told.setdefault(name, sentence)
    return list(told.values())[:_MOST_TOLD]


def _differences(winner: Signals, loser: Signals) -> Iterator[tuple[str, str]]:
    for end, when in enumerate(("at the first step", "at the end")):
        for name in (name for name in MEASURES if name in winner and name in loser):
            ours, theirs, measure = winner[name][end], loser[name][end], MEASURES[name]
            if max(ours, theirs) > _TELLING_RATIO * min(ours, theirs):
                meaning = measure.if_less if theirs < ours else measure.if_more
                yield name, f"{measure.title} {when}: {figure(theirs)} against {figure(ours)}, {meaning}."
