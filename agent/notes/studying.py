"""Summaries and quizzes: both work through a few passages that stand for a note or a topic."""

import re
from collections.abc import Sequence
from itertools import groupby, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ...core import Answer, Checked, Citation, Passage, Request, SystemMessage, UserMessage
from ...retrieval import FRONT_MATTER, Embedder, NotesIndex
from ..turn import Steps, Turn
from ..window import Prompt, worked
from .claims import Claim, is_borne_out
from .evidence import Quote, content_words, not_in_notes, present, quotes, search, tidy

if TYPE_CHECKING:
    from ...models.checkers import Checkers

T = TypeVar("T")

_SUBJECT = [
    SystemMessage("Copy the words that name what the request is about."),
    *worked(
        [
            ("sum up week 3 for me", "week 3"),
            ("can you test me on the French Revolution", "French Revolution"),
            ("what are the main points of enzymes.pdf?", "enzymes.pdf"),
            ("a few flashcard questions from my notes please", "notes"),
            ("give me the gist of the section on tides", "tides"),
        ]
    ),
]
_SUMMARISE = [SystemMessage("You summarise the user's notes, using the notes' own words.")]
_ASK = [
    SystemMessage("Write one quiz question that the note answers. Do not give the answer away."),
    *worked(
        [
            (
                "Muscle holds many mitochondria, since contraction burns ATP.",
                "Why does muscle hold many mitochondria?",
            ),
            ("Wool was the port's main export.", "What was the port's main export?"),
        ]
    ),
]
_EVERYTHING = content_words("notes everything")
_SUMMARY_POINTS, _TOPIC_POINTS, _QUIZ_QUESTIONS = 8, 4, 3
# Of a long note only this many passages are compared, so that a book takes no longer than a chapter.
_SAMPLED_PASSAGES = 140
_SHORTEST_POINT_WORDS = 12
# A summary compresses, which the entailment model is slow to grant.
_SUMMARY_BAR = 0.3


def summarise(turn: Turn, index: NotesIndex, checkers: "Checkers") -> Steps[Answer]:
    passages, nearest = yield from _material(turn, index, _SUMMARY_POINTS)
    points, citations = [], []
    for passage in passages:
        ask = UserMessage(f"Notes:\n{present([passage])}\n\nSummarise the notes above in one short sentence.")
        request = Request(max_tokens=60, stop=("\n",))
        reply = yield from turn.generate("summarise", Prompt(_SUMMARISE, [ask]), request, draft=True)
        claim, quote = Claim(reply.text.strip()), Quote.whole(passage)
        point = claim.text
        if (
            reply.cut_off
            or not point
            or not (yield from is_borne_out(turn, checkers, claim, quote, _SUMMARY_BAR))
        ):
            quote = _typical_quote(passage, index.embedder)
            point = f'"{quote.on_one_line}"'
        points.append(f"- {passage.heading.split(' > ')[-1]}: {point}" if passage.heading else f"- {point}")
        citations.append(quote.citation())
    if not points:
        return not_in_notes(nearest)
    return Answer(status="answered", answer="\n".join(points), citations=citations)


def quiz(turn: Turn, index: NotesIndex, checkers: "Checkers") -> Steps[Answer]:
    """The quotes would give the answers away, so they are kept for the next turn."""
    passages, nearest = yield from _material(turn, index, _SUMMARY_POINTS)
    used = [key for exchange in turn.history for key in exchange.answer_key]
    questions: list[str] = []
    for quote in _unasked_quotes(passages, used)[: 3 * _QUIZ_QUESTIONS]:
        request = Request(max_tokens=50, stop=("\n",))
        reply = yield from turn.generate("quiz", Prompt(_ASK, [UserMessage(tidy(quote.text))]), request)
        question = reply.text.strip()
        is_fair = (
            question.endswith("?")
            and question not in questions
            and checkers.relevance(question, quote.in_context) > 0
        )
        yield Checked("relevance", is_fair, question)
        if is_fair:
            questions.append(question)
            turn.answer_key.append(quote.citation())
        if len(questions) == _QUIZ_QUESTIONS:
            break
    if not questions:
        return not_in_notes(nearest)
    listing = "\n".join(f"{number}. {question}" for number, question in enumerate(questions, 1))
    return Answer(
        status="answered", answer=f"{listing}\n\nSend your answers, and I will show what your notes say."
    )


def reveal(answer_key: Sequence[Citation]) -> Answer:
    text = "Compare your answers with these passages of your notes, one for each question in order."
    return Answer(status="answered", answer=text, citations=list(answer_key))


def _material(turn: Turn, index: NotesIndex, count: int) -> Steps[tuple[list[Passage], list[Passage]]]:
    """Passages that stand for the request's subject, and the nearest ones in case there are none."""
    request = Request(max_tokens=24, stop=("\n",))
    reply = yield from turn.generate("subject", Prompt(_SUBJECT, [UserMessage(turn.standalone)]), request)
    subject = reply.text.strip() or turn.standalone
    words = content_words(subject) - _EVERYTHING
    named = [path for path in index.documents(turn.context) if words <= content_words(_short_name(path))]
    if named:
        paths = _evenly(named, count)
        # `forget` finds the records that quote a note by its path.
        yield from (Checked("subject", True, path) for path in paths)
        spread = [passage for path in paths for passage in index.passages(path, turn.context)]
        spread = [passage for passage in spread if passage.heading != FRONT_MATTER]
        return _representatives(spread, count, index.embedder), []
    found = yield from search(turn, subject)
    # A heading may cover several topics, so passages that name the subject themselves are preferred.
    about = [p for p in found if _mentions(p.text, words)] or [
        p for p in found if _mentions(present([p]), words)
    ]
    return sorted(about[:_TOPIC_POINTS], key=lambda passage: (passage.path, passage.start_line)), found


def _mentions(text: str, words: frozenset[str]) -> bool:
    return 2 * len(words & content_words(text)) > len(words)


def _short_name(path: str) -> str:
    """A note's folder and name, with "lecture01" read as "lecture 1"."""
    return re.sub(r"0*(\d+)", r" \1 ", "/".join(Path(path).parts[-2:]))


def _evenly(items: Sequence[T], count: int) -> list[T]:
    return [items[i * len(items) // min(count, len(items))] for i in range(min(count, len(items)))]


def _representatives(passages: Sequence[Passage], count: int, embedder: Embedder) -> list[Passage]:
    """The most typical passage of each of the `count` longest sections, or else of equal stretches."""
    substantial = [p for p in passages if len(p.text.split()) >= _SHORTEST_POINT_WORDS] or passages
    if not (sample := _evenly(substantial, _SAMPLED_PASSAGES)):
        return []
    vectors = embedder.embed_passages([present([passage]) for passage in sample])
    sections = [list(rows) for _, rows in groupby(range(len(sample)), key=lambda row: sample[row].heading)]
    if count // 2 < len(sections) <= 2 * count:
        stretches = sorted(sorted(sections, key=len)[-count:])
    else:
        stretches = np.array_split(np.arange(len(sample)), min(count, len(sample)))
    return [sample[rows[np.argmax(vectors[rows] @ vectors[rows].mean(0))]] for rows in stretches]


def _statements(passage: Passage) -> list[Quote]:
    """Runs of sentences long enough to say something, which do not overlap."""
    found: list[Quote] = []
    for quote in quotes([passage]):
        is_long = len(re.findall(r"[^\W\d]{2,}", tidy(quote.text))) >= _SHORTEST_POINT_WORDS
        if is_long and not (found and quote.overlaps(found[-1])):
            found.append(quote)
    return found or [Quote.whole(passage)]


def _typical_quote(passage: Passage, embedder: Embedder) -> Quote:
    candidates = _statements(passage)
    whole, *parts = embedder.embed_passages([present([passage]), *(tidy(quote.text) for quote in candidates)])
    return candidates[int(np.argmax(np.array(parts) @ whole))]


def _unasked_quotes(passages: Sequence[Passage], used: Sequence[Citation]) -> list[Quote]:
    """Each passage gives one statement in turn. Those of earlier quizzes come last."""
    rounds = zip_longest(*map(_statements, passages))
    return sorted(
        (quote for row in rounds for quote in row if quote), key=lambda quote: quote.citation() in used
    )
