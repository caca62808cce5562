"""Arithmetic: the model sets the problem up, and the calculator alone gives the figure."""

import functools
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from ...core import (
    Answer,
    AssistantMessage,
    Checked,
    Citation,
    Message,
    Passage,
    Request,
    SystemMessage,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from ...tools.calculator import calculate
from ..deciding import worked
from ..figures import free_figures, in_digits, known_figures
from ..fitting import Prompt
from ..salvage import salvage_calls
from ..turn import Steps, Turn
from .evidence import Quote, as_question, batches, present, sentences
from .working import as_expression, as_typed, value_of

if TYPE_CHECKING:
    from ...models.checkers import Checkers

_EXAMPLES = [
    ("whats 2 to the 5th plus the square root of 81", "The sum is 2^5 + sqrt(81) = 41."),
    (
        "Pens come in boxes of 12 at $4.50 a box. What do 300 pens cost?",
        "The number of boxes is 300 / 12 = 25.\nThe cost is 25 * 4.50 = 112.5.",
    ),
    (
        "Notes:\nThe north tower, built in 1880, is 96 m tall. The south one is 71 m.\n\n"
        "How much taller is the north tower?",
        "The north tower is 96 m and the south tower is 71 m.\nThe difference is 96 - 71 = 25.",
    ),
    (
        "A hall has 72 seats and 18 of them are empty. What percentage is that?",
        "The empty share is 18 / 72 = 0.25.\nAs a percentage that is 0.25 * 100 = 25.",
    ),
    (
        "From a 90 m rope I cut 4 pieces of 6 m. How much remains?",
        "The length cut is 4 * 6 = 24.\nWhat remains is 90 - 24 = 66.",
    ),
]
_WORKING = [
    SystemMessage("Solve each problem step by step, with one short calculation a line."),
    *worked(_EXAMPLES),
]
_ALL_GIVEN, _LOOK_UP = "All given.", "Look up:"
_MISSING = [
    SystemMessage(
        f"Each problem needs some numbers. If the problem gives them all, reply: {_ALL_GIVEN} "
        "Otherwise write the question to look up in the notes."
    ),
    *worked(
        [
            (
                "triple the amount of flour in the bread recipe",
                f"{_LOOK_UP} How much flour is in the bread recipe?",
            ),
            ("Tickets are 14 euros each. What do 9 cost with 10% off?", _ALL_GIVEN),
            (
                "at the interest rate she quoted, what would 2000 earn in 3 years",
                f"{_LOOK_UP} What interest rate did she quote?",
            ),
            ("log base 2 of 4096", _ALL_GIVEN),
            (
                "How much taller is the north tower than the south one?",
                f"{_LOOK_UP} How tall are the north tower and the south tower?",
            ),
            ("A tank holds 360 litres and loses 12 a day. How long until it's empty?", _ALL_GIVEN),
            (
                "if 4 of the boats he listed sank, how many would be left",
                f"{_LOOK_UP} How many boats did he list?",
            ),
        ]
    ),
]
# Numbers that a problem may need without stating them: multiples, shares and changes of unit.
_CONSTANTS = {Decimal(n) for n in [0, 1, 2, 3, "0.5", 7, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600, 10**6]}
_PRECISION = re.compile(r"\w+ (?:decimal|significant|d\.?p\b)")  # a figure, but no operand
_EVIDENCE_CHARS = 1800
_DIRECT_STEPS = 2


def from_question(turn: Turn) -> Steps[Answer | None]:
    """None if the question does not hold all the figures that it needs."""
    question = turn.standalone
    if typed := as_typed(question):
        return (yield from calculated(turn, typed))
    choice = yield from turn.choose(
        "missing", Prompt(_MISSING, [UserMessage(question)], lasting=True), [_ALL_GIVEN, _LOOK_UP]
    )
    # The model leans towards "all given", and most problems need two figures.
    if choice.probabilities[_LOOK_UP] > (0.3 if len(free_figures(question)) > 1 else 0.1):
        return None
    expression = yield from set_up(turn, question)
    if expression is None:
        return None
    if turn.aids.figures and (invented := _not_in(question, expression) - _CONSTANTS):
        yield Checked("figures", False, f"the question does not give {_listed(invented)}")
        return None
    return (yield from calculated(turn, expression))


def from_notes(turn: Turn, passages: Sequence[Passage], checkers: "Checkers") -> Steps[Answer | None]:
    """None unless each figure that the question lacks is in a sentence that bears on it."""
    evidence = next(iter(batches(passages, _EVIDENCE_CHARS)), [])
    expression = yield from set_up(turn, f"Notes:\n{in_digits(present(evidence))}\n\n{turn.standalone}")
    if expression is None:
        return None
    taken = _not_in(turn.standalone, expression)
    if not taken and len(free_figures(turn.standalone)) > 1:
        return (yield from calculated(turn, expression))
    request = Request(start=_LOOK_UP, stop=("\n",), max_tokens=40)
    missing = yield from turn.generate(
        "missing", Prompt(_MISSING, [UserMessage(turn.standalone)], lasting=True), request
    )
    questions = [as_question(turn.standalone), missing.text.removeprefix(_LOOK_UP).strip()]

    def bearing(quote: Quote) -> float:
        texts = (quote.in_context, Quote.whole(quote.passage).in_context)
        return max(checkers.relevance(question, text) for question in questions for text in texts)

    sources: dict[Decimal, Quote] = {}
    for figure in sorted(taken):
        holders = [quote for quote in sentences(evidence) if figure in _derivable(quote.text)][:4]
        if holders and (bearing(best := max(holders, key=bearing)) > 0 or not turn.aids.relevance):
            sources[figure] = best
    unsourced = taken - sources.keys() - (_CONSTANTS if sources else set())
    if turn.aids.figures and (unsourced or not sources):
        yield Checked("figures", False, f"no passage on this gives {_listed(unsourced) or 'a figure'}")
        return None
    cited = [sources[figure] for figure in sorted(sources.keys() - _CONSTANTS or sources.keys())]
    return (yield from calculated(turn, expression, [quote.citation() for quote in dict.fromkeys(cited)]))


def set_up(turn: Turn, problem: str) -> Steps[str | None]:
    """An expression from written working, or else from a direct call, which must use every figure asked about."""
    reply = yield from turn.generate(
        "work", Prompt(_WORKING, [UserMessage(problem)], lasting=True), Request(max_tokens=300), draft=True
    )
    from_working = (
        None if reply.cut_off else as_expression(reply.text, known_figures([problem], as_written=True))
    )
    # A long problem often states figures that it does not need, and is too much for one direct call.
    is_short = reply.text.count("=") <= _DIRECT_STEPS
    unused = _unused(turn.standalone, from_working) if from_working and is_short else []
    if not turn.aids.retry or (from_working and not unused):
        return from_working
    yield Checked(
        "working", False, f"it leaves out {', '.join(unused)}" if unused else "it holds no calculation"
    )
    request = Request(tools=[calculate.spec], tool_choice="required", max_calls=1, max_tokens=100)
    reply = yield from turn.generate("calculate", Prompt(_direct_examples(), [UserMessage(problem)]), request)
    for call in reply.calls or salvage_calls(reply.text, request.tools):
        direct = str(call.arguments.get("expression", ""))
        if value_of(direct) and not _unused(turn.standalone, direct):
            return direct
    return from_working


def _unused(question: str, expression: str) -> list[str]:
    figures = free_figures(_PRECISION.sub("", question))
    return [figure for figure in figures if not _derivable(figure) & _operands(expression)]


@functools.cache
def _direct_examples() -> list[Message]:
    messages: list[Message] = [SystemMessage("Turn each problem into one expression, using its own numbers.")]
    for problem, working in _EXAMPLES[:3]:
        call = ToolCall(name=calculate.spec.name, arguments={"expression": as_expression(working, ())})
        result = calculate.call_tool(call.name, call.arguments).text
        messages += [UserMessage(problem), AssistantMessage(calls=(call,))]
        messages += [ToolMessage(result, call.id, call.name), AssistantMessage(result)]
    return messages


def calculated(turn: Turn, expression: str, citations: Sequence[Citation] = ()) -> Steps[Answer]:
    result = yield from turn.call(ToolCall(name=calculate.spec.name, arguments={"expression": expression}))
    if result.failure:
        return Answer(status="stopped", reason="tool_failed", answer=f"The calculator refused: {result.text}")
    return Answer(status="answered", answer=f"{expression} = {result.text}", citations=list(citations))


def _operands(expression: str) -> set[Decimal]:
    return known_figures([expression.replace("-", " - ")], as_written=True)


def _not_in(question: str, expression: str) -> set[Decimal]:
    count = len(free_figures(question))  # a mean divides by it
    return _operands(expression) - _derivable(question) - ({Decimal(count)} if count > 1 else set())


def _derivable(text: str) -> set[Decimal]:
    """A text's figures, and each as a share or a change: 10% gives 0.1, 0.9 and 1.1."""
    given = {abs(figure) for figure in known_figures([text], as_written=True)}
    shares = {figure / 100 for figure in given} if "%" in text or "cent" in text else set()
    return given | shares | {1 + sign * share for share in shares for sign in (1, -1)}


def _listed(figures: set[Decimal]) -> str:
    return ", ".join(f"{figure:f}" for figure in sorted(figures))
