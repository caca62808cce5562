"""The benchmark's items, and what in each of them tells it from other text."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import Stemmer

from ...retrieval.words import STOP_WORDS, UNSPACED_CHARACTER
from .stretch import ESCAPED_NEWLINE, FIELD_BREAK, FILE_BREAK, normalised

# Words that set a question without saying what it is about.
_FRAME_WORDS = """above answer answers apply below best choose correct correctly define describe described
describes determine each explain false find following given hello incorrect many much name no none not one option
options please question refer refers select statement statements thank thanks true yes"""
COMMON_WORDS = STOP_WORDS | frozenset(_FRAME_WORDS.split())
_UNITS = """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
DIGITS = {word: str(number) for number, word in enumerate(_UNITS.split(), 2)}
DIGITS |= {word: f"{number}0" for number, word in enumerate(_TENS.split(), 2)}
DIGITS |= {"twice": "2", "double": "2", "thrice": "3", "triple": "3", "quadruple": "4", "dozen": "12"}

_COMMON_WEIGHT = 0.15
_TEMPLATE_SHARE = 1 / 3
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W_]+")
# After a sentence, a label or a line, and between the fields of JSON or CSV.
_BREAK = re.compile(
    rf"[.?!:][\"'”’)\]*]*(?=\s)|[。？！\n\t|{ESCAPED_NEWLINE}{FIELD_BREAK}{FILE_BREAK}]|[,;](?=[^\s\d])|(?<=\D)[,;](?=\d)"
)


@dataclass(frozen=True)
class Item:
    text: str
    core: str
    """Without the instructions and labels that much of the benchmark shares."""
    terms: list[str]
    """The core's words, stemmed."""
    weights: dict[str, float]
    num_telling: int
    """How many of its distinct words are not common ones. An item with none is a stock phrase."""


class Items(list[Item]):
    """A word weighs less the more items hold it, so that a shared topic or template proves little."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._stemmer = Stemmer.Stemmer("english")
        self._common = frozenset(self.terms(" ".join(COMMON_WORDS)))
        texts = [normalised(text) for text in texts]
        cores = _without_template(texts)
        terms = {core: self.terms(core) for core in cores}
        self._holders = Counter(term for each in terms.values() for term in set(each))
        self._num_distinct = len(terms)
        for text, core in zip(texts, cores, strict=True):
            weights = {term: self._weight(term) for term in terms[core]}
            self.append(Item(text, core, terms[core], weights, len(weights.keys() - self._common)))

    def terms(self, text: str) -> list[str]:
        return self._stemmer.stemWords(words(text))

    def _weight(self, term: str) -> float:
        rarity = math.log((self._num_distinct + 1) / (self._holders[term] - 0.5))
        return rarity * _COMMON_WEIGHT if term in self._common else rarity


def words(text: str) -> list[str]:
    """In lower case, and with numbers in digits."""
    spaced = text if text.isascii() else UNSPACED_CHARACTER.sub(r" \g<0> ", text)
    return [DIGITS.get(word) or word.replace(",", "") for word in _WORD.findall(spaced.casefold())]


def segments(text: str) -> list[tuple[int, int]]:
    """The spans between the places at which an item could begin or end. They cover the text."""
    cuts = [0, *(match.end() for match in _BREAK.finditer(text)), len(text)]
    return [(start, end) for start, end in pairwise(cuts) if start < end]


def _without_template(texts: Sequence[str]) -> list[str]:
    parts = {text: [text[start:end] for start, end in segments(text)] for text in texts}
    holders = Counter(part for each in parts.values() for part in {part.strip() for part in each})
    least = max(2, _TEMPLATE_SHARE * len(parts))
    template = {part for part, count in holders.items() if count >= least and _WORD.search(part)}
    return ["".join(p for p in parts[text] if p.strip() not in template).strip() or text for text in texts]
