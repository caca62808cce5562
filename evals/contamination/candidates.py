"""For each item, the few places in the corpus that share most of its rarer words.

Only these are aligned and embedded, so the cost of that depends on the benchmark and not on the corpus.
"""

import heapq
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .items import COMMON_WORDS, DIGITS, Items
from .letters import Hashes, HashIndex, Letters, Offsets
from .stretch import Stretch

_SMALLEST_WINDOW = 16
_LEAST_SHARE = 0.1
# A word that more items hold than this is left out, but every item keeps its rarest few.
_MOST_HOLDERS = 60
_RAREST_KEPT = 8
_USUAL_GAP = 100  # words between two uses of a word that says next to nothing
_SCORES_AT_ONCE = 4_000_000


class CandidateSearch:
    def __init__(self, items: Items, wanted: Sequence[int], per_item: int, sample: Sequence[Letters]) -> None:
        """The sample of the corpus tells which words are too usual there to point anywhere."""
        self._per_item, self._num_offered = per_item, 0
        self._best: dict[int, list[tuple[float, int, Stretch]]] = {index: [] for index in wanted}
        self._floors = np.full(len(items), _LEAST_SHARE, np.float32)
        cores = [Letters(items[index].core) for index in wanted]
        self._index, shares = _weighted_clues(cores, sample)
        # A window of twice an item's length, moved by half of that, holds any copy whole.
        windows = np.array(
            [max(_SMALLEST_WINDOW, 2 << (len(core.starts) - 1).bit_length()) for core in cores]
        )
        self._scales = [
            (int(size), np.array(wanted)[windows == size], shares[windows == size].T.tocsr())
            for size in np.unique(windows)
        ]

    def best(self, index: int) -> list[Stretch]:
        return [stretch for *_, stretch in self._best[index]]

    def scan(self, block: Stretch, letters: Letters) -> None:
        places, clues = _clues(letters)
        found, columns = self._index.find(clues)
        order = np.argsort(places[found], kind="stable")
        words, columns = places[found][order], columns[order]
        for size, indexes, shares in self._scales:
            step = size // 2
            windows = _windows(words // step, columns, len(letters.starts) // step + 1, len(self._index))
            at_once = max(1, _SCORES_AT_ONCE // len(indexes))
            for first in range(0, len(windows.indptr) - 1, at_once):
                scores = (windows[first : first + at_once] @ shares).tocoo()
                for index, row, score in self._leaders(indexes[scores.col], scores.row + first, scores.data):
                    if score > self._floors[index]:
                        self._offer(index, score, block, letters, row * step, step)

    def _leaders(
        self, indexes: Offsets, rows: Offsets, scores: NDArray[np.float32]
    ) -> list[tuple[int, int, float]]:
        """The windows that beat an item's earlier ones and their own neighbours: its best few of those."""
        order = np.flatnonzero(scores > self._floors[indexes])
        order = order[np.lexsort((rows[order], indexes[order]))]
        adjoins = (np.diff(indexes[order]) == 0) & (np.diff(rows[order]) == 1)
        rises = np.diff(scores[order]) > 0
        is_peak = np.ones(len(order), bool)
        is_peak[:-1] &= ~(adjoins & rises)
        is_peak[1:] &= ~(adjoins & ~rises)
        order = order[is_peak]
        order = order[np.lexsort((-scores[order], indexes[order]))]
        # Windows with one score may be one passage repeated, so they share a rank.
        is_new = (np.diff(scores[order], prepend=0) != 0) | (np.diff(indexes[order], prepend=-1) != 0)
        levels = np.cumsum(is_new)
        ranks = levels - levels[indexes[order].searchsorted(indexes[order])]
        ties = np.arange(len(order)) - levels.searchsorted(levels)
        order = order[np.maximum(ranks, ties) < self._per_item]
        return list(zip(indexes[order].tolist(), rows[order].tolist(), scores[order].tolist(), strict=True))

    def _offer(
        self, index: int, score: float, block: Stretch, letters: Letters, middle: int, step: int
    ) -> None:
        """The window reaches `step` words to each side of the word `middle`."""
        best, window = self._best[index], block.text[slice(*_span(letters, middle - step, middle + step))]
        # Corpora repeat themselves, and copies of one passage must not take every place.
        if any(window in kept.text for *_, kept in best):
            return
        # A margin, since a paraphrase may be longer than its item.
        start, end = _span(letters, middle - 2 * step, middle + 2 * step)
        self._num_offered += 1
        add = heapq.heappush if len(best) < self._per_item else heapq.heappushpop
        add(best, (score, -self._num_offered, block.cut(start, end + 1)))
        if len(best) == self._per_item:
            self._floors[index] = best[0][0]


def _span(letters: Letters, first_word: int, end_word: int) -> tuple[int, int]:
    return letters.span(
        letters.starts[max(0, first_word)], letters.ends[min(len(letters.ends), end_word) - 1]
    )


def _clues(letters: Letters) -> tuple[Offsets, Hashes]:
    """Each word's stem, and each two numbers that follow one another, with the words at which they stand.

    A paraphrase may change every word of a problem, but it keeps the numbers, mostly in their order.
    """
    stems, firsts = letters.stems(), letters.codes[letters.starts]
    spelled, digits = _number_words()
    words, which = spelled.find(stems)
    stems[words] = digits[which]
    is_number = (firsts >= ord("0")) & (firsts <= ord("9"))
    is_number[words] = True
    numbers = np.flatnonzero(is_number)
    pairs = stems[numbers[:-1]] * stems[numbers[1:]] + stems[numbers[:-1]] + stems[numbers[1:]]
    return np.concatenate([np.arange(len(stems)), numbers[1:]]), np.concatenate([stems, pairs])


@cache
def _number_words() -> tuple[HashIndex, Hashes]:
    spelled, firsts = np.unique(Letters(" ".join(DIGITS)).stems(), return_index=True)
    return HashIndex(spelled), Letters(" ".join(DIGITS.values())).stems()[firsts]


def _weighted_clues(cores: list[Letters], sample: Sequence[Letters]) -> tuple[HashIndex, csr_array]:
    """An index of clues, and [items, clues]: each clue's share of an item's weight."""
    common = Letters(" ".join(word for word in COMMON_WORDS if len(word) < 5)).stems()
    of_cores = [_clues(core)[1] for core in cores]
    clues = np.setdiff1d(np.concatenate(of_cores), common)
    index = HashIndex(clues)
    held = [np.unique(index.find(each)[1]) for each in of_cores]
    holders = np.bincount(np.concatenate(held), minlength=len(clues))
    uses = sum(np.bincount(index.find(_clues(each)[1])[1], minlength=len(clues)) for each in sample)
    gaps = sum(len(each.starts) for each in sample) / (uses + 1)
    rarity = np.log((len(cores) + 1) / (holders.clip(1) - 0.5)) * np.log(2 + gaps / _USUAL_GAP)
    kept, shares = [], []
    for own in held:
        own = own[np.argsort(-rarity[own], kind="stable")]
        kept.append(own[(holders[own] <= _MOST_HOLDERS) | (np.arange(len(own)) < _RAREST_KEPT)])
        shares.append(rarity[kept[-1]] / rarity[kept[-1]].sum())
    bounds = np.cumsum([0, *map(len, kept)])
    matrix = (np.concatenate(shares).astype(np.float32), np.concatenate(kept), bounds)
    return index, csr_array(matrix, shape=(len(cores), len(clues)))


def _windows(steps: Offsets, columns: Offsets, num_steps: int, num_columns: int) -> csr_array:
    """[windows, columns], with a 1 for each clue in a window. Window i is made of the steps i - 1 and i."""
    bounds = steps.searchsorted(np.arange(num_steps + 1))
    by_step = csr_array((np.ones(len(steps), np.float32), columns, bounds), shape=(num_steps, num_columns))
    # The product merges repeated clues without sorting them.
    windows = csr_array(_adjacent_steps(num_steps) @ by_step)
    windows.data[:] = 1
    return windows


def _adjacent_steps(count: int) -> csr_array:
    bounds = (2 * np.arange(count + 2) - 1).clip(0, 2 * count)
    return csr_array(
        (np.ones(2 * count, np.float32), np.arange(count).repeat(2), bounds), shape=(count + 1, count)
    )
