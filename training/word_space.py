"""Trained word vectors: nearest words and analogies."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file

from ..core import SurefootError
from .data.words import words_of

HOLDS, VECTORS, WORDS_FILE = "word vectors", "vectors", "words.txt"


class WordSpace:
    def __init__(self, words: Sequence[str], vectors: np.ndarray) -> None:
        self.words, self.ids = list(words), {word: id for id, word in enumerate(words)}
        self._vectors = _unit(vectors - vectors.mean(0))  # What all words share tells none apart.

    @classmethod
    def read(cls, checkpoint: Path) -> Self | None:
        """None if it holds no word vectors."""
        if not (file := checkpoint / WORDS_FILE).is_file():
            return None
        return cls(file.read_text("utf-8").split("\n"), load_file(checkpoint / "model.safetensors")[VECTORS])

    def ask(self, text: str, count: int) -> list[tuple[str, float]]:
        """`text` is a word, or a sum such as "king - man + woman"."""
        signed = [
            (part.startswith("-"), word) for part in re.split(r"(?=[-+])", text) for word in words_of(part)
        ]
        if not signed:
            raise SurefootError('Give a word, or a sum of words such as "king - man + woman".')
        if unknown := [word for _, word in signed if word not in self.ids]:
            raise SurefootError(f"{unknown[0]!r} has no vector, since the text had it too seldom.")
        plus, minus = ([word for is_taken, word in signed if is_taken == side] for side in (False, True))
        return self.nearest(plus, minus, count)

    def nearest(self, plus: Sequence[str], minus: Sequence[str], count: int) -> list[tuple[str, float]]:
        """Other words, each with its cosine."""
        cosines = self._vectors @ _unit(self._of(plus).sum(0) - self._of(minus).sum(0))
        cosines[[self.ids[word] for word in (*plus, *minus)]] = -np.inf
        best = np.argpartition(-cosines, min(count, len(cosines) - 1))[:count]
        return [
            (self.words[id], float(cosines[id]))
            for id in best[np.argsort(-cosines[best])]
            if cosines[id] > -2
        ]

    def flattened(self, words: Sequence[str]) -> list[list[float]]:
        """Their first two principal components."""
        centred = self._of(words) - self._of(words).mean(0)
        return (np.linalg.svd(centred)[2][:2] @ centred.T).tolist()

    def _of(self, words: Sequence[str]) -> np.ndarray:
        return self._vectors[[self.ids[word] for word in words]]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
