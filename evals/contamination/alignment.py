"""Which sentences of a candidate correspond to an item."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from .items import Item, Items, segments
from .stretch import ESCAPED_NEWLINE, FIELD_BREAK, FILE_BREAK, Stretch

# Lengths are in times the item's words, and a few spare words keep that fair to short items.
_LONGEST = 1.8
_SPARE_WORDS = 4
_LENGTH_COST = 0.15
_EDGE_BONUS = 0.02
_QUESTION_BONUS = 0.08  # A closing question often shares no rare word with its paraphrase.
_LINE_OR_FIELD_END = re.compile(rf"[\n{ESCAPED_NEWLINE}{FIELD_BREAK}{FILE_BREAK}]")
_RUN_ON_WORDS = 60
_FEW_WORDS = re.compile(r"\s*(?:\S{1,20}\s*){1,3}")
_CONTENT = re.compile(r"[\w$€£(\"“].*[^\s,;}\]]", re.DOTALL)


@dataclass(frozen=True)
class Alignment:
    stretch: Stretch
    terms: list[str]
    fit: float
    """The share of the item's weight that the stretch has words for, less a cost for its length."""


class _Part(NamedTuple):
    start: int
    end: int
    terms: list[str]


def align(items: Items, item: Item, candidate: Stretch) -> Iterator[Alignment]:
    """The run of sentences, lines or fields that has most of the item's words in the least room.

    The best run beside that one follows, since similar questions often stand next to each other.
    """
    text = candidate.text
    parts = list(_parts(items, item, text))
    runs = [run for run in _runs_of_parts(item, text, parts) if run[0] > 0]
    for _ in range(2):
        if not runs:
            return
        fit, first, last = max(runs)
        if content := _CONTENT.search(text, parts[first].start, parts[last].end):
            terms = [term for part in parts[first : last + 1] for term in part.terms]
            yield Alignment(candidate.cut(*content.span()), terms, fit)
        runs = [run for run in runs if run[2] < first or run[1] > last]


def _runs_of_parts(item: Item, text: str, parts: list[_Part]) -> Iterator[tuple[float, int, int]]:
    """Each run's fit, with its first and last part."""
    gaps = [text[before.end - 1 : after.start + 1] for before, after in pairwise(parts)]
    is_edge = [False, *(_LINE_OR_FIELD_END.search(gap) is not None for gap in gaps), False]
    # Only an item of several lines, such as a question with its choices, may lie in several fields.
    walls = FILE_BREAK if "\n" in item.core else FILE_BREAK + FIELD_BREAK
    is_wall = [False, *(any(wall in gap for wall in walls) for gap in gaps)]
    shared = [[term for term in part.terms if term in item.weights] for part in parts]
    asks = ["?" in text[part.start : part.end] for part in parts]
    counts, total = Counter(item.terms), sum(item.weights[term] for term in item.terms)
    for first in (at for at in range(len(parts)) if shared[at]):
        left, weight, num_words = dict(counts), 0.0, 0
        for last in range(first, len(parts)):
            num_words += len(parts[last].terms)
            length = num_words / (len(item.terms) + _SPARE_WORDS)
            if last > first and (length > _LONGEST or is_wall[last]):
                break
            for term in shared[last]:
                left[term] -= 1
                weight += item.weights[term] * (left[term] >= 0)
            edges = is_edge[first] + is_edge[last + 1]
            bonus = _EDGE_BONUS * edges + _QUESTION_BONUS * (asks[last] and item.core.endswith("?"))
            yield weight / total - _LENGTH_COST * length + bonus, first, last


def _parts(items: Items, item: Item, text: str) -> Iterator[_Part]:
    """Text that runs on without punctuation may be cut every few words."""
    for start, end in segments(text):
        terms = items.terms(text[start:end])
        if len(terms) > max(_RUN_ON_WORDS, 1.5 * len(item.terms)):
            yield from (
                _Part(*few.span(), items.terms(few[0])) for few in _FEW_WORDS.finditer(text, start, end)
            )
        elif terms:
            yield _Part(start, end, terms)
