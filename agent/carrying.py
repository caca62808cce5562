"""Carrying a result from one turn into the next."""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher

from ..core import Message, Request, SystemMessage, ToolCall, ToolSpec, UserMessage
from .conversation import Exchange
from .deciding import code_parameter, worked
from .figures import free_figures, new_figures, unsupported_figures
from .fitting import Prompt, clip
from .turn import Steps, Turn

_RECALLED_CHARS, _SPELLED_CHARS = 600, 240
_SPELL = "The last result is {}. Put that figure into this message: {}"
_SPELLED = [
    (64, "Round what you got to the nearest ten.", "Round 64 to the nearest ten."),
    (
        318,
        "Fine. Find the page with this figure as its heading. Who wrote it?",
        "Find the page with 318 as its heading. Who wrote it?",
    ),
    (27, "Now plus 6.", "27 plus 6."),
    (45, "How much is left of 900 after paying it?", "How much is left of 900 after paying 45?"),
    (12, "Print the square root of the last total, in Python.", "Print the square root of 12, in Python."),
]
_SPELLING = [
    SystemMessage("You rewrite a message so that it names the figure that it refers to. Do not answer it."),
    *worked([(_SPELL.format(result, before), after) for result, before, after in _SPELLED]),
]


def last_result(turn: Turn) -> str | None:
    return turn.history[-1].result if turn.history else None


def with_reminder(turn: Turn, prompt: Prompt) -> Prompt:
    """The last result stands beside the request, and earlier turns shrink to their questions and results.

    Among earlier calls and whole sentences, a small model takes "that number" for any of the numbers there.
    Whether the request refers to the result, and where it goes in a call, stays for the model to say.
    """
    if not turn.aids.rewrite or (result := last_result(turn)) is None:
        return prompt
    is_spelled_out = turn.standalone != turn.question and result in free_figures(turn.standalone)
    reminded = f"The last result is the number {result}.\n{turn.question}"
    request = UserMessage(turn.standalone if is_spelled_out else reminded)
    return Prompt(prompt.fixed, [request, *prompt.current[1:]], [_in_brief(each) for each in turn.history])


def uses_last_result(turn: Turn, calls: Sequence[ToolCall]) -> bool:
    return (result := last_result(turn)) is not None and not unsupported_figures(result, [_written(calls)])


def spell_out(turn: Turn, calls: Sequence[ToolCall], tools: Sequence[ToolSpec]) -> Steps[ToolSpec | None]:
    """Has the model put the last result into the request, and gives the tool whose call should be written again.

    Beside the request, the result tends to come first in a call, also where it was to be taken from another figure.
    The model would put it into any request, so this is only for one whose call has shown that it means the result.
    """
    spec = next((spec for spec in tools if len(calls) == 1 and spec.name == calls[0].name), None)
    result, given = last_result(turn), new_figures(turn.question, last_result(turn) or "")
    is_first_call = not turn.results and turn.standalone == turn.question
    if not (turn.aids.rewrite and is_first_call and given and spec and uses_last_result(turn, calls)):
        return None
    if code_parameter(spec) or len(turn.question) > _SPELLED_CHARS:
        return None
    prompt = Prompt(_SPELLING, [UserMessage(_SPELL.format(result, turn.question))], lasting=True)
    text = (yield from turn.generate("rewrite", prompt, Request(max_tokens=_SPELLED_CHARS // 3))).text.strip()
    if set(free_figures(text)) != {result, *given} or text == turn.question:
        return None
    turn.standalone = text
    return spec


def _written(calls: Sequence[ToolCall]) -> str:
    return json.dumps([call.arguments for call in calls]).replace("-", " - ")


def _in_brief(exchange: Exchange) -> Sequence[Message]:
    result = exchange.result
    answer = f"The result is {result}." if result else clip(exchange.answer.answer, _RECALLED_CHARS)
    return worked([(exchange.question, answer)])


def miscopied(turn: Turn, calls: Sequence[ToolCall]) -> list[str]:
    """Figures in the calls that nobody gave, and that look like one which was given and is left out."""
    written = _written(calls)
    given = [turn.question, last_result(turn) or "", *(result.text for _, result in turn.results)]
    earlier = [message.text for exchange in turn.history for message in exchange.messages]
    left_out = unsupported_figures("\n".join(given[:2]), [written])
    return [
        figure
        for figure in unsupported_figures(written, [*given, *earlier])
        if any(
            len(figure) == len(other) and SequenceMatcher(None, figure, other).ratio() >= 0.5
            for other in left_out
        )
    ]
