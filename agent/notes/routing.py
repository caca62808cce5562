"""The one decision on what a message wants, and what a follow-up refers to."""

from collections.abc import Collection, Sequence
from enum import StrEnum

from ...core import Request, SystemMessage, UserMessage
from ..checks.figures import unsupported_figures
from ..turn import Steps, Turn
from ..window import Prompt, brief, clip, worked
from .citations import without_marks


class Route(StrEnum):
    """Each value is the label by which the model picks it."""

    NOTES = "question"
    AGAIN = "example or simpler"
    PROGRAM = "arithmetic or python"
    NOTES_THEN_PROGRAM = "look up and calculate"
    TABLE = "table"
    SNIPPET = "saved snippet"
    TOOL = "connected tool"
    JOBS = "run a job now"
    OVERVIEW = "overview"
    MENTIONS = "mentions"
    SUMMARY = "summary"
    QUIZ = "quiz"
    MARK = "reply"
    CHAT = "chat"
    GENERAL = "without notes"


_MEANINGS = {
    Route.NOTES: "asks about any topic, fact or the course, also how to train. The usual case",
    Route.AGAIN: "wants the last answer again: simpler, shorter, in more detail, or with an example",
    Route.PROGRAM: "wants arithmetic on numbers that it gives, or new code run",
    Route.NOTES_THEN_PROGRAM: "wants a number worked out from a figure or formula in the notes",
    Route.TABLE: "asks about the data in the columns of a listed table, or wants a plot of it",
    Route.SNIPPET: "names a piece of code in the notes, and wants it run",
    Route.TOOL: "needs one of the listed connected tools",
    Route.JOBS: "orders a model trained, or an idea tried out or shown in a run, often for some steps; "
    "or asks after a job",
    Route.OVERVIEW: "asks what the notes contain, as a whole",
    Route.MENTIONS: "wants a list of the files that mention a word",
    Route.SUMMARY: "wants a summary of a file, a section or a topic",
    Route.QUIZ: "wants to be tested",
    Route.MARK: "answers the quiz question that was just asked, or gives up on it",
    Route.CHAT: "is a greeting, thanks, or a request to write something",
    Route.GENERAL: "tells you not to use the notes",
}
_INSTRUCTIONS = "Label a student's new message to their study assistant. The message:\n" + "\n".join(
    f"- {route}: {meaning}" for route, meaning in _MEANINGS.items()
)
TOOLS, FILES, TABLES, QUIZZED = "Connected tools:", "Attached files:", "Tables:", "You asked in a quiz:"
_WEATHER = f"{TOOLS}\n- forecast: Get tomorrow's weather for a town.\n"
_TRIPS = f"{TABLES}\n- trips.csv: driver | km | fare\n"
_OSMOSIS = "Earlier message: what is osmosis\n"
_BASTILLE = f"{QUIZZED} Why was the Bastille stormed?\n"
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
    (_OSMOSIS, "too hard, dumb it down", Route.AGAIN),
    (_OSMOSIS, "and when does it stop", Route.NOTES),
    ("", "Tickets are 14 euros each. What do 9 cost with 10% off?", Route.PROGRAM),
    ("", "test me on the French Revolution", Route.QUIZ),
    (_BASTILLE, "to get gunpowder i think?", Route.MARK),
    (_BASTILLE, "enough. whats a guillotine", Route.NOTES),
    (_BASTILLE, "no clue", Route.MARK),
    ("", "is muon quicker than rmsprop? 70 steps each", Route.JOBS),
    ("", "what topics have i even got in here", Route.OVERVIEW),
    ("", "how many steps was the model in week 2 trained for", Route.NOTES),
    ("", "train a 3-layer model for 700 iterations", Route.JOBS),
    ("", "where do enzymes come up, which files", Route.MENTIONS),
    ("", "hi, what can you do?", Route.CHAT),
    (_WEATHER, "will I need an umbrella in Ghent", Route.TOOL),
    (_WEATHER, "why is quicksort slow on sorted input?", Route.NOTES),
    ("", "forget the notes, what do you know about Saturn", Route.GENERAL),
    ("", "How much taller is the north tower than the south one?", Route.NOTES_THEN_PROGRAM),
    (_TRIPS, "who drove furthest", Route.TABLE),
    (_TRIPS, "explain opportunity cost", Route.NOTES),
    (f"{_TRIPS}Earlier message: mean fare per driver\n", "as a chart pls", Route.TABLE),
    (f"{FILES}\n- essay.txt\n", "count the words in it", Route.PROGRAM),
    ("", "try the merge_sort example from week 4, what does it print", Route.SNIPPET),
    (_OSMOSIS, "like what? show me a concrete case", Route.AGAIN),
    (_TRIPS + _OSMOSIS, "mitosis vs meiosis", Route.NOTES),
    (_TRIPS, "mean vs median?", Route.NOTES),
    ("", "half-life 6 days, 80 g now, how much after 18", Route.NOTES_THEN_PROGRAM),
    ("", "is my job finished", Route.JOBS),
    ("", "which converges faster, muon or rmsprop?", Route.NOTES),
    ("", "demonstrate overfitting with a small net", Route.JOBS),
    ("", "list all the stages of the water cycle", Route.NOTES),
    ("", "draft a two-line thank-you to my tutor", Route.CHAT),
    ("Earlier message: what's 12 * 40\n", "and half of that?", Route.PROGRAM),
    ("", "where is the lab session", Route.NOTES),
    (_OSMOSIS, "huh? lost me", Route.AGAIN),
    (_BASTILLE, "who was robespierre", Route.NOTES),
    ("", "test on my essays if dropout makes a difference", Route.JOBS),
    ("", "if 4 more guests came than the diary says, how many is that", Route.NOTES_THEN_PROGRAM),
    ("", "in python, how many primes are below 900", Route.PROGRAM),
    ("", "make 20-dimensional vectors of the words in essay.txt", Route.JOBS),
    ("", "2 heads, context 24, no clipping, 45 steps", Route.JOBS),
    (_OSMOSIS, "example?", Route.AGAIN),
    ("", "show me whats in these files", Route.OVERVIEW),
    ("", "how do you fine-tune a translation model", Route.NOTES),
    ("", "cuándo hay que entregar el ensayo", Route.NOTES),
]
_FIXED = [
    SystemMessage(_INSTRUCTIONS),
    *worked([(f"{setting}New message: {message}", route.value) for setting, message, route in _EXAMPLES]),
]
_ROUTED_CHARS, _EARLIER_CHARS = 800, 200
_MAY_NEED = {Route.NOTES: 0.07, Route.PROGRAM: 0.15}  # A needless search costs less than a needless program.
# In doubt, take no route that could change something or goes unchecked.
_LEAST_ODDS = dict.fromkeys([Route.JOBS, Route.TOOL, Route.CHAT, Route.GENERAL], 0.5) | {Route.SNIPPET: 0.8}


def route(turn: Turn, setting: Sequence[str], closed: Collection[Route]) -> Steps[Route]:
    """`setting` is what the assistant has at hand, a line or a list each."""
    earlier = [
        f"{QUIZZED} {last.card.question}"
        if last.card
        else f"Earlier message: {brief(last.question, _EARLIER_CHARS)}"
        for last in turn.history[-1:]
    ]
    lines = [*setting, *earlier, f"New message: {clip(turn.question, _ROUTED_CHARS)}"]
    prompt = Prompt(_FIXED, [UserMessage("\n".join(lines))], lasting=True)
    choice = yield from turn.choose("route", prompt, [each.value for each in Route if each not in closed])
    odds, best = choice.probabilities, Route(choice.best)
    has_files = any(line.startswith(FILES) for line in setting)
    # Without the notes, programs make a missing figure up. Without a program, the sum is left undone.
    other = {Route.PROGRAM: Route.NOTES, Route.NOTES: Route.PROGRAM}.get(best)
    if other and odds[other] + odds[Route.NOTES_THEN_PROGRAM] >= _MAY_NEED[other] and not has_files:
        return Route.NOTES_THEN_PROGRAM
    return best if odds[best] >= _LEAST_ODDS.get(best, 0) else Route.NOTES


_EXCHANGE = "Earlier answer: {1}\nEarlier question: {0}\nNew message: {2}"
_HEAT_PUMP = "What is a heat pump?", "It moves heat into a house."
_FOLLOW_UPS = [
    (*_HEAT_PUMP, "and its main weakness?", "What is the main weakness of a heat pump?"),
    (*_HEAT_PUMP, "boiler vs furnace", ""),
    (*_HEAT_PUMP, "does it work in winter?", "Does a heat pump work in winter?"),
    ("who wrote Emma", "Jane Austen wrote Emma.", "how do vaccines work", ""),
    (
        "How long did the train take to reach Oslo in winter?",
        "It took 7 hours.",
        "and the night ferry?",
        "How long did the night ferry take to reach Oslo in winter?",
    ),
    ("what is osmosis", "Water crossing a membrane.", "ok and whats diffusion", ""),
    ("what is the ECB", "The European Central Bank.", "¿en qué ciudad está?", "¿En qué ciudad está el ECB?"),
    (*_HEAT_PUMP, "test me on that", "Test me on heat pumps."),
    (
        "which of the three tenors was Italian",
        "Pavarotti.",
        "and the rest?",
        "Where were the other tenors from?",
    ),
    ("how much does a tram ticket cost", "Two euros.", "and by bus?", "How much does a bus ticket cost?"),
    (
        "explain compound interest",
        "Interest earns interest.",
        "formula?",
        "What is the formula for compound interest?",
    ),
]
_REWRITE = [
    SystemMessage(
        "Rewrite the new message so that it can be understood alone, reusing the words of the earlier question. "
        "Copy it unchanged only if it is a whole question on a topic of its own. Do not answer it."
    ),
    *worked([(_EXCHANGE.format(*turns), whole or turns[-1]) for *turns, whole in _FOLLOW_UPS]),
]
_LONGEST_FOLLOW_UP_CHARS = 200


def stand_alone(turn: Turn) -> Steps[str]:
    """The message, with what it refers to in the last real question filled in."""
    earlier = next((e for e in reversed(turn.history) if e.answer.tool_calls or e.answer.citations), None)
    if earlier is None or len(turn.question) > _LONGEST_FOLLOW_UP_CHARS:
        return turn.question
    text = _EXCHANGE.format(
        brief(earlier.standalone, 300), brief(without_marks(earlier.answer.answer), 200), turn.question
    )
    prompt = Prompt(_REWRITE, [UserMessage(text)], lasting=True)
    reply = yield from turn.generate("rewrite", prompt, Request(max_tokens=80, stop=("\n",)))
    rewritten = reply.text.strip()
    if not rewritten:
        return turn.question
    is_altered = unsupported_figures(rewritten, [text]) or unsupported_figures(turn.question, [rewritten])
    return f"{brief(earlier.standalone, 300)} {turn.question}" if reply.cut_off or is_altered else rewritten
