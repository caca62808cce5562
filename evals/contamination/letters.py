"""Text as an array of folded letters, in which any run is hashed in constant time.

Case, accents, punctuation and white space are gone, so a copy matches however it was wrapped or hyphenated.
"""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...retrieval.words import UNSPACED_CHARACTER

Hashes = NDArray[np.uint64]
Offsets = NDArray[np.intp]

_BASE = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2**64
_STEM_LETTERS = 5
_FILTER_BITS = 22


class Letters:
    def __init__(self, text: str) -> None:
        folded, stands_alone = _tables()
        codes = folded.take(np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32), mode="clip")
        self.offsets: Offsets = np.flatnonzero(codes != 0)
        """Where each letter stands in the text."""
        self.codes = codes[self.offsets]
        self.is_edge = np.ones(len(self.codes) + 1, bool)
        """Whether a word begins or ends before each letter, and after the last."""
        self.is_edge[1:-1] = np.diff(self.offsets) > 1
        if not text.isascii():
            alone = stands_alone.take(self.codes)
            self.is_edge[1:-1] |= alone[1:] | alone[:-1]
        edges = np.flatnonzero(self.is_edge)
        self.starts, self.ends = edges[:-1], edges[1:]
        """Of each word, counted in letters."""
        powers, self._inverses = _powers(len(self.codes).bit_length())
        self._sums = np.zeros(len(self.codes) + 1, np.uint64)
        np.cumsum(powers[: len(self.codes)] * self.codes, out=self._sums[1:])

    def __len__(self) -> int:
        return len(self.codes)

    def hashes(self, starts: Offsets, ends: Offsets) -> Hashes:
        """Polynomial hashes of runs of letters. A run that passes the end is cut there."""
        return (self._sums.take(ends, mode="clip") - self._sums.take(starts)) * self._inverses.take(starts)

    def ngrams(self, words: int) -> Hashes:
        ends = self.ends[words - 1 :]
        return self.hashes(self.starts[: len(ends)], ends)

    def stems(self) -> Hashes:
        """Each word's first letters, without a final s. Crude, but it takes nanoseconds."""
        ends = self.ends - ((self.codes[self.ends - 1] == ord("s")) & (self.ends - self.starts > 3))
        return self.hashes(self.starts, np.minimum(ends, self.starts + _STEM_LETTERS))

    def span(self, start: int, end: int) -> tuple[int, int]:
        """The characters of the text that a run of letters takes up."""
        return int(self.offsets[start]), int(self.offsets[end - 1]) + 1


class HashIndex:
    """Which of many hashes are among a fixed few, where a hash may have been given several times."""

    def __init__(self, hashes: Hashes) -> None:
        self._order = np.argsort(hashes)
        self._distinct, self._firsts, self._counts = np.unique(
            hashes[self._order], return_index=True, return_counts=True
        )
        # Nearly every query is turned away by this table, which is much quicker than a binary search.
        self._filter = np.zeros(1 << _FILTER_BITS, bool)
        self._filter[_slots(hashes)] = True

    def __len__(self) -> int:
        return len(self._order)

    def find(self, queries: Hashes) -> tuple[Offsets, Offsets]:
        """Each match, as a position among the queries and a position among the index's hashes."""
        hopeful = np.flatnonzero(self._filter.take(_slots(queries)))
        at = np.minimum(self._distinct.searchsorted(queries[hopeful]), len(self._distinct) - 1)
        counts = self._counts[at] * (self._distinct[at] == queries[hopeful])
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return np.repeat(hopeful, counts), self._order[np.repeat(self._firsts[at], counts) + within]


def _slots(hashes: Hashes) -> NDArray[np.int64]:
    return (hashes >> np.uint64(64 - _FILTER_BITS)).view(np.int64)


@cache
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    """The base to the powers 1, 2, ..., and to 0, -1, ..."""
    powers = np.cumprod(np.full(1 << bits, _BASE, np.uint64))
    return powers, np.cumprod(np.full(1 << bits, pow(_BASE, -1, 2**64), np.uint64)) * np.uint64(_BASE)


@cache
def _tables() -> tuple[NDArray[np.uint16], NDArray[np.bool_]]:
    """For each 16-bit code point: its folded letter or 0, and whether it is a word by itself."""
    characters = [chr(code) for code in range(1 << 16)]
    folded = [_folded(character) if character.isalnum() else 0 for character in characters]
    stands_alone = [UNSPACED_CHARACTER.match(character) is not None for character in characters]
    return np.array(folded, np.uint16), np.array(stands_alone)


def _folded(letter: str) -> int:
    lower = letter.casefold()[0]
    base = unicodedata.normalize("NFD", lower)[0]
    # In other scripts a mark makes another letter, as in й or が.
    return ord(base if base.isascii() or unicodedata.name(base, "").startswith("GREEK") else lower)
