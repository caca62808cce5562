"""Holding a draft against the evidence: which quotes it rests on, and whether they bear it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...core import CallContext, Checked, Passage
from ...retrieval import sentence_spans
from ..figures import in_digits, unsupported_figures
from ..turn import Steps, Turn
from .evidence import Quote, content_words, quotes
from .names import unsupported_names

if TYPE_CHECKING:
    from ...models.checkers import Checkers

# Missing the bar only means that the quote is shown in place of the claim, so the bar can be high.
_ENTAILED = 0.8
_WORDS_FROM_EVIDENCE = 0.6


def load_checkers(context: CallContext) -> "Checkers":
    from ...models.checkers import Checkers

    return Checkers(context)


@dataclass(frozen=True)
class Claim:
    text: str
    question: str = ""

    @property
    def news(self) -> frozenset[str]:
        """What the claim adds to the question."""
        return content_words(self.text) - content_words(self.question)

    def share_in(self, text: str) -> float:
        return len(self.news & content_words(text)) / max(1, len(self.news))

    def likely_sources(self, passages: Sequence[Passage]) -> list[Quote]:
        """Quotes that do not overlap, those that share most with the claim first, and shorter before longer."""
        news, asked = self.news, content_words(self.question)

        def overlap(quote: Quote) -> float:
            words = content_words(quote.in_context)
            return len(news & words) + 0.5 * len(asked & words) - 0.03 * len(words)

        chosen: list[Quote] = []
        for quote in sorted(quotes(passages), key=overlap, reverse=True):
            if not any(quote.overlaps(other) for other in chosen):
                chosen.append(quote)
        return chosen


def split_claims(draft: str, question: str = "") -> list[Claim]:
    return [Claim(draft[start:end], question) for start, end in sentence_spans(draft)]


def labels(passages: Sequence[Passage]) -> list[str]:
    """File names and headings, which a claim may draw on as well as the text."""
    return [f"{Path(passage.path).stem} {passage.heading or ''}" for passage in passages]


def is_borne_out(turn: Turn, checkers: "Checkers", claim: Claim, quote: Quote) -> Steps[bool]:
    """Whether the claim may be shown with this quote as its citation."""
    if turn.aids.figures:
        invented = unsupported_figures(claim.text, [claim.question, quote.text, *labels([quote.passage])])
        invented += unsupported_names(
            claim.text, [claim.question, quote.passage.text, *labels([quote.passage])]
        )
        if invented:
            yield Checked("figures", False, f"the quote does not give {', '.join(invented)}")
            return False
    if not turn.aids.support:
        return True
    # The sentences around a quote often say what its "it" is.
    premises = dict.fromkeys([quote.in_context, Quote.whole(quote.passage).in_context])
    entailed = claim.share_in(quote.in_context) >= _WORDS_FROM_EVIDENCE and any(
        checkers.entails(in_digits(premise), in_digits(claim.text)) >= _ENTAILED for premise in premises
    )
    yield Checked("support", entailed, "" if entailed else "the draft does not follow from the quote")
    return entailed
