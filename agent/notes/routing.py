"""Deciding what kind of request a message is, and what a follow-up refers to."""

from collections.abc import Sequence
from enum import StrEnum

from ...core import Request, SystemMessage, ToolSpec, UserMessage
from ..checks.figures import unsupported_figures
from ..shortlist import summary
from ..turn import Steps, Turn
from ..window import Prompt, brief, clip, worked
from .evidence import as_question, content_words
from .names import unsupported_names


class Route(StrEnum):
    """Each value is the sentence by which the model picks it."""

    NOTES = "I will look that up in your notes."
    PROGRAM = "I will calculate or run code."
    NOTES_THEN_PROGRAM = "I will find the figure in your notes, then calculate."
    TOOL = "I will use a connected tool."
    JOBS = "I will hand that to the training jobs."
    SUMMARY = "I will summarise it."
    QUIZ = "I will quiz you."
    REVEAL = "I will check your quiz answers."
    CHAT = "I will just chat."
    GENERAL = "I will answer without your notes."


_INSTRUCTIONS = (
    "You are a student's study assistant. Say what you will do with the new message.\n"
    "Look up every question about a topic, a fact or the course in the student's notes, also one about training. "
    "Hand a message to the training jobs only if it asks you to run an experiment or is about such a job."
)
_WEATHER = "Connected tools:\n- forecast: Get tomorrow's weather for a town.\n"
_EXAMPLES = [
    ("", "what do mitochondria do", Route.NOTES),
    ("", "848 / 16 + 5", Route.PROGRAM),
    ("", "cheers, that helped", Route.CHAT),
    ("", "How many soldiers did Napoleon take to Russia?", Route.NOTES),
    ("", "use python to shuffle a deck and deal 5 cards", Route.PROGRAM),
    ("", "why does momentum speed up training?", Route.NOTES),
    ("", "is momentum any use? run it and see", Route.JOBS),
    ("", "triple the amount of flour in the bread recipe", Route.NOTES_THEN_PROGRAM),
    ("", "sum up week 3 for me", Route.SUMMARY),
    ("", "Tickets are 14 euros each. What do 9 cost with 10% off?", Route.PROGRAM),
    ("", "test me on the French Revolution", Route.QUIZ),
    ("The last answer was a quiz.\n", "1. the Bastille 2. no idea", Route.REVEAL),
    ("", "how many steps was the model in week 2 trained for", Route.NOTES),
    ("", "train a 3-layer model for 700 iterations", Route.JOBS),
    ("", "hi, what can you do?", Route.CHAT),
    (_WEATHER, "will I need an umbrella in Ghent", Route.TOOL),
    (_WEATHER, "why is quicksort slow on sorted input?", Route.NOTES),
    ("", "forget the notes, what do you know about Saturn", Route.GENERAL),
    ("", "How much taller is the north tower than the south one?", Route.NOTES_THEN_PROGRAM),
    ("Attached files: trips.csv\n", "which trip was longest", Route.PROGRAM),
    ("", "compare gelu and relu for me", Route.NOTES),
    ("", "is my job finished", Route.JOBS),
    ("", "draft a two-line thank-you to my tutor", Route.CHAT),
    ("Earlier message: what's 12 * 40\n", "and half of that?", Route.PROGRAM),
    ("", "when is the essay due", Route.NOTES),
]
_FIXED = [
    SystemMessage(_INSTRUCTIONS),
    *worked([(f"{setting}New message: {message}", route.value) for setting, message, route in _EXAMPLES]),
]
_ROUTED_CHARS, _EARLIER_CHARS = 800, 200
_MAY_NEED_NOTES = 0.07


def route(
    turn: Turn, tools: Sequence[ToolSpec], attachments: Sequence[str], may_delegate: bool
) -> Steps[Route]:
    after_quiz = bool(turn.history and turn.history[-1].answer_key)
    setting = [
        "\n- ".join(["Connected tools:", *(f"{spec.name}: {summary(spec)}" for spec in tools)])
        if tools
        else "",
        f"Attached files: {', '.join(attachments)}" if attachments else "",
        *(f"Earlier message: {brief(exchange.question, _EARLIER_CHARS)}" for exchange in turn.history[-1:]),
        "The last answer was a quiz." if after_quiz else "",
        f"New message: {clip(turn.question, _ROUTED_CHARS)}",
    ]
    is_open = {Route.TOOL: bool(tools), Route.JOBS: may_delegate, Route.REVEAL: after_quiz}
    prompt = Prompt(_FIXED, [UserMessage("\n".join(filter(None, setting)))], lasting=True)
    choice = yield from turn.choose(
        "route", prompt, [each.value for each in Route if is_open.get(each, True)]
    )
    needs_notes = choice.probabilities[Route.NOTES] + choice.probabilities[Route.NOTES_THEN_PROGRAM]
    if choice.best == Route.PROGRAM and needs_notes >= _MAY_NEED_NOTES and not attachments:
        return Route.NOTES_THEN_PROGRAM  # Without the notes, programs make a missing figure up.
    # In doubt, search: that route ends in the most checks, and changes nothing.
    return Route(choice.best) if choice.probabilities[choice.best] >= 0.5 else Route.NOTES


def _exchange(question: str, answer: str, message: str) -> str:
    return f"Earlier answer: {answer}\nEarlier question: {question}\nNew message: {message}"


_FOLLOW_UPS = [
    (
        "What is a heat pump?",
        "It moves heat into a house.",
        "and its main weakness?",
        "What is the main weakness of a heat pump?",
    ),
    ("who wrote Emma", "Jane Austen wrote Emma.", "how do vaccines work", "how do vaccines work"),
    (
        "How long did the train take to reach Oslo in winter?",
        "It took 7 hours.",
        "and the night ferry?",
        "How long did the night ferry take to reach Oslo in winter?",
    ),
    ("what is osmosis", "Water crossing a membrane.", "what's 75 + 18?", "what's 75 + 18?"),
    ("what is the ECB", "The European Central Bank.", "which city is it in", "Which city is the ECB in?"),
]
_REWRITE = [
    SystemMessage(
        "Rewrite the new message so that it can be understood alone, reusing the words of the earlier question. "
        "If it is about something else, copy it unchanged. Do not answer it."
    ),
    *worked(
        [(_exchange(question, answer, message), whole) for question, answer, message, whole in _FOLLOW_UPS]
    ),
]
_LONGEST_FOLLOW_UP_CHARS = 200


def stand_alone(turn: Turn) -> Steps[str]:
    """The message, with what it refers to in the last real question filled in."""
    earlier = next((e for e in reversed(turn.history) if e.answer.tool_calls or e.answer.agreement), None)
    if earlier is None or len(turn.question) > _LONGEST_FOLLOW_UP_CHARS:
        return turn.question
    text = _exchange(clip(earlier.standalone, 400), clip(earlier.answer.answer, 200), turn.question)
    request = Request(max_tokens=80, stop=("\n",))
    reply = yield from turn.generate("rewrite", Prompt(_REWRITE, [UserMessage(text)], lasting=True), request)
    rewritten = reply.text.strip()
    adds = unsupported_figures(rewritten, [text]) or unsupported_names(rewritten, [text])
    if reply.cut_off or adds or not rewritten:
        return turn.question
    own_words = content_words(turn.question)
    is_lossy = unsupported_figures(turn.question, [rewritten]) or 2 * len(
        own_words - content_words(rewritten)
    ) > len(own_words)
    if is_lossy or (turn.question.endswith("?") and rewritten.endswith(".")):
        # It leaned on the earlier question and lost or answered the new one, so both are kept.
        return f"{as_question(clip(earlier.question, 400))} {turn.question}"
    return rewritten
