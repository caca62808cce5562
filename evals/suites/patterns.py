"""Two made-up suites for sweeps: one that only examples can explain, and one that more samples can help with."""

from dataclasses import replace
from pathlib import Path
from random import Random

from ...retrieval.data_files import Row
from ..custom import CUSTOM, samples_of
from ..suite import Sample

_ITEMS = 24
_WORDS = """river candle garden window pepper monkey silver bridge rocket forest pencil island butter castle mirror
planet ticket violin harbor meadow""".split()  # noqa: SIM905
_RULES = {
    "last": lambda words: words[-1],
    "swapped": lambda words: f"{words[1]} {words[0]}",
    "hyphens": "-".join,
}


def _samples(items: list[dict[str, object]], scorer: str) -> list[Sample]:
    return samples_of((Row(Path(), number, number, item) for number, item in enumerate(items, 1)), [scorer])


def _patterns(_: object, seed: int) -> list[Sample]:
    random = Random(seed)
    drawn = [(name, random.sample(_WORDS, 3)) for name in _RULES for _ in range(_ITEMS // 2)]
    return _samples(
        [{"input": " ".join(w), "target": _RULES[name](w), "group": name} for name, w in drawn], "exact"
    )


def _sums(_: object, seed: int) -> list[Sample]:
    random = Random(seed)
    drawn = [[random.randint(12, 99) for _ in range(3)] for _ in range(_ITEMS)]
    asked = "What is {} * {} - {}? Reply with only the number."
    return _samples(
        [{"input": asked.format(a, b, c), "target": str(a * b - c)} for a, b, c in drawn], "numeric"
    )


_MADE_UP = replace(CUSTOM, needs_data=False, options=("seed",))
PATTERNS = replace(
    _MADE_UP,
    name="patterns",
    description="Hidden rules that only examples show. Use it with --shots",
    load=_patterns,
)
ARITHMETIC = replace(
    _MADE_UP,
    name="arithmetic",
    description="Mental arithmetic, with no tool. Use it with --samples",
    load=_sums,
)
