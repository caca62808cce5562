"""Answering from passages: the model drafts, and the evidence decides what is shown.

The model is never offered a way to decline, since a small one declines at random. Where the notes lack the
answer it must invent one, and that is what the checks catch.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core import Answer, Checked, Citation, Passage, Reply, Request, SystemMessage, UserMessage
from ...retrieval import Embedder
from ..checks.figures import unsupported_figures
from ..turn import Steps, Turn
from ..window import Prompt, worked
from .claims import Claim, is_borne_out, labels, split_claims
from .evidence import Quote, as_question, batches, content_words, not_in_notes, present
from .names import unsupported_names
from .relevance import Relevance

if TYPE_CHECKING:
    from ...models.checkers import Checkers

_ASK = "Notes:\n{notes}\n\nBased on the notes above, answer in one sentence: {question}"
_EXAMPLE_NOTES = (
    "[Tides]\nSpring tides come at new and full moon, when the sun and the moon pull in line.\n\n"
    "[Harbours]\nA wet dock has gates, so that ships stay afloat at low water. The first was opened in 1715."
)
# Left to itself the model rewords and adds what it knows, and the checks then find no source for the draft.
_FIXED = [
    SystemMessage(
        "You answer questions about the user's notes. Reply in one short sentence, using the notes' own words. "
        "Add nothing of your own."
    ),
    *worked(
        [
            (_ASK.format(notes=_EXAMPLE_NOTES, question=question), answer)
            for question, answer in [
                (
                    "What's the point of closing off a dock?",
                    "It has gates so that ships stay afloat at low water.",
                ),
                ("When does the sea rise highest?", "Spring tides come at new and full moon."),
            ]
        ]
    ),
]
_CITATION_MARK = re.compile(r"(?:^|\s|(?<=[.,;]))(?:\[\^?\d{1,2}\])+(?=[\s.,;]|$)")
_EVIDENCE_CHARS = 2200
_DRAFT_TOKENS = 64
_JUDGED_QUOTES, _SHOWN_QUOTES, _SHOWN_WORDS = 4, 2, 90


def answer_from(
    turn: Turn, passages: Sequence[Passage], checkers: "Checkers", embedder: Embedder
) -> Steps[Answer]:
    relevance = Relevance(checkers, embedder, turn.standalone)
    for attempt, evidence in enumerate(batches(passages, _EVIDENCE_CHARS)[: 2 if turn.aids.retry else 1]):
        if attempt and turn.aids.relevance and not relevance.is_promising(evidence):
            break
        ask = _ASK.format(notes=present(evidence), question=as_question(turn.standalone))
        request = Request(max_tokens=_DRAFT_TOKENS, stop=("\n",))
        reply = yield from turn.generate(
            "read", Prompt(_FIXED, [UserMessage(ask)], lasting=True), request, draft=True
        )
        if answer := (yield from _judge(turn, reply, evidence, relevance, checkers)):
            return answer
    return not_in_notes(passages)


def _judge(
    turn: Turn, reply: Reply, evidence: Sequence[Passage], relevance: Relevance, checkers: "Checkers"
) -> Steps[Answer | None]:
    """The draft if its quotes bear it out, else the quotes themselves if they answer the question, else None."""
    draft = Claim(_without_citation_marks(reply.text.strip(), evidence), turn.standalone)
    if not draft.news:
        yield Checked("relevance", False, "the draft only repeats the question")
        return None
    sources = draft.likely_sources(evidence, _JUDGED_QUOTES)
    if turn.aids.figures:
        invented = ", ".join(_invented(draft, evidence))
        yield Checked("figures", not invented, f"the notes do not give {invented}" if invented else "")
        if invented:
            return _quoting([quote for quote in sources if relevance.is_certain(quote)][:1])
    if turn.aids.relevance:
        judged = relevance.candidates(draft, evidence, _JUDGED_QUOTES)
        sources = [
            quote for quote in judged if _names_subject(quote, draft) and relevance.holds(quote, draft)
        ]
        if _misses_figures(sources, draft):
            sources = [quote for quote in sources if relevance.is_certain(quote)]
        yield Checked("relevance", bool(sources), "" if sources else "no passage answers the question")
        if not sources:
            return None
        sources[1:1] = _rest_of_answer(sources[0], draft)
        if relevance.disputes(sources[0], draft):
            yield Checked("relevance", False, "the passage gives another answer")
            return _quoting(sources)
    cited = [] if reply.cut_off else (yield from _cite(turn, draft, sources, checkers))
    return Answer(status="answered", answer=draft.text, citations=cited) if cited else _quoting(sources)


def _cite(turn: Turn, draft: Claim, sources: Sequence[Quote], checkers: "Checkers") -> Steps[list[Citation]]:
    """A citation for each sentence of the draft, or none if any sentence lacks one."""
    cited = []
    for claim in split_claims(draft.text, draft.question) if sources else []:
        quote = max(sources, key=lambda quote: claim.share_in(quote.in_context))
        if not (yield from is_borne_out(turn, checkers, claim, quote)):
            return []
        cited.append(quote.citation())
    return list(dict.fromkeys(cited))


def _without_citation_marks(text: str, evidence: Sequence[Passage]) -> str:
    """Citations come from the checks, never from the model. `x[7]`, and a mark that a note holds, are no citations."""
    own = {mark.strip() for mark in _CITATION_MARK.findall(present(evidence))}
    return _CITATION_MARK.sub(lambda mark: mark[0] if mark[0].strip() in own else "", text).strip()


def _invented(draft: Claim, evidence: Sequence[Passage]) -> list[str]:
    sources = [*(passage.text for passage in evidence), *labels(evidence)]
    figures = unsupported_figures(draft.text, [draft.question, *sources])
    # A name among words that mostly do come from the notes is an aside, and only keeps the draft from being shown.
    is_aside = draft.share_in(" ".join(sources)) >= 0.5
    return figures + ([] if is_aside else unsupported_names(draft.text, [draft.question, *sources]))


def _rest_of_answer(quote: Quote, draft: Claim) -> list[Quote]:
    """An answer often runs over several sentences of a passage, and only one of them names the subject."""
    rest = Claim(draft.text, f"{draft.question} {quote.text}")
    others = [other for other in rest.likely_sources([quote.passage], 3) if not other.overlaps(quote)]
    return [other for other in others if len(rest.news & content_words(other.text)) >= 2][:1]


def _misses_figures(sources: Sequence[Quote], draft: Claim) -> bool:
    """The model answered with figures, and took them all from passages about something else."""
    stated = unsupported_figures(draft.text, [draft.question])
    return bool(stated) and stated == unsupported_figures(
        draft.text, [draft.question, *(q.text for q in sources)]
    )


def _names_subject(quote: Quote, draft: Claim) -> bool:
    """If the question names things, the passage must name one of them, or it may be about a lookalike."""
    asked = set(unsupported_names(draft.text, [])) - set(unsupported_names(draft.text, [draft.question]))
    absent = unsupported_names(draft.text, [quote.passage.text, *labels([quote.passage])])
    return not asked or bool(asked - set(absent))


def _quoting(sources: Sequence[Quote]) -> Answer | None:
    """The best few quotes that fit, each with the sentence after it if there is room."""
    shown: list[Quote] = []

    def fits(quote: Quote, beside: Sequence[Quote]) -> bool:
        words = sum(len(each.text.split()) for each in [quote, *beside])
        return words <= _SHOWN_WORDS and not any(map(quote.overlaps, beside))

    for quote in sources:
        if not shown or (len(shown) < _SHOWN_QUOTES and fits(quote, shown)):
            shown.append(quote)
    for place, quote in enumerate(shown):
        if fits(longer := quote.with_next_sentence(), shown[:place] + shown[place + 1 :]):
            shown[place] = longer
    if not shown:
        return None
    text = "\n\n".join(["Your notes say:", *(f'"{quote.text}"' for quote in shown)])
    return Answer(status="answered", answer=text, citations=[quote.citation() for quote in shown])
