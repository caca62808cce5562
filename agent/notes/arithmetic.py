"""Arithmetic: the model writes the expression, and the calculator alone gives the figure."""

import functools
from collections.abc import Sequence
from decimal import Decimal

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
from ..figures import in_digits, known_figures
from ..fitting import Prompt
from ..salvage import salvage_calls
from ..turn import Steps, Turn
from .evidence import content_words, present, sentences

_EXAMPLES = [
    ("whats 2 to the 5th plus the square root of 81", "2^5 + sqrt(81)"),
    ("Pens come in boxes of 12 at $4.50 a box. What do 300 pens cost?", "300 / 12 * 4.50"),
    ("18 of the 72 seats are empty. What percentage is that?", "18 / 72 * 100"),
    (
        "Notes:\nThe north tower is 96 m tall, the south one 71 m.\n\nHow much taller is the north tower?",
        "96 - 71",
    ),
    ("From a 90 m rope I cut 4 pieces of 6 m. How much remains?", "90 - 4 * 6"),
    (
        "Notes:\nEach of the 3 trays holds 48 seeds, sown in 1998.\n\nHow many seeds fit in 15 such trays?",
        "15 * 48",
    ),
]
# Numbers that a problem may need without stating them: counts, shares and changes of unit.
_CONSTANTS = {Decimal(n) for n in [*range(13), "0.25", "0.5", 24, 52, 60, 100, 365, 1000, 1024, 3600, 10**6]}
_ATTEMPTS = 2


@functools.cache
def _fixed() -> list[Message]:
    messages: list[Message] = [SystemMessage("Turn each problem into one expression, using its own numbers.")]
    for problem, expression in _EXAMPLES:
        call = ToolCall(name=calculate.spec.name, arguments={"expression": expression})
        result = calculate.call_tool(call.name, call.arguments).text
        messages += [UserMessage(problem), AssistantMessage(calls=(call,))]
        messages += [ToolMessage(result, call.id, call.name), AssistantMessage(result)]
    return messages


def work_out(turn: Turn, passages: Sequence[Passage] = ()) -> Steps[Answer | None]:
    """None if no sound expression can be made from the question and the passages."""
    problem = f"Notes:\n{in_digits(present(passages))}\n\n{turn.standalone}" if passages else turn.standalone
    messages: list[Message] = [UserMessage(problem)]
    request = Request(tools=[calculate.spec], tool_choice="required", max_calls=1, max_tokens=300)
    for _ in range(_ATTEMPTS if turn.aids.retry else 1):
        reply = yield from turn.generate("calculate", Prompt(_fixed(), messages), request)
        if not (calls := reply.calls or salvage_calls(reply.text, request.tools)):
            return None
        expression = str(calls[0].arguments.get("expression", ""))
        operands = known_figures([expression.replace("-", " - ")], as_written=True)
        citations = _citations(operands - known_figures([turn.standalone]), turn.standalone, passages)
        if turn.aids.figures:
            fault = _fault(operands, problem, lacks_source=bool(passages) and not citations)
            yield Checked("figures", not fault, fault)
            if fault:
                return None
        result = yield from turn.call(calls[0])
        if result.failure is None:
            return Answer(status="answered", answer=f"{expression} = {result.text}", citations=citations)
        messages += turn.messages[-2:]
    return None


def _fault(operands: set[Decimal], problem: str, lacks_source: bool) -> str:
    given = {abs(figure) for figure in known_figures([problem])}
    shares = {figure / 100 for figure in given if figure < 100} | {figure for figure in given if figure < 1}
    changed_by_share = {1 + sign * share for share in shares for sign in (1, -1)}  # 10% off is 0.9
    if invented := operands - given - shares - changed_by_share - _CONSTANTS:
        return f"nothing gives {', '.join(f'{figure:f}' for figure in sorted(invented))}"
    return "the expression takes nothing from the notes" if lacks_source else ""


def _citations(figures: set[Decimal], question: str, passages: Sequence[Passage]) -> list[Citation]:
    """For each figure taken from the notes, the sentence that gives it and shares most with the question."""
    asked = content_words(question)
    ranked = sorted(sentences(passages), key=lambda quote: -len(asked & content_words(quote.text)))
    needed = figures - _CONSTANTS or figures
    sources = (
        next((q for q in ranked if figure in known_figures([q.text])), None) for figure in sorted(needed)
    )
    return list(dict.fromkeys(quote.citation() for quote in sources if quote))
