"""Whether a passage asks the same thing as an item, in other words.

Embeddings find the same topic, which is not enough, so a second check follows. A word problem is told from its
look-alikes by its numbers. Any other item must entail the passage and be entailed by it.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from scipy.special import expit, logit

from ...core import CallContext
from ...retrieval import Embedder
from .alignment import Alignment
from .items import Item, Items
from .stretch import Stretch

Check = Literal["numbers", "entailment"]

# Logistic regressions, from `benchmarks/contamination_corpus.py --fit`. They hold only for these two models.
WEIGHTS: dict[Check, dict[str, float]] = {
    "numbers": {
        "cosine": 23.9,
        "shared_numbers": 8.14,
        "other_numbers": -9.85,
        "length_gap": -2.92,
        "bias": -21.91,
    },
    "entailment": {
        "cosine": 7.39,
        "weaker_entailment": 0.28,
        "stronger_entailment": 0.34,
        "only_states": -3.15,
        "length_gap": -3.47,
        "bias": -5.93,
    },
}

# Numbers pin an item down if it has two, and this many words when each number counts as five more.
_PINNING_WORDS, _WORDS_A_NUMBER = 28, 5
_LEAST_FIT = 0.25  # of the best passage's
_EMBEDDED_WORDS, _FEWEST_EMBEDDED = 120, 3  # for each item
_LEAST_COSINE = 0.68
_ENTAILMENTS_TRIED = 2
_SUREST = 1e-3


@dataclass(frozen=True)
class Pair:
    """An item and a passage that may be its paraphrase."""

    index: int
    stretch: Stretch
    check: Check
    features: dict[str, float]

    @property
    def likeness(self) -> float:
        """From 0 to 1. Over a half, it counts as a paraphrase. Until the cosine is known, this is its bound."""
        features = {"cosine": 1, "bias": 1} | self.features
        return float(expit(sum(weight * features[name] for name, weight in WEIGHTS[self.check].items())))


class ParaphraseJudge:
    """Each of its two models is fetched and loaded when it is first needed."""

    def __init__(self, context: CallContext) -> None:
        self._context, self._embedder = context, Embedder()

    def find(self, items: Items, alignments: Mapping[int, Sequence[Alignment]]) -> dict[int, Pair]:
        """The likest passage of each item that has a paraphrase."""
        pairs = sorted(self.compare(items, alignments), key=lambda pair: pair.likeness)
        return {pair.index: pair for pair in pairs if pair.likeness > 0.5}

    def compare(self, items: Items, alignments: Mapping[int, Sequence[Alignment]]) -> Iterator[Pair]:
        for done, (index, aligned) in enumerate(alignments.items()):
            self._context.raise_if_cancelled()
            self._context.report("Looking for paraphrases", done, len(alignments))
            item = items[index]
            hopeful = [each for each in aligned if each.fit >= _LEAST_FIT * aligned[0].fit]
            pairs = [Pair(index, each.stretch, _check(item), _wording(item, each)) for each in hopeful]
            if _check(item) == "numbers":
                yield from self._with_cosines(item, [pair for pair in pairs if pair.likeness > 0.5])
            else:
                yield from self._with_entailments(item, self._with_cosines(item, pairs))

    def _with_cosines(self, item: Item, pairs: list[Pair]) -> list[Pair]:
        if not (pairs := pairs[: max(_FEWEST_EMBEDDED, _EMBEDDED_WORDS // len(item.terms))]):
            return []
        own, *others = self._embedder.embed_passages([item.core, *map(_text, pairs)], self._context)
        for pair, other in zip(pairs, others, strict=True):
            pair.features["cosine"] = float(own @ other)
        return sorted(pairs, key=lambda pair: -pair.features["cosine"])

    def _with_entailments(self, item: Item, pairs: list[Pair]) -> Iterator[Pair]:
        for pair in pairs[:_ENTAILMENTS_TRIED]:
            if pair.features["cosine"] >= _LEAST_COSINE:
                ways = self._entails(item.core, _text(pair)), self._entails(_text(pair), item.core)
                odds = sorted(float(logit(min(max(way, _SUREST), 1 - _SUREST))) for way in ways)
                pair.features["weaker_entailment"], pair.features["stronger_entailment"] = odds
                yield pair

    @cached_property
    def _entails(self) -> Callable[[str, str], float]:
        from ...models.entailment import Entailment

        return Entailment(self._context)


def _text(pair: Pair) -> str:
    return " ".join(pair.stretch.text.split())


def _check(item: Item) -> Check:
    count = len(_numbers(item.terms))
    is_pinned = count > 1 and len(item.terms) + _WORDS_A_NUMBER * count >= _PINNING_WORDS
    return "numbers" if is_pinned else "entailment"


def _wording(item: Item, alignment: Alignment) -> dict[str, float]:
    own, other, text = _numbers(item.terms), _numbers(alignment.terms), alignment.stretch.text
    return {
        "shared_numbers": len(own & other) / (len(own | other) + 1),
        "other_numbers": min(len(own - other), len(other - own)) / (len(own | other) + 1),
        # The sentence that a question was asked about has most of its words, but is no leak.
        "only_states": float(not item.core.endswith(".") and text.endswith(".") and "?" not in text),
        "length_gap": abs(math.log(len(alignment.terms) / len(item.terms))),
    }


def _numbers(terms: Sequence[str]) -> set[str]:
    return {term for term in terms if term[0].isdigit()}
