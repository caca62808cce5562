"""Exact copies, whatever their case, punctuation and wrapping. Also the 13-gram check, for comparison."""

import re
from dataclasses import dataclass

import numpy as np

from .items import Item, Items, segments
from .letters import Hashes, HashIndex, Letters, Offsets
from .stretch import FILE_BREAK, Stretch, normalised

BASELINE_WORDS = 13

_ANCHOR_LETTERS = (16, 4)  # An item takes the longest that it can fill.
_TRIES_PER_BLOCK = 200
_CONTEXT_CHARS = 200
_OPERATORS = {sign: sign for sign in "+-*/^=<>"} | {"−": "-", "–": "-", "×": "*", "÷": "/"}
_REST_OF_A_QUESTION = re.compile(r"(?:'s)? [a-z0-9][\w ,'-]{0,100}\?")
_CLOSING = re.compile(r"[.?!。？！)\"”%]*")


def is_checkable(item: Item) -> bool:
    """Finding "Which of the following is true?" or "42" in a corpus would mean nothing."""
    return item.num_telling > 0 and len(item.terms) > 1 and len(Letters(item.core)) >= min(_ANCHOR_LETTERS)


@dataclass(frozen=True)
class _Form:
    """An item as it is written, without its template, or garbled."""

    index: int
    text: str
    letters: Letters


class VerbatimSearch:
    def __init__(self, items: Items) -> None:
        self.found: dict[int, Stretch] = {}
        self._items = items
        forms = [
            _Form(index, text, Letters(text))
            for index, item in enumerate(items)
            if is_checkable(item)
            for text in dict.fromkeys([item.text, item.core, _garbled(item.core)])
        ]
        self._groups: list[_Anchors] = []
        for size in _ANCHOR_LETTERS:
            if fitting := [form for form in forms if len(form.letters) >= size]:
                self._groups.append(_Anchors(fitting, size))
            forms = [form for form in forms if len(form.letters) < size]

    def scan(self, block: Stretch, letters: Letters) -> None:
        for group in self._groups:
            for form, starts in group.matches(letters, list(self.found)):
                copies = (self._copy(form, block, letters, int(start)) for start in starts[:_TRIES_PER_BLOCK])
                if form.index not in self.found and (copy := next(filter(None, copies), None)):
                    self.found[form.index] = copy

    def _copy(self, form: _Form, block: Stretch, letters: Letters, first: int) -> Stretch | None:
        start, end = letters.span(first, first + len(form.letters))
        item, text = self._items[form.index], block.text
        is_short = len(item.terms) < BASELINE_WORDS
        if (
            FILE_BREAK in text[start:end]
            or (is_short and _REST_OF_A_QUESTION.match(text, end))
            or ((len(item.terms) < 5 or item.num_telling < 2) and not _stands_alone(item, text, start, end))
            or _differs_in_operators(form, text, letters.offsets[first:])
        ):
            return None
        closing = _CLOSING.match(text, end, end + 4)
        return block.cut(start, closing.end() if closing else end)


class _Anchors:
    """Each form is looked for by its run of `size` letters that the fewest others have, then compared whole."""

    def __init__(self, forms: list[_Form], size: int) -> None:
        self._forms, self._size = forms, size
        starts = [form.letters.starts[form.letters.starts + size <= len(form.letters)] for form in forms]
        runs = [form.letters.hashes(at, at + size) for form, at in zip(forms, starts, strict=True)]
        distinct, counts = np.unique(np.concatenate(runs), return_counts=True)
        rarest = [int(counts[distinct.searchsorted(each)].argmin()) for each in runs]
        self._index = HashIndex(np.array([each[at] for each, at in zip(runs, rarest, strict=True)]))
        self._leads = np.array([each[at] for each, at in zip(starts, rarest, strict=True)])
        self._lengths = np.array([len(form.letters) for form in forms])
        self._wholes = np.concatenate([form.letters.ngrams(len(form.letters.starts)) for form in forms])
        self._owners = np.array([form.index for form in forms])

    def matches(self, letters: Letters, done: list[int]) -> list[tuple[_Form, Offsets]]:
        """Each form that the letters hold from one edge of a word to another, and where."""
        words, forms = self._index.find(letters.hashes(letters.starts, letters.starts + self._size))
        starts = letters.starts[words] - self._leads[forms]
        ends = starts + self._lengths[forms]
        fits = (starts >= 0) & (ends <= len(letters)) & ~np.isin(self._owners, done)[forms]
        forms, starts, ends = forms[fits], starts[fits], ends[fits]
        same = (letters.hashes(starts, ends) == self._wholes[forms]) & letters.is_edge[starts]
        same &= letters.is_edge[ends]
        return [(self._forms[form], starts[same & (forms == form)]) for form in np.unique(forms[same])]


class NgramBaseline:
    """Flags an item that shares any 13 words in a row with the corpus."""

    def __init__(self, items: Items) -> None:
        grams: list[Hashes] = [Letters(item.text).ngrams(BASELINE_WORDS) for item in items]
        self._owners = np.repeat(np.arange(len(items)), [len(each) for each in grams])
        distinct, self._gram_numbers = np.unique(np.concatenate(grams), return_inverse=True)
        self._index, self._seen = HashIndex(distinct), np.zeros(len(distinct), bool)

    def scan(self, letters: Letters) -> None:
        self._seen[self._index.find(letters.ngrams(BASELINE_WORDS))[1]] = True

    def flagged(self) -> set[int]:
        return set(self._owners[self._seen[self._gram_numbers]].tolist())


def _garbled(text: str) -> str:
    """As it stands in a corpus whose UTF-8 was once taken for Windows-1252: "cafÃ©"."""
    return normalised(text.encode(errors="replace").decode("cp1252", "replace"))


def _stands_alone(item: Item, text: str, start: int, end: int) -> bool:
    """Whether the span is whole sentences, lines or fields. A few words inside a sentence may be chance."""
    low = max(0, start - _CONTEXT_CHARS)
    spans = [(low + a, low + b) for a, b in segments(text[low : end + _CONTEXT_CHARS])]
    before = text[max(a for a, _ in spans if a <= start) : start]
    after = text[end : min(b for _, b in spans if b >= end)]
    if len(item.terms) > 2 and item.text[-1].isalnum() and after[1:2].isupper():
        after = ""  # The item has no closing mark, and the next sentence begins.
    return not any(character.isalpha() for character in before + after)


def _differs_in_operators(form: _Form, text: str, offsets: Offsets) -> bool:
    """Punctuation may be lost, but "3 + 4" is not "3 - 4"."""
    own = form.letters.offsets
    for letter in form.letters.starts[1:]:
        wanted = operators(form.text[own[letter - 1] + 1 : own[letter]])
        gap = text[offsets[letter - 1] + 1 : offsets[letter]]
        if wanted and "\n" not in gap and (found := operators(gap)) and not wanted <= found:
            return True
    return False


def operators(text: str) -> set[str]:
    return {_OPERATORS[character] for character in text if character in _OPERATORS}
