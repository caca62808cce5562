"""Answering a question: read the passages, judge whether they suffice, write, and check each sentence."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...core import Answer, Checked, Passage, Request
from ..checks.figures import free_figures
from ..checks.judge import NO, YES, Judge
from ..conversation import Exchange
from ..turn import Steps, Turn
from ..window import clip
from .citations import Sentence, check, cited_answer, invented, opens_a_list, sound, without_marks
from .language import ENGLISH, NOT_FOUND, asked_in
from .reader import ANSWER, CAREFULLY, SUFFICES, Reading
from .search import first_of, reworded, search, search_again

Calculate = Callable[[], Steps[Answer | None]]
OWN_WORDS = "(Not from your notes.)"

_AGAIN = (
    "You answered: {answer}\n\nThat did not help. This time you may use an everyday comparison, or make up a small "
    "concrete example. Do not repeat your answer. In {language} and at most four short sentences, reply to: {message}"
)
_PARTLY = "Answer the part that they cover, and then say which part they do not."
_CORRECTS = "Question: {}\nAnswer: {}\nDoes the answer give a fact that shows the question to be mistaken?"
_CORRECTIONS = [
    (_CORRECTS.format(*turns), verdict)
    for *turns, verdict in [
        ("why is the dock at Hull the oldest", "The oldest is at Liverpool, from 1715.", YES),
        ("what does a dock cost", "The notes do not give a cost. They say that docks are of granite.", NO),
        ("how does a lock work", "A lock raises boats between two gates.", NO),
        ("when is the field trip", "The notes do not mention a trip. The closest is a visit to a dock.", NO),
        ("neaps are the big ones right", "No, neap tides are small.", YES),
        ("what did my tutor say about tides", "Spring tides come at new and full moon.", NO),
        (
            "why does salt raise the freezing point",
            "The notes do not say so. They say that salt lowers it.",
            YES,
        ),
    ]
]
_ANSWERS = "Question: {}\nAnswer: {}\nDoes this say something that answers the question?"
_REMAINDERS = [
    (_ANSWERS.format(*turns), verdict)
    for *turns, verdict in [
        ("how does a lock work", "The structure is widely used, and is built of granite.", NO),
        ("why are neaps small", "This is because the two pulls are at right angles.", YES),
        ("what is the range if H is 9 and L is 2", "High water is 9.", NO),
        ("what is a wet dock", "Its gates keep ships afloat at low water.", YES),
    ]
]
_POSSIBLE, _ENOUGH, _CLEAR = 0.05, 0.5, 0.75  # the odds that the passages suffice
_SECOND_SHARE = 0.6  # of the first passages' length
_DRAFT, _SHORT_DRAFT = Request(max_tokens=260), Request(max_tokens=90)
_NEAREST, _EARLIER_CHARS = 3, 700


def answer(turn: Turn, passages: Sequence[Passage], calculate: Calculate | None = None) -> Steps[Answer]:
    """If the draft does sums of its own on the question's figures, `calculate` gets to do them instead."""
    reading, passages, queries = yield from _first_reading(turn, passages)
    language = reading.language
    odds, task = (yield from _suffices(reading)), ANSWER.format(language)
    if odds < _ENOUGH and turn.aids.retry:
        unsearched = [] if queries else (yield from reworded(turn, turn.standalone, passages))
        queries = queries or unsearched
        reading, odds = yield from _widened(reading, odds, unsearched, passages)
        if odds < _ENOUGH and (yield from _covers_a_part(reading, queries)):
            odds, task = _CLEAR, f"{task} {_PARTLY}"
    if odds < _POSSIBLE:
        return not_in_notes(passages, language)
    task += f" {CAREFULLY}" * (odds < _CLEAR)
    draft = yield from reading.write(task, _DRAFT if odds >= _ENOUGH else _SHORT_DRAFT, draft=True)
    does_sums = free_figures(turn.standalone) and invented(reading, draft.text)
    if calculate and does_sums and (calculated := (yield from calculate())):
        return calculated
    if odds < _ENOUGH and not (yield from _corrects(turn, draft.text)):
        return not_in_notes(passages, language)
    sentences = yield from check(reading, draft)
    checked = cited_answer(sound(sentences))
    if not checked.citations or (yield from _is_hollow(turn, sentences)):
        return not_in_notes(passages, language)
    return checked


def _widened(
    reading: Reading, odds: float, queries: Sequence[str], found: Sequence[Passage]
) -> Steps[tuple[Reading, float]]:
    """With further passages, if they raise the odds."""
    further = yield from search_again(reading.turn, queries, found, reading.passages)
    wider = replace(reading, passages=[*reading.passages, *first_of(reading.turn, further, _SECOND_SHARE)])
    wider_odds = (yield from _suffices(wider)) if further else 0
    return (wider, wider_odds) if wider_odds > odds else (reading, odds)


def _covers_a_part(reading: Reading, parts: Sequence[str]) -> Steps[bool]:
    for part in parts if len(parts) > 1 else ():
        if (yield from _suffices(replace(reading, question=part))) >= _CLEAR:
            return True
    return False


def _is_hollow(turn: Turn, sentences: Sequence[Sentence]) -> Steps[bool]:
    """The first claim carries the answer. If that failed or names a gap, the rest may be only remarks on the topic."""
    if next(each for each in sentences if not opens_a_list(each.text)).quotes:
        return False
    left = " ".join(each.text for each in sentences if each.quotes)
    judge = Judge(turn, "remainder", "You compare a question with its answer.", _REMAINDERS)
    return not (yield from judge.says_yes(_ANSWERS.format(clip(turn.standalone, _EARLIER_CHARS), left)))


def _first_reading(
    turn: Turn, passages: Sequence[Passage]
) -> Steps[tuple[Reading, Sequence[Passage], list[str]]]:
    """A question in another language than the notes' is searched in theirs too, with the queries that it also gives."""
    reading = Reading(turn, first_of(turn, passages), turn.standalone, (yield from asked_in(turn)))
    queries = (yield from reworded(turn, turn.standalone, passages)) if reading.is_translated else []
    if reading.is_translated:
        passages = yield from search_again(turn, queries, passages)
    return replace(reading, passages=first_of(turn, passages)), passages, queries


def _suffices(reading: Reading) -> Steps[float]:
    if not reading.turn.aids.relevance:
        return 1.0
    odds = yield from reading.odds_of_yes(SUFFICES)
    yield Checked("relevance", odds >= _ENOUGH, f"odds of {odds:.2f} that the passages hold the answer")
    return odds


def _corrects(turn: Turn, draft: str) -> Steps[bool]:
    """Passages seldom seem to suffice for a question with a false premise, so a draft gets its chance."""
    judge = Judge(turn, "premise", "You compare a question with its answer.", _CORRECTIONS)
    return judge.says_yes(_CORRECTS.format(clip(turn.standalone, _EARLIER_CHARS), draft))


def explain_again(turn: Turn, last: Exchange) -> Steps[Answer]:
    """An example or a simpler picture is the model's own, so what the notes do not bear out is kept and marked."""
    turn.standalone = last.standalone
    reading, passages, _ = yield from _first_reading(turn, (yield from search(turn, last.standalone)))
    earlier = clip(without_marks(last.answer.answer), _EARLIER_CHARS)
    task = _AGAIN.format(answer=earlier, message=turn.question, language=reading.language)
    checked = cited_answer(
        _labelled((yield from check(reading, (yield from reading.write(task, _DRAFT, True)))))
    )
    if not checked.answer:
        return not_in_notes(passages, reading.language)
    return checked.model_copy(update={"citations": checked.citations or last.answer.citations})


def not_in_notes(passages: Sequence[Passage], language: str = ENGLISH) -> Answer:
    text = NOT_FOUND.get(language, NOT_FOUND[ENGLISH])
    return Answer(status="not_in_notes", answer=text, nearest=list(passages[:_NEAREST]))


def _labelled(sentences: Sequence[Sentence]) -> list[Sentence]:
    """One label ends each run of sentences that failed."""
    ends = [*(each.is_sound for each in sentences[1:]), True]
    return [
        replace(each, text=f"{each.text} {OWN_WORDS}") if is_last and not each.is_sound else each
        for each, is_last in zip(sentences, ends, strict=False)
    ]
