"""Holding a program to the figures of the request: each must be used, and for the setting that stands beside it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from ...core import JsonSchema, ToolCall
from ..checks.figures import free_figures, known_figures, stated_figures, words_beside
from ..turn import Turn


class RequestFigures:
    def __init__(self, turn: Turn) -> None:
        self._stated, self._free = stated_figures(turn.question), free_figures(turn.question)
        self._named = _named(turn)
        self._ever_used: set[str] = set()

    def names(self, name: str, value: object) -> bool:
        return type(value) in (int, float) and name in self._named.get(Decimal(str(value)), ())

    def unused(self, written: Iterable[object], may_be_no_setting: bool) -> str | None:
        """A figure may be no setting at all, but not if another program has found a use for it."""
        used = known_figures(map(str, written))
        unused = [text for text in self._free if used.isdisjoint(self._stated.get(text, used))]
        self._ever_used |= self._stated.keys() - unused
        if unused and not (may_be_no_setting and self._ever_used.isdisjoint(unused)):
            return f"It makes no use of {unused[0]}, which the request gives."
        return None

    def misplaced(self, calls: Sequence[ToolCall]) -> str | None:
        for figure, names in self._named.items():
            # "Warm up for 30 steps" is for a setting whose name only ends in that word.
            given = (pair for call in calls for pair in call.arguments.items())
            values = {value for name, value in given if name.endswith(tuple(names))}
            is_swept = len(values) > len(self._stated) + 1
            # "3 seeds" counts them.
            if len(values) != figure and (is_swept or figure not in known_figures(map(str, values))):
                return f"The request gives {figure} for {min(names, key=len)}."
        return None


def stem(word: str) -> str:
    return word.lower().removesuffix("s")


def _named(turn: Turn) -> dict[Decimal, set[str]]:
    """The figures that stand right beside a setting's own name, as in "12 steps", each with such settings."""
    starts = (spec for spec in turn.tools.list_tools() if spec.name.startswith("start_"))
    numeric = [
        name for spec in starts for name, each in spec.input_schema["properties"].items() if _is_number(each)
    ]
    named = defaultdict(set)
    for figure, *words in words_beside(turn.question):
        if names := {name for name in numeric if stem(name) in map(stem, words)}:
            named[figure[-1]] |= names
    return named


def _is_number(schema: JsonSchema) -> bool:
    return any(part.get("type") in ("integer", "number") for part in [schema, *schema.get("anyOf", ())])
