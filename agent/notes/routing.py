"""Deciding what kind of request a message is, and what a follow-up refers to."""

from collections.abc import Sequence
from enum import StrEnum

from ...core import Request, SystemMessage, ToolSpec, UserMessage
from ..deciding import tool_examples, will_use, worked
from ..figures import unsupported_figures
from ..fitting import Prompt, clip
from ..turn import Steps, Turn


class Route(StrEnum):
    """Each value is the sentence by which the model picks it."""

    NOTES = "I will look that up in your notes."
    CALCULATE = "I will use the calculator on your numbers."
    LOOK_UP_AND_CALCULATE = "I will use the calculator once I find the missing number in your notes."
    CODE = "I will run Python."
    SUMMARY = "I will summarise it."
    QUIZ = "I will quiz you."
    REVEAL = "I will check your quiz answers."
    CHAT = "I will just chat."
    GENERAL = "I will answer without your notes."


_INSTRUCTIONS = """You are a student's study assistant. Begin by saying what you will do.
Look up every question about a topic, a fact or the course in the student's notes. Use the calculator for \
arithmetic. Run Python when the student asks for code, a script or a plot."""
_EXAMPLES = [
    ("what do mitochondria do", Route.NOTES),
    ("848 / 16 + 5", Route.CALCULATE),
    ("cheers, that helped", Route.CHAT),
    ("How many soldiers did Napoleon take to Russia?", Route.NOTES),
    ("use python to shuffle a deck and deal 5 cards", Route.CODE),
    ("triple the amount of flour in the bread recipe", Route.LOOK_UP_AND_CALCULATE),
    ("why is quicksort slow on sorted input?", Route.NOTES),
    ("sum up week 3 for me", Route.SUMMARY),
    ("Tickets are 14 euros each. What do 9 cost with 10% off?", Route.CALCULATE),
    ("test me on the French Revolution", Route.QUIZ),
    ("what value did she give for g in experiment 2", Route.NOTES),
    ("draw a histogram of 500 dice rolls with matplotlib", Route.CODE),
    ("hi, what can you do?", Route.CHAT),
    ("How much taller is the north tower than the south one?", Route.LOOK_UP_AND_CALCULATE),
    ("forget the notes, from general knowledge: how big is Saturn", Route.GENERAL),
    ("which function in the lab script loads the data", Route.NOTES),
    ("A tank holds 360 litres and loses 12 a day. How long until it's empty?", Route.CALCULATE),
    ("at the interest rate she quoted, what would 2000 earn in a year", Route.LOOK_UP_AND_CALCULATE),
    ("when is the essay due", Route.NOTES),
]
_FIXED = [SystemMessage(_INSTRUCTIONS), *worked([(ask, route.value) for ask, route in _EXAMPLES])]
_CALCULATIONS = (Route.CALCULATE, Route.LOOK_UP_AND_CALCULATE)
_ROUTED_CHARS = 800


def route(turn: Turn, tools: Sequence[ToolSpec], attachments: Sequence[str]) -> Steps[Route | ToolSpec]:
    """One of the assistant's own routes, or one of the other `tools`."""
    options: dict[str, Route | ToolSpec] = {
        option.value: option for option in Route if option != Route.REVEAL
    }
    options |= {will_use(spec): spec for spec in tools}
    # These follow the fixed examples, which therefore stay cached.
    examples = [(f"what is the largest value in {name}?", Route.CODE.value) for name in attachments[-2:]]
    examples += tool_examples(tools)
    if turn.history and turn.history[-1].answer_key:
        options[Route.REVEAL.value] = Route.REVEAL
        attempts = ["1. the Bastille 2. no idea 3. because bread was dear", "I give up, tell me"]
        examples += [
            *((attempt, Route.REVEAL.value) for attempt in attempts),
            ("Quiz me.", turn.history[-1].answer.answer),
        ]
    prompt = Prompt([*_FIXED, *worked(examples)], [UserMessage(clip(turn.standalone, _ROUTED_CHARS))])
    choice = yield from turn.choose("route", prompt, list(options))
    best = options[choice.best]
    calculations = [option.value for option in _CALCULATIONS]
    kin = next(
        (group for group in (calculations, list(map(will_use, tools))) if choice.best in group), [choice.best]
    )
    # In doubt, search: of all routes, that one ends in the most checks.
    return best if sum(choice.probabilities[option] for option in kin) >= 0.5 else Route.NOTES


def _exchange(question: str, answer: str, message: str) -> str:
    return f"Earlier question: {question}\nEarlier answer: {answer}\nNew message: {message}"


_REWRITE = [
    SystemMessage(
        "Rewrite the new message so that it can be understood without the earlier question. "
        "If it is about something else, copy it unchanged. Do not answer it."
    ),
    *worked(
        [
            (
                _exchange(
                    "What is a heat pump?",
                    "It moves heat from outside air into a house.",
                    "and its main weakness?",
                ),
                "What is the main weakness of a heat pump?",
            ),
            (
                _exchange("who wrote Emma", "Jane Austen wrote Emma.", "how do vaccines work"),
                "how do vaccines work",
            ),
            (
                _exchange(
                    "How long did the trip to Oslo take by train?", "It took 7 hours.", "what about by ferry"
                ),
                "How long did the trip to Oslo take by ferry?",
            ),
            (_exchange("what's 12 * 40", "12 * 40 = 480", "now divide that by 3"), "divide 480 by 3"),
            (
                _exchange("what is osmosis", "Water crossing a membrane.", "what's 75 + 18?"),
                "what's 75 + 18?",
            ),
            (
                _exchange(
                    "Of the three branches, which makes laws?",
                    "The legislature.",
                    "and the rest, what do they do",
                ),
                "What do the other two of the three branches, besides the legislature, do?",
            ),
        ]
    ),
]
_LONGEST_FOLLOW_UP_CHARS = 200


def stand_alone(turn: Turn) -> Steps[str]:
    """The message, with what it refers to in the last real question filled in."""
    earlier = next((e for e in reversed(turn.history) if e.answer.tool_calls), None)
    if earlier is None or len(turn.question) > _LONGEST_FOLLOW_UP_CHARS:
        return turn.question
    text = _exchange(clip(earlier.standalone, 400), clip(earlier.answer.answer, 300), turn.question)
    request = Request(max_tokens=80, stop=("\n",))
    reply = yield from turn.generate("rewrite", Prompt(_REWRITE, [UserMessage(text)]), request)
    rewritten = reply.text.strip()
    changes_figures = unsupported_figures(rewritten, [text]) or unsupported_figures(
        turn.question, [rewritten]
    )
    return turn.question if reply.cut_off or changes_figures or not rewritten else rewritten
