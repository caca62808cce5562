"""word2vec with negative sampling, in Numba. An update touches so few rows that autograd would dwarf it."""

import math

import numba
import numpy as np

_NEGATIVES = 5
_compiled = numba.njit(cache=True, fastmath=True, error_model="numpy", nogil=True)


@_compiled
def _contrast(
    vector: np.ndarray, outputs: np.ndarray, words: np.ndarray, rate: float, change: np.ndarray
) -> float:
    """Tell the first of `words` from the rest, given `vector`. Its own update is left in `change`. Returns the loss."""
    change[:] = 0
    chance = 1.0
    for place in range(len(words)):
        if place and words[place] == words[0]:
            continue
        output, score = outputs[words[place]], np.float32(0)
        for i in range(len(vector)):
            score += vector[i] * output[i]
        said = np.float32(1) / (np.float32(1) + np.exp(-min(max(score, np.float32(-12)), np.float32(12))))
        chance *= 1 - said if place else said
        step = np.float32(rate * ((place == 0) - said))
        for i in range(len(vector)):
            change[i] += step * output[i]
            output[i] += step * vector[i]
    return -math.log(chance)


@_compiled
def _add(vector: np.ndarray, other: np.ndarray, share: float) -> None:
    for i in range(len(vector)):
        vector[i] += np.float32(share) * other[i]


@_compiled
def learn(
    inputs: np.ndarray,
    outputs: np.ndarray,
    words: np.ndarray,
    reaches: np.ndarray,
    negatives: np.ndarray,
    is_cbow: bool,
    rate: float,
) -> tuple[float, int]:
    """One pass over `words`, each with its window's reach and its row of `negatives`. Returns the loss and its terms.

    A window shares its negatives, which then stay in the processor's cache (Ji et al., arXiv 1604.04661).
    """
    mean, change = np.empty(inputs.shape[1], np.float32), np.empty(inputs.shape[1], np.float32)
    targets, loss, terms = np.empty(_NEGATIVES + 1, np.int32), 0.0, 0
    for centre in range(len(words) if len(words) > 1 else 0):
        first, last = max(centre - reaches[centre], 0), min(centre + reaches[centre] + 1, len(words))
        targets[0], targets[1:] = words[centre], negatives[centre]
        if is_cbow:
            mean[:] = 0
            for place in range(first, last):
                _add(mean, inputs[words[place]], (place != centre) / (last - first - 1))
            loss, terms = loss + _contrast(mean, outputs, targets, rate, change), terms + 1
        for place in range(first, last):
            if place != centre:
                if not is_cbow:
                    loss, terms = (
                        loss + _contrast(inputs[words[place]], outputs, targets, rate, change),
                        terms + 1,
                    )
                _add(inputs[words[place]], change, 1.0)
    return loss, terms


def drawn(random: np.random.Generator, table: np.ndarray, count: int) -> np.ndarray:
    """Negatives for `count` words, from a table in which each word stands as often as it should be drawn."""
    return table[random.integers(len(table), size=(count, _NEGATIVES))]
