"""Holding a draft against the evidence: which quotes it rests on, and whether they bear it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...core import CallContext, Checked, Passage
from ...retrieval import sentence_spans
from ..checks.figures import in_digits, unsupported_figures
from ..turn import Steps, Turn
from .evidence import Quote, content_words, quotes
from .names import unsupported_names

if TYPE_CHECKING:
    from ...models.checkers import Checkers

# Missing the bar only means that the quote is shown in place of the claim, so the bar can be high.
_ENTAILED = 0.8
_WORDS_FROM_EVIDENCE = 0.6
_COST_OF_A_WORD = 0.08  # against 1 for a word of the claim, so that a quote is no longer than it need be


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

    def follows_from(self, quote: Quote, checkers: "Checkers", bar: float = _ENTAILED) -> bool:
        # The sentences around a quote often say what its "it" is.
        premises = dict.fromkeys([quote.in_context, Quote.whole(quote.passage).in_context])
        return any(checkers.entails(in_digits(premise), in_digits(self.text)) >= bar for premise in premises)

    def likely_sources(self, passages: Sequence[Passage], count: int = 1) -> list[Quote]:
        """Short quotes that share most with the claim. Each is picked for what the earlier ones left uncovered."""
        weights = dict.fromkeys(content_words(self.question), 0.5) | dict.fromkeys(self.news, 1.0)
        left, chosen = quotes(passages), []
        while left and len(chosen) < count:
            best = max(
                left,
                key=lambda q: sum(
                    weights.get(word, 0) - _COST_OF_A_WORD for word in content_words(q.in_context)
                ),
            )
            chosen.append(best)
            left = [quote for quote in left if not quote.overlaps(best)]
            weights |= {word: weights[word] * 0.7 for word in content_words(best.in_context) & weights.keys()}
        return chosen


def split_claims(draft: str, question: str = "") -> list[Claim]:
    return [Claim(draft[start:end], question) for start, end in sentence_spans(draft)]


def labels(passages: Sequence[Passage]) -> list[str]:
    """File names and headings, which a claim may draw on as well as the text."""
    return [f"{Path(passage.path).stem} {passage.heading or ''}" for passage in passages]


def is_borne_out(
    turn: Turn, checkers: "Checkers", claim: Claim, quote: Quote, bar: float = _ENTAILED
) -> Steps[bool]:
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
    entailed = claim.share_in(quote.in_context) >= _WORDS_FROM_EVIDENCE and claim.follows_from(
        quote, checkers, bar
    )
    yield Checked("support", entailed, "" if entailed else "the draft does not follow from the quote")
    return entailed
