"""Copies with small edits."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from .alignment import Alignment
from .items import Item, words
from .verbatim import operators

_LEAST_SHARE = 0.8
# In fewer words than this, one changed word makes another question: "capital of Peru", "capital of Chile".
_LONG_WORDS = 25
_RUN_WORDS = 3
_TYPO_LIKENESS = 0.8


def near_share(item: Item, passage: Alignment) -> float:
    """The share of the item that the passage repeats, or 0 if it is no near copy."""
    is_long = len(item.terms) >= _LONG_WORDS
    share = _copied_share(item, passage.terms) if is_long else _kept_share(item, passage.stretch.text)
    return share if share >= _LEAST_SHARE else 0


def _copied_share(item: Item, terms: list[str]) -> float:
    """The share of the item's weight that stands in runs of three words which `terms` also has."""
    runs = set(_runs(terms))
    copied = {
        at + step for at, run in enumerate(_runs(item.terms)) if run in runs for step in range(_RUN_WORDS)
    }
    weights = [item.weights[term] for term in item.terms]
    return sum(weights[at] for at in copied) / sum(weights)


def _runs(terms: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(terms[step:] for step in range(_RUN_WORDS)), strict=False)


def _kept_share(item: Item, text: str) -> float:
    """Words may be misspelled, and some dropped or some added, but none may give way to another."""
    signs, other_signs = operators(item.core), operators(text)
    if signs - other_signs and other_signs - signs:
        return 0
    own, others, weights = words(item.core), words(text), [item.weights[term] for term in item.terms]
    dropped, num_added = [], 0
    for kind, a, b, c, d in SequenceMatcher(None, own, others, autojunk=False).get_opcodes():
        if kind != "equal" and not _is_typo("".join(own[a:b]), "".join(others[c:d])):
            dropped += weights[a:b]
            num_added += d - c
    # Without its first word, "State Ohm's law for a circuit" is a heading.
    if dropped and (num_added or own[0] not in others):
        return 0
    return 1 - max(sum(dropped) / sum(weights), (len(dropped) + num_added) / len(own))


def _is_typo(old: str, new: str) -> bool:
    """Numbers have no typos, and a word that begins otherwise is another word: "abiotic", "inelastic"."""
    if not (old.isalpha() and new.isalpha() and old[0] == new[0] and min(len(old), len(new)) > 3):
        return old == new
    return sorted(old) == sorted(new) or SequenceMatcher(None, old, new).ratio() > _TYPO_LIKENESS
