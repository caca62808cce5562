"""A text as whole words, for word vectors."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from ...retrieval.words import WORD

CHUNK_WORDS = 256
"""How many make one sequence of a batch."""

_MUCH_TEXT_WORDS = 100_000


def words_of(text: str) -> list[str]:
    return [word for word in WORD.findall(unicodedata.normalize("NFC", text).lower()) if not word.isdigit()]


def vocabulary_of(texts: Iterable[str], most: int | None) -> dict[str, int]:
    """Each word's count, the commonest first. One seen only a few times would get a vector that means nothing."""
    counts = Counter(word for text in texts for word in words_of(text))
    fewest = 5 if counts.total() > _MUCH_TEXT_WORDS else 2
    return {word: count for word, count in counts.most_common(most or 100_000) if count >= fewest}


def word_stream(texts: Iterable[str], vocabulary: Sequence[str]) -> np.ndarray:
    ids = {word: id for id, word in enumerate(vocabulary)}
    return np.fromiter((ids[word] for text in texts for word in words_of(text) if word in ids), np.int32)
