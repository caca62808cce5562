"""Deciding what kind of request a message is, and what a follow-up refers to."""

from collections.abc import Sequence

from ...core import Request, SystemMessage, ToolSpec, UserMessage
from ..classifying import odds_of_both
from ..deciding import tool_examples, will_use, worked
from ..figures import unsupported_figures
from ..fitting import Prompt, clip
from ..turn import Steps, Turn
from .evidence import as_question, content_words
from .intents import Route
from .names import unsupported_names

_INSTRUCTIONS = (
    "You are a student's study assistant. Begin by saying what you will do.\n"
    "Look up every question about a topic, a fact or the course in the student's notes. Use the calculator for "
    "arithmetic on given numbers. Run Python only when the student asks for code to be run."
)
_EXAMPLES = [
    ("what do mitochondria do", Route.NOTES),
    ("848 / 16 + 5", Route.CALCULATE),
    ("cheers, that helped", Route.CHAT),
    ("How many soldiers did Napoleon take to Russia?", Route.NOTES),
    ("use python to shuffle a deck and deal 5 cards", Route.CODE),
    ("why is quicksort slow on sorted input?", Route.NOTES),
    ("sum up week 3 for me", Route.SUMMARY),
    ("Tickets are 14 euros each. What do 9 cost with 10% off?", Route.CALCULATE),
    ("test me on the French Revolution", Route.QUIZ),
    ("what value did she give for g in experiment 2", Route.NOTES),
    ("hi, what can you do?", Route.CHAT),
    ("forget the notes, what do you know about Saturn", Route.GENERAL),
    ("which function in the lab script loads the data", Route.NOTES),
    ("A tank holds 360 litres and loses 12 a day. How long until it's empty?", Route.CALCULATE),
    ("when is the essay due", Route.NOTES),
]
_FIXED = [SystemMessage(_INSTRUCTIONS), *worked([(ask, route.value) for ask, route in _EXAMPLES])]
_QUIZ_ATTEMPTS = ["1. the Bastille 2. no idea 3. because bread was dear", "I give up, tell me"]
_ROUTED_CHARS = 800


def route(
    turn: Turn, prior: dict[Route, float], tools: Sequence[ToolSpec], attachments: Sequence[str]
) -> Steps[Route | ToolSpec]:
    """One of the assistant's own routes, or one of the other `tools`.

    The language model and the classifier that gave `prior` err on different messages, so their odds are multiplied.
    """
    # These vary and may hold the user's words, so they are no part of the fixed examples, which are cached.
    examples = [(f"what is the largest value in {name}?", Route.CODE.value) for name in attachments[-2:]]
    examples += tool_examples(tools)
    extra: dict[str, Route | ToolSpec] = {will_use(spec): spec for spec in tools}
    if turn.history and turn.history[-1].answer_key:
        extra[Route.REVEAL.value] = Route.REVEAL
        examples += [(attempt, Route.REVEAL.value) for attempt in _QUIZ_ATTEMPTS]
        examples.append(("Quiz me.", turn.history[-1].answer.answer))
    message = UserMessage(clip(turn.standalone, _ROUTED_CHARS))
    prompt = Prompt(_FIXED, [message], [worked([example]) for example in examples], lasting=True)
    scored = (yield from turn.choose("route", prompt, [*(own.value for own in prior), *extra])).probabilities
    # The classifier knows nothing of other tools, a quiz under way or attached files.
    if sum(scored[option] for option in extra) >= 0.5:
        return extra[max(extra, key=scored.__getitem__)]
    if attachments and (scored[Route.CODE] >= 0.5 or any(name in turn.standalone for name in attachments)):
        return Route.CODE
    odds = odds_of_both(prior, scored)
    best = max(odds, key=odds.__getitem__)
    # In doubt, search: that route ends in the most checks, and two others end in none.
    needed = 0.75 if best in (Route.CHAT, Route.GENERAL) else 0.5
    return best if odds[best] >= needed else Route.NOTES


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
    ("what's 12 * 40", "12 * 40 = 480", "now divide that by 3", "divide 480 by 3"),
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
    earlier = next((e for e in reversed(turn.history) if e.answer.tool_calls), None)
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
