"""Classifiers of short messages, fitted to examples when first needed. They cost one embedding a message."""

import hashlib
import json
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Generic, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from ..core.storage import write_atomically
from ..retrieval import Embedder
from .figures import free_figures

Label = TypeVar("Label", bound=str)

_FIGURE_WEIGHT = 0.25  # of a feature that counts figures, beside an embedding of length 1
_PAIR_SLOTS = 2048
_INVERSE_PENALTY = 20
_REMEMBERED_MESSAGES = 2000


class Features:
    """A message's embedding, and how many figures it holds. Classifiers that share this embed it only once."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self._known: dict[str, np.ndarray] = {}

    def of(self, messages: Sequence[str]) -> np.ndarray:
        known = self._known if len(self._known) < _REMEMBERED_MESSAGES else {}
        if new := [message for message in dict.fromkeys(messages) if message not in known]:
            counts = np.array([len(free_figures(message)) for message in new])[:, None]
            rows = np.hstack([self.embedder.embed_queries(new), _FIGURE_WEIGHT * (counts >= [1, 2])])
            known.update(zip(new, rows, strict=True))
        self._known = known
        return np.stack([known[message] for message in messages])


def _word_pairs(message: str) -> np.ndarray:
    words, slots = re.findall(r"\w+", re.sub(r"\d[\d.]*", "0", message.lower())), np.zeros(_PAIR_SLOTS)
    terms = [*words, *map(" ".join, pairwise(["", *words]))]
    slots[[zlib.crc32(term.encode(errors="replace")) % _PAIR_SLOTS for term in terms]] = 1
    return slots


class _Weights(BaseModel):
    format: Literal[1] = 1
    fitted_to: str
    """A digest of the examples, the embedder and the settings of the fit."""
    labels: list[str]
    slopes: list[list[float]]
    intercepts: list[float]


class Classifier(Generic[Label]):
    """Logistic regression. Fitting takes seconds, so the weights are kept in `file` for the next start.

    An embedding is nearly blind to small words and their order. With `pair_weight`, words and pairs count too.
    """

    def __init__(
        self, features: Features, file: Path, examples: Sequence[tuple[str, Label]], pair_weight: float = 0
    ) -> None:
        self._features, self._file, self._examples = features, file, examples
        self._pair_weight = pair_weight
        self._labels: dict[str, Label] = {str(label): label for _, label in examples}

    def probabilities(self, message: str) -> dict[Label, float]:
        weights = self._weights
        scores = np.array(weights.slopes) @ self._rows([message])[0] + weights.intercepts
        odds = np.exp(scores - scores.max())
        labels = [self._labels[name] for name in weights.labels]
        return dict(zip(labels, (odds / odds.sum()).tolist(), strict=True))

    def best(self, message: str) -> Label:
        odds = self.probabilities(message)
        return max(odds, key=odds.__getitem__)

    @cached_property
    def _weights(self) -> _Weights:
        settings = [self._features.embedder.fingerprint, self._pair_weight, _FIGURE_WEIGHT, _INVERSE_PENALTY]
        recipe = [self._examples, *settings]
        digest = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()
        with suppress(OSError, ValidationError):
            if (kept := _Weights.model_validate_json(self._file.read_bytes())).fitted_to == digest:
                return kept
        weights = self._fit(digest)
        with suppress(OSError):  # Then the next start fits them again.
            write_atomically(self._file, weights.model_dump_json())
        return weights

    def _rows(self, messages: Sequence[str]) -> np.ndarray:
        rows = self._features.of(messages)
        if not self._pair_weight:
            return rows
        return np.hstack([rows, self._pair_weight * np.stack([_word_pairs(each) for each in messages])])

    def _fit(self, digest: str) -> _Weights:
        """It needs three labels or more, since for two the library fits a single row."""
        from sklearn.linear_model import LogisticRegression

        messages, labels = zip(*self._examples, strict=True)
        model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=300)
        model.fit(self._rows(messages), list(map(str, labels)))
        return _Weights(
            fitted_to=digest,
            labels=list(model.classes_),
            slopes=model.coef_.tolist(),
            intercepts=np.asarray(model.intercept_).tolist(),
        )


def odds_of_both(
    first: dict[Label, float], second: dict[str, float], floor: float = 0.01
) -> dict[Label, float]:
    """Two judges that err on different messages, multiplied. The floor keeps either from a veto."""
    odds = {label: (p + floor) * (second[label] + floor) for label, p in first.items()}
    return {label: each / sum(odds.values()) for label, each in odds.items()}
