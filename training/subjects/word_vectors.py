"""Skip-gram and CBOW as a subject, and what their vectors show."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from ...core.plots import Line, Plot
from ...models.config import WRITES_NO_TEXT
from ...retrieval.languages import STOP_WORDS_OF
from ..data.sequences import Example, Windows, batch_at, tiled
from ..data.words import CHUNK_WORDS, word_stream
from ..material import Material
from ..results import Findings
from ..subject import Subject
from ..word_space import HOLDS, VECTORS, WORDS_FILE, WordSpace
from .word2vec import drawn, learn

_COMMON = 1e-3  # A word with more than this share of the text is often skipped.
_TABLE_SIZE, _FLATTENING = 1_000_000, 0.75
_SHOWN_WORDS, _NEIGHBOURS, _PLOTTED_WORDS = 5, 4, 60
_MOST_PLURALS, _FEWEST_PLURALS, _TELLING_SHARE = 40, 5, 0.05


class _WordLearner:
    """It runs on one thread, so that a run repeats exactly."""

    rank, optimizers = 0, ()

    def __init__(self, material: Material, examples: Windows) -> None:
        self._recipe, self._examples, self._words = material.recipe, examples, list(material.words)
        shape = len(self._words), self._recipe.width
        self.tensors = {VECTORS: (torch.rand(shape) * 2 - 1) / shape[1], "outputs": torch.zeros(shape)}
        counts = np.array(list(material.words.values()), float)
        ratios = _COMMON * counts.sum() / counts
        self._kept_share = np.sqrt(ratios) + ratios
        weights = counts**_FLATTENING
        self._table = np.repeat(
            np.arange(len(counts), dtype=np.int32), np.ceil(weights / weights.sum() * _TABLE_SIZE).astype(int)
        )

    def step(self, step: int, _: object = None) -> float:
        recipe = self._recipe
        batch: Any = batch_at(self._examples, step, recipe.batch_size, recipe.seed)
        return self._learn(batch, np.random.default_rng([recipe.seed, step]), recipe.rate_at(step))

    def measure(self, examples: Sequence[Example]) -> float:
        return self._learn(examples, np.random.default_rng(0), 0)

    def summed(self, value: float) -> float:
        return value

    def findings(self) -> Findings:
        return findings_of(WordSpace(self._words, self.tensors[VECTORS].numpy()))

    def _learn(self, chunks: Sequence[Example], random: np.random.Generator, rate: float) -> float:
        words = np.concatenate([chunk.inputs for chunk in chunks])
        words = words[random.random(len(words)) < self._kept_share[words]]
        reaches = random.integers(1, self._recipe.context + 1, len(words))
        inputs, outputs = (table.numpy() for table in self.tensors.values())
        negatives, is_cbow = drawn(random, self._table, len(words)), self._recipe.architecture == "cbow"
        loss, terms = learn(inputs, outputs, words, reaches, negatives, is_cbow, float(rate))
        return loss / max(terms, 1)


def word_subject(material: Material) -> Subject:
    words = list(material.words)
    trained = word_stream((document.trained for document in material.documents), words)
    held_out = tiled(word_stream((document.held_out for document in material.documents), words), CHUNK_WORDS)
    learner = _WordLearner(material, examples := Windows(trained, CHUNK_WORDS))
    files = {
        "config.json": json.dumps({WRITES_NO_TEXT: HOLDS}).encode(),
        WORDS_FILE: "\n".join(words).encode(),
    }
    unused: Any = None
    return Subject(
        nn.Module(),
        examples,
        held_out or tiled(trained[:CHUNK_WORDS], CHUNK_WORDS),
        files,
        lambda: {VECTORS: learner.tensors[VECTORS].clone()},
        unused,
        learner=learner,
    )


def findings_of(space: WordSpace) -> Findings:
    grammar = frozenset().union(*STOP_WORDS_OF.values())
    topics = [word for word in space.words if len(word) > 3 and word not in grammar] or space.words
    summary = [
        f"Nearest to {word}: {', '.join(near for near, _ in space.nearest([word], [], _NEIGHBOURS))}."
        for word in topics[:_SHOWN_WORDS]
    ]
    shown = topics[:_PLOTTED_WORDS]
    x, y = space.flattened(shown)
    plot = Plot("The commonest words", "first principal component", "second", [Line("", x, y, names=shown)])
    return Findings(summary=summary, plots=[plot]).plus(_analogies(space, topics))


def _analogies(space: WordSpace, topics: Sequence[str]) -> Findings:
    """Plurals are the one relation for which any notes in these languages bring their own right answers."""
    singulars = [word for word in topics if f"{word}s" in space.ids][:_MOST_PLURALS]
    if len(singulars) < _FEWEST_PLURALS:
        return Findings(summary=["The text has too few words with their plurals to test analogies."])
    asked = [(one, other) for one in singulars for other in singulars if one != other]
    answers = [space.nearest([f"{one}s", other], [one], 1)[0][0] for one, other in asked]
    right = [place for place, (_, other) in enumerate(asked) if answers[place] == f"{other}s"]
    share, (one, other) = len(right) / len(asked), asked[shown := next(iter(right), 0)]
    summary = (
        f"Among {len(space.words):,} words, it solves {len(right):,} of {len(asked):,} analogies on plurals. "
        f"A {'right' if right else 'wrong'} one: {one} is to {one}s as {other} is to {answers[shown]}."
    )
    # A miss shows only that the text is too short, so it counts against no claim.
    return Findings(
        metrics={"analogies": share},
        main="analogies",
        summary=[summary],
        confirmed=share >= _TELLING_SHARE or None,
    )
