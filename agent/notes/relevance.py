"""Whether evidence bears on what was asked, and not just on its topic."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core import Passage
from .claims import Claim
from .evidence import Quote, as_question, content_words, tidy

if TYPE_CHECKING:
    from ...models.checkers import Checkers

# Log-odds of the reader's span. It is timid about paraphrased questions, so agreeing with the draft lowers its bar.
_AGREEING, _CONFIDENT, _CERTAIN = -3.0, 2.0, 6.0


class Relevance:
    """Two second opinions on one question: a classifier's on each quote, and a reader's on each passage."""

    def __init__(self, checkers: "Checkers", question: str) -> None:
        self._checkers, self._question = checkers, as_question(question)
        self._readings: dict[Passage, tuple[str, float]] = {}

    def holds(self, quote: Quote, claim: Claim) -> bool:
        found, margin = self._reading(quote.passage)
        if found in tidy(quote.text) and margin >= (_AGREEING if _agree(found, claim) else _CONFIDENT):
            return True
        return self._checkers.relevance(self._question, quote.in_context) > 0

    def is_certain(self, quote: Quote) -> bool:
        found, margin = self._reading(quote.passage)
        return margin >= _CERTAIN and found in tidy(quote.text)

    def disputes(self, quote: Quote, claim: Claim) -> bool:
        """The reader is confident of another answer than the claim's."""
        found, margin = self._reading(quote.passage)
        return margin >= _CONFIDENT and not _agree(found, claim)

    def is_promising(self, passages: Sequence[Passage]) -> bool:
        return any(self._reading(passage)[1] >= _AGREEING for passage in passages)

    def _reading(self, passage: Passage) -> tuple[str, float]:
        if passage not in self._readings:
            text = Quote.whole(passage).in_context
            span = self._checkers.find_answer(self._question, text)
            self._readings[passage] = (text[span.start : span.end].strip(), span.margin)
        return self._readings[passage]


def _agree(found: str, claim: Claim) -> bool:
    return bool(content_words(found) & claim.news)
