"""Recognising a text wherever it was copied to, however it was escaped, wrapped or cut."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from ...evals.contamination.letters import Hashes, Letters, Offsets
from ...evals.contamination.stretch import normalised
from ...retrieval import sentence_spans
from ...retrieval.words import STOP_WORDS

# About eight words. Fewer turn up by chance, unless they are a whole sentence.
_RUN_LETTERS = 40
_SENTENCE_WORDS, _SENTENCE_BYTES, _OPENING_LETTERS = 4, 22, 8
_BLOCK_CHARS, _OVERLAP_CHARS = 250_000, 1000
_IMPORT = re.compile(r"^[ \t]*(?:from \S+ )?import .*", re.MULTILINE)  # Unrelated programs share these.
_HEADING_OR_CODE = re.compile(r"#|.*[=_{]")
_WORD = re.compile(r"[^\W_]{4,}")


class Fingerprints:
    def __init__(self, texts: Iterable[str]) -> None:
        hashes, openings = [np.empty(0, np.uint64)], [np.empty(0, np.uint64)]
        self._words: set[str] = set()
        for block in (block for text in texts for block in _blocks(_IMPORT.sub("", text))):
            letters = Letters(block)
            starts, ends = _short_sentences(block, letters)
            hashes += [_runs(letters), letters.hashes(starts, ends)]
            openings.append(letters.hashes(starts, starts + _OPENING_LETTERS))
            self._words |= _words(block)
        self._hashes, self._openings = np.unique(np.concatenate(hashes)), np.unique(np.concatenate(openings))

    def __bool__(self) -> bool:
        return bool(self._words)

    def are_in(self, text: str) -> bool:
        return any(len(self._found(Letters(block))) for block in _blocks(text))

    def share_a_word(self, text: str) -> bool:
        return not self._words.isdisjoint(_words(normalised(text)))

    def share_of(self, text: str) -> float:
        """How much of `text` was copied from these texts."""
        runs = [_is_among(_runs(Letters(block)), self._hashes) for block in _blocks(text)]
        count = sum(map(len, runs))
        return sum(int(each.sum()) for each in runs) / count if count else float(self.are_in(text))

    def drop_shared(self, texts: Iterable[str]) -> list[bool]:
        """Stops looking for all that these other texts hold too, and says of each whether it held any."""
        found: list[Hashes] = []
        for text in texts:
            of_blocks = [self._found(Letters(block)) for block in _blocks(text)]
            found.append(np.concatenate([self._hashes[:0], *of_blocks]))
        self._hashes = np.setdiff1d(self._hashes, np.concatenate([self._hashes[:0], *found]))
        return [len(each) > 0 for each in found]

    def _found(self, letters: Letters) -> Hashes:
        starts = letters.starts
        starts = starts[_is_among(letters.hashes(starts, starts + _OPENING_LETTERS), self._openings)]
        sentences = (letters.hashes(starts, starts + size) for size in range(_OPENING_LETTERS, _RUN_LETTERS))
        hashes = np.concatenate([_runs(letters), *sentences])
        return hashes[_is_among(hashes, self._hashes)]


def _blocks(text: str) -> Iterator[str]:
    for start in range(0, len(text), _BLOCK_CHARS):
        if any(map(str.isalnum, block := normalised(text[start : start + _BLOCK_CHARS + _OVERLAP_CHARS]))):
            yield block


def _runs(letters: Letters) -> Hashes:
    starts = letters.starts[letters.starts + _RUN_LETTERS <= len(letters)]
    return letters.hashes(starts, starts + _RUN_LETTERS)


def _short_sentences(text: str, letters: Letters) -> tuple[Offsets, Offsets]:
    spans = [
        (start, end)
        for start, end in sentence_spans(text)
        if len(text[start:end].encode(errors="replace")) >= _SENTENCE_BYTES
        and not _HEADING_OR_CODE.match(text, start, end)
    ]
    starts, ends = letters.offsets.searchsorted(np.array(spans, np.intp).reshape(-1, 2)).T
    words = letters.starts.searchsorted(ends) - letters.starts.searchsorted(starts)
    fits = (words >= _SENTENCE_WORDS) & (ends - starts >= _OPENING_LETTERS) & (ends - starts < _RUN_LETTERS)
    return starts[fits], ends[fits]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold())) - STOP_WORDS


def _is_among(hashes: Hashes, ordered: Hashes) -> np.ndarray:
    """Unlike `np.isin`, it does not sort the larger side again at each call."""
    if not len(ordered):
        return np.zeros(len(hashes), bool)
    return ordered.take(ordered.searchsorted(hashes), mode="clip") == hashes
