"""Whether evidence bears on what was asked, and not just on its topic."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from ...core import Passage
from ...retrieval import Embedder
from .claims import Claim
from .evidence import Quote, as_question, content_words, quotes, tidy

if TYPE_CHECKING:
    from ...models.checkers import Checkers

# Log-odds of the reader's span. It is timid about paraphrased questions, hence the low first bar.
_PLAUSIBLE, _CONFIDENT, _CERTAIN = -4.0, 2.0, 6.0
_DRAWN_FROM = 0.45  # of the words that the draft adds to the question
_CLOSE_IN_MEANING = 0.5


class Relevance:
    """Four judges of one question's evidence. Each is often wrong, but two seldom accept the same wrong quote."""

    def __init__(self, checkers: "Checkers", embedder: Embedder, question: str) -> None:
        self._checkers, self._embedder, self._question = checkers, embedder, as_question(question)
        self._scores: dict[Quote, float] = {}
        self._readings: dict[Passage, tuple[str, float]] = {}

    def holds(self, quote: Quote, draft: Claim) -> bool:
        return any(total == 2 for total in accumulate(self._votes(quote, draft)))

    def candidates(self, draft: Claim, passages: Sequence[Passage], count: int) -> list[Quote]:
        """The quotes worth judging, best first."""
        sources = draft.likely_sources(passages, count)
        if any(draft.share_in(quote.in_context) >= _DRAWN_FROM for quote in sources):
            return sources
        # The model has wandered off, so its words say little about where the answer is.
        passage = max(passages, key=lambda passage: self._reading(passage)[1])
        read = [quote for quote in quotes([passage], most_sentences=2) if self._is_read(quote, _PLAUSIBLE)]
        return sorted([*sources, *read[:1]], key=self._score, reverse=True)

    def is_certain(self, quote: Quote) -> bool:
        return self._is_read(quote, _CERTAIN)

    def disputes(self, quote: Quote, draft: Claim) -> bool:
        """The reader is confident of another answer than the draft's."""
        found, margin = self._reading(quote.passage)
        return margin >= _CONFIDENT and not content_words(found) & draft.news

    def is_promising(self, passages: Sequence[Passage]) -> bool:
        return any(self._reading(passage)[1] >= _CONFIDENT for passage in passages)

    def _votes(self, quote: Quote, draft: Claim) -> Iterator[bool]:
        """Cheapest first, and cast only until two agree."""
        is_drawn_from = draft.share_in(quote.in_context) >= _DRAWN_FROM
        yield is_drawn_from
        # What the question is about may be named only in the sentences around the model's source.
        yield self._score(quote) > 0 or (is_drawn_from and self._score(Quote.whole(quote.passage)) > 0)
        yield self._is_read(quote, _PLAUSIBLE) or (
            is_drawn_from
            and self._reading(quote.passage)[1] >= _PLAUSIBLE
            and draft.follows_from(quote, self._checkers)
        )
        vectors = self._embedder.embed_passages([quote.in_context])
        asked = self._embedder.embed_queries([self._question])[0]
        yield bool(self._embedder.relatedness(vectors, asked)[0] >= _CLOSE_IN_MEANING)

    def _score(self, quote: Quote) -> float:
        if quote not in self._scores:
            self._scores[quote] = self._checkers.relevance(self._question, quote.in_context)
        return self._scores[quote]

    def _is_read(self, quote: Quote, bar: float) -> bool:
        found, margin = self._reading(quote.passage)
        return margin >= bar and found in tidy(quote.text)

    def _reading(self, passage: Passage) -> tuple[str, float]:
        if passage not in self._readings:
            text = Quote.whole(passage).in_context
            span = self._checkers.find_answer(self._question, text)
            self._readings[passage] = (text[span.start : span.end].strip(), span.margin)
        return self._readings[passage]
