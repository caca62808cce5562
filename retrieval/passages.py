"""The second stage of a search: scoring the sentences of the best chunks, and cutting passages around them.

One vector blurs a chunk's sentences together, and the evidence for a question is mostly a sentence or two.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core import Passage
from .database import Database
from .query import Query
from .ranking import Ranking, Scores
from .rows import StoredChunk
from .sentences import Sentence, split_sentences
from .word_vectors import BYTES_A_WORD, best_cosines
from .words import WORD

_EXAMINED_CHUNKS = 30
_WHOLE_PASSAGES = 2
# About what a small model's prompt holds. The best sentences fill this much, and lesser chunks follow whole.
_TRIMMED_CHARS = 3000
_FRAGMENT_CHARS = 80
# On the scale of a chunk's score. An answer often follows the sentence that names its topic.
_OWN_WORDS, _WITH_PREVIOUS_SENTENCE = 2.2, 2.4
# A listing repeats a topic's words without explaining them, and so does an exercise.
_LISTING, _QUESTION = -0.4, -0.5


class _Part(NamedTuple):
    chunk: StoredChunk
    chunk_score: float
    sentence: Sentence
    words: bytes
    reach: int
    """Where a passage of this sentence alone would end. A fragment, such as a title, takes in the next."""

    @property
    def prior(self) -> float:
        is_question = self.chunk.text[self.sentence.end - 1] in "?？"
        return self.chunk_score + _LISTING * self.sentence.is_fenced + _QUESTION * is_question


def choose_passages(query: Query, ranking: Ranking, k: int, database: Database) -> list[Passage]:
    """The first passages are whole chunks and the next are trimmed, so that more of them fit a short prompt."""
    examined = ranking.chunks[:_EXAMINED_CHUNKS]
    words = database.word_vectors(chunk.key for chunk in examined)
    parts = [
        part
        for chunk, score in zip(examined, ranking.scores, strict=False)
        for part in _parts(chunk, score, words.get(chunk.key, b""))
    ]
    spans = _spans([parts[i] for i in np.argsort(-_scores(query, parts), kind="stable")])
    passages = [chunk.passage(*span) for chunk, span in list(spans.items())[:k]]
    return passages + [chunk.passage() for chunk in ranking.chunks[len(examined) : k]]


def _parts(chunk: StoredChunk, score: float, words: bytes) -> Iterator[_Part]:
    sentences = split_sentences(chunk.text, chunk.is_fenced)
    sizes = [BYTES_A_WORD * len(WORD.findall(chunk.text, own.start, own.end)) for own in sentences]
    offset = max(0, len(words) - sum(sizes))  # The heading's words come first.
    for sentence, later, size in zip(sentences, sentences[1:] + sentences[-1:], sizes, strict=True):
        reach = later.end if sentence.end - sentence.start < _FRAGMENT_CHARS else sentence.end
        yield _Part(chunk, score, sentence, words[offset : offset + size], reach)
        offset += size


def _scores(query: Query, parts: Sequence[_Part]) -> Scores:
    own = best_cosines(query.encoded.words, [part.words for part in parts])
    # A part follows the one before it in its chunk, or else the last one of the chunk before.
    last = {part.chunk.id: i for i, part in enumerate(parts)}
    previous = [
        i - 1 if i and parts[i - 1].chunk is part.chunk else last.get(part.chunk.id - 1, i)
        for i, part in enumerate(parts)
    ]
    cosines = _OWN_WORDS * own + _WITH_PREVIOUS_SENTENCE * np.maximum(own, own[previous])
    return cosines @ query.weights + [part.prior for part in parts]


def _spans(parts: Sequence[_Part]) -> dict[StoredChunk, tuple[int, int]]:
    """What to show of each chunk, best first, given the parts in that order."""
    spans: dict[StoredChunk, tuple[int, int]] = {}
    room = _TRIMMED_CHARS
    for chunk, _, sentence, _, reach in parts:
        start, end = (0, len(chunk.text)) if len(spans) < _WHOLE_PASSAGES else (sentence.start, reach)
        shown_start, shown_end = spans.get(chunk, (start, start))
        start, end = min(start, shown_start), max(end, shown_end)
        room -= (end - start) - (shown_end - shown_start)
        if room < 0:
            break
        spans[chunk] = start, end
    for part in parts:
        spans.setdefault(part.chunk, (0, len(part.chunk.text)))
    return spans
