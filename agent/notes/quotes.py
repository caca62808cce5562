"""Passages as the model reads them, and the exact quotes that can be cut from them."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from ...core import Citation, Passage
from ...retrieval import sentence_spans
from ..checks.figures import in_digits

_WORD = re.compile(r"[^\W_]+(?:\.\d+)?")
_BLANK_LINES = re.compile(r"\n\s*\n")
_STEM_LETTERS = 5  # Cutting words short serves as a stemmer in any of the languages.
_QUOTE_SENTENCES, _QUOTE_WORDS = 4, 90
_GRAM = 4
_WORTH_A_QUOTE = 3  # shared words
_COST_OF_A_WORD = 0.06  # against 1 for a shared word, so that a quote is no longer than it need be


@dataclass(frozen=True)
class Quote:
    passage: Passage
    start: int
    end: int

    @staticmethod
    def whole(passage: Passage) -> "Quote":
        return Quote(passage, 0, len(passage.text.rstrip()))

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]

    def citation(self) -> Citation:
        passage = self.passage
        place = passage.model_dump(include=set(Citation.model_fields))
        first = min(passage.start_line + passage.text.count("\n", 0, self.start), passage.end_line)
        last = min(first + self.text.count("\n"), passage.end_line)
        return Citation(**place | {"start_line": first, "end_line": last, "quote": self.text})


def quotes(passages: Iterable[Passage], most_sentences: int = _QUOTE_SENTENCES) -> list[Quote]:
    """Every run of a few sentences that is short enough to show."""
    found = []
    for passage in passages:
        spans = _spans(passage)
        for first, (start, _) in enumerate(spans):
            runs = [Quote(passage, start, end) for _, end in spans[first : first + most_sentences]]
            found += [runs[0], *(run for run in runs[1:] if len(run.text.split()) <= _QUOTE_WORDS)]
    return found


def nearest_quote(stems: frozenset[str], candidates: Sequence[Quote]) -> Quote:
    return max(
        candidates, key=lambda quote: sum((s in stems) - _COST_OF_A_WORD for s in stems_of(quote.text))
    )


def nearest_quotes(stems: frozenset[str], candidates: Sequence[Quote]) -> list[Quote]:
    """A second one too if it holds much that the first lacks, as where a sentence compares two things."""
    first = nearest_quote(stems, candidates)
    second = nearest_quote(rest := stems - stems_of(first.text), candidates)
    return [first, second] if len(rest & stems_of(second.text)) >= _WORTH_A_QUOTE else [first]


def most_alike(text: str, passages: Sequence[Passage]) -> Quote:
    """A whole passage, by the rarer character n-grams that it shares, since a formula has few words."""
    wanted = _grams(text)
    shared = [wanted & _grams(f"{title(each)} {each.text}") for each in passages]
    holders = Counter(gram for each in shared for gram in each)
    scores = [sum(1 / holders[gram] for gram in each) for each in shared]
    return Quote.whole(passages[scores.index(max(scores))])


def _grams(text: str) -> set[str]:
    packed = "".join(text.casefold().split())
    return {packed[start : start + _GRAM] for start in range(len(packed) - _GRAM + 1)}


@functools.lru_cache(maxsize=4096)
def stems_of(text: str) -> frozenset[str]:
    """Words of up to three letters are mostly grammar, unless they are figures or acronyms."""
    words = (word for word in _WORD.findall(in_digits(text)) if len(word) > 3 or not word.islower())
    return frozenset(word.casefold()[:_STEM_LETTERS] for word in words if not word.istitle() or len(word) > 3)


def present(passages: Sequence[Passage]) -> str:
    """Without blank lines or repeated titles, which cost tokens."""
    sections = ([f"# {name}", *(each.text.strip() for each in own)] for name, own in groupby(passages, title))
    return "\n\n".join(_BLANK_LINES.sub("\n", "\n".join(each)) for each in sections)


def title(passage: Passage) -> str:
    """The note's name and the nearest heading often name what the text only calls "it"."""
    return ": ".join(filter(None, [Path(passage.path).stem, (passage.heading or "").rpartition(" > ")[2]]))


def _spans(passage: Passage) -> list[tuple[int, int]]:
    """A heading is no part of a quote, unless it is all there is."""
    spans, heading = sentence_spans(passage.text), (passage.heading or "").rpartition(" > ")[2]
    return [(start, end) for start, end in spans if passage.text[start:end].strip("# ") != heading] or spans
