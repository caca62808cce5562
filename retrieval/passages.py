"""The second stage of a search: looking at the sentences of the best chunks.

One vector blurs a chunk's sentences together, and the evidence for a question is mostly a single sentence.
"""

from dataclasses import dataclass

from ..core import Passage
from .database import StoredChunk
from .embedder import Embedder
from .ranking import Ranking
from .sentences import Span, sentence_spans
from .words import query_terms

_EXAMINED_CHUNKS = 16
_WHOLE_PASSAGES = 3
_TRIMMED_CHARS = 300
_FRAGMENT_CHARS = 80
_BEST_SENTENCE, _SHARED_WORDS = 2.0, 0.15
# An answer follows the sentence that names the topic more often than it comes before it.
_LATER_SENTENCE = 0.1
_STEM_CHARS = 5


@dataclass(frozen=True)
class _Examined:
    chunk: StoredChunk
    score: float
    spans: list[Span]
    span_scores: list[float]

    def trimmed(self) -> Passage:
        """The best sentence, with as many of its neighbours as fit."""
        first = last = self.span_scores.index(max(self.span_scores))
        while fitting := [
            (self.span_scores[i] + _LATER_SENTENCE * (i > last), i)
            for i in (first - 1, last + 1)
            if 0 <= i < len(self.spans)
            and self.spans[max(i, last)][1] - self.spans[min(i, first)][0] <= _TRIMMED_CHARS
        ]:
            chosen = max(fitting)[1]
            first, last = min(first, chosen), max(last, chosen)
        if self.spans[last][1] - self.spans[first][0] < _FRAGMENT_CHARS:  # Such as a title without its text.
            last = min(last + 1, len(self.spans) - 1)
        return self.chunk.passage(self.spans[first][0], self.spans[last][1])


def choose_passages(ranking: Ranking, k: int, embedder: Embedder) -> list[Passage]:
    """The first passages are whole chunks and the next are trimmed, so that more of them fit a short prompt."""
    examined = sorted(_examine(ranking, embedder), key=lambda item: -item.score)
    passages = [item.chunk.passage() for item in examined[:_WHOLE_PASSAGES]]
    passages += [item.trimmed() for item in examined[_WHOLE_PASSAGES:k]]
    passages += [chunk.passage() for chunk in ranking.chunks[len(examined) : k]]
    return passages[:k]


def _examine(ranking: Ranking, embedder: Embedder) -> list[_Examined]:
    chunks = ranking.chunks[:_EXAMINED_CHUNKS]
    spans = [sentence_spans(chunk.text) for chunk in chunks]
    sentences = [
        chunk.text[start:end] for chunk, own in zip(chunks, spans, strict=True) for start, end in own
    ]
    meaning = embedder.relatedness(embedder.embed_passages(sentences), ranking.vector).tolist()
    stems = _stems(ranking.terms)
    scores = (
        closeness + _SHARED_WORDS * len(stems & _stems(query_terms(sentence))) / max(1, len(stems))
        for closeness, sentence in zip(meaning, sentences, strict=True)
    )
    examined = []
    for chunk, chunk_score, own in zip(chunks, ranking.scores, spans, strict=False):
        own_scores = [next(scores) for _ in own]
        examined.append(_Examined(chunk, chunk_score + _BEST_SENTENCE * max(own_scores), own, own_scores))
    return examined


def _stems(terms: list[str]) -> set[str]:
    return {term[:_STEM_CHARS] for term in terms}
