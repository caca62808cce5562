"""Answering from passages: the model drafts, and the evidence decides what is shown.

The model is never offered a way to decline, since a small one declines at random. Where the notes lack the
answer it must invent one, and that is what the checks catch.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core import Answer, Checked, Passage, Request, SystemMessage, UserMessage
from ..figures import unsupported_figures
from ..fitting import Prompt
from ..turn import Steps, Turn
from .claims import Claim, is_borne_out, labels, split_claims
from .evidence import Quote, as_question, batches, content_words, not_in_notes, present
from .names import unsupported_names
from .relevance import Relevance

if TYPE_CHECKING:
    from ...models.checkers import Checkers

_FIXED = [
    SystemMessage(
        "You answer questions about the user's notes. Reply in one sentence, using the notes' own words."
    )
]
_ASK = "Notes:\n{notes}\n\nBased on the notes above, answer in one sentence: {question}"
_EVIDENCE_CHARS = 2200
_DRAFT_TOKENS = 64
_JUDGED_QUOTES, _SHOWN_QUOTES, _SHOWN_WORDS = 4, 2, 90


def answer_from(turn: Turn, passages: Sequence[Passage], checkers: "Checkers") -> Steps[Answer]:
    relevance = Relevance(checkers, turn.standalone)
    for attempt, evidence in enumerate(batches(passages, _EVIDENCE_CHARS)[: 2 if turn.aids.retry else 1]):
        if attempt and turn.aids.relevance and not relevance.is_promising(evidence):
            break
        ask = _ASK.format(notes=present(evidence), question=as_question(turn.standalone))
        request = Request(max_tokens=_DRAFT_TOKENS, stop=("\n",))
        reply = yield from turn.generate("read", Prompt(_FIXED, [UserMessage(ask)]), request, draft=True)
        if answer := (
            yield from judge(turn, reply.text.strip(), not reply.cut_off, evidence, relevance, checkers)
        ):
            return answer
    return not_in_notes(passages)


def judge(
    turn: Turn,
    text: str,
    is_whole: bool,
    evidence: Sequence[Passage],
    relevance: Relevance,
    checkers: "Checkers",
) -> Steps[Answer | None]:
    """The draft if its quotes bear it out, else the quotes themselves if they answer the question, else None."""
    draft = Claim(text, turn.standalone)
    candidates = draft.likely_sources(evidence)[:_JUDGED_QUOTES]
    if turn.aids.figures:
        invented = _invented(draft, evidence)
        yield Checked(
            "figures", not invented, f"the notes do not give {', '.join(invented)}" if invented else ""
        )
        if invented:
            return _quoting([quote for quote in candidates if relevance.is_certain(quote)][:1])
    if turn.aids.relevance:
        candidates = [
            quote for quote in candidates if _names_subject(quote, draft) and relevance.holds(quote, draft)
        ]
        yield Checked("relevance", bool(candidates), "" if candidates else "no passage answers the question")
    if not candidates:
        return None
    cited: list[Quote] = []
    for claim in split_claims(text, turn.standalone) if is_whole else []:
        quote = max(candidates, key=lambda quote: claim.share_in(quote.in_context))
        if turn.aids.relevance and not cited and relevance.disputes(quote, claim):
            yield Checked("relevance", False, "the passage gives another answer")
            return _quoting(candidates)
        if not (yield from is_borne_out(turn, checkers, claim, quote)):
            return _quoting(candidates)
        cited.append(quote)
    citations = [quote.citation() for quote in dict.fromkeys(cited)]
    return Answer(status="answered", answer=text, citations=citations) if cited else _quoting(candidates)


def _invented(draft: Claim, evidence: Sequence[Passage]) -> list[str]:
    sources = [*(passage.text for passage in evidence), *labels(evidence)]
    figures = unsupported_figures(draft.text, [draft.question, *sources])
    # A name among words that mostly do come from the notes is an aside, and only keeps the draft from being shown.
    is_aside = draft.share_in(" ".join(sources)) >= 0.5
    return figures + ([] if is_aside else unsupported_names(draft.text, [draft.question, *sources]))


def _names_subject(quote: Quote, draft: Claim) -> bool:
    """If the question names things, the passage must name one of them: it may be about a lookalike."""
    asked = set(unsupported_names(draft.text, [])) - set(unsupported_names(draft.text, [draft.question]))
    return not asked or bool(
        asked - set(unsupported_names(draft.text, [quote.passage.text, *labels([quote.passage])]))
    )


def _quoting(candidates: Sequence[Quote]) -> Answer | None:
    shown: list[Quote] = []
    for quote in candidates:
        fits = sum(len(q.on_one_line.split()) for q in [*shown, quote]) <= _SHOWN_WORDS
        adds = content_words(quote.text) - content_words(" ".join(q.text for q in shown))
        if not shown or (fits and adds and len(shown) < _SHOWN_QUOTES):
            shown.append(quote)
    if not shown:
        return None
    text = " And: ".join(f'"{quote.on_one_line}"' for quote in shown)
    return Answer(
        status="answered", answer=f"Your notes say: {text}", citations=[quote.citation() for quote in shown]
    )
