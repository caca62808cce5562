"""Carrying a result from one turn into the next."""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher

from ..core import Message, ToolCall, UserMessage
from .conversation import Exchange
from .deciding import worked
from .figures import free_figures, unsupported_figures
from .fitting import Prompt, clip
from .turn import Turn

_RECALLED_CHARS = 600


def new_figures(text: str, question: str, calls: Sequence[object] = ()) -> list[str]:
    """The figures of a reply that its question and calls did not bring to it."""
    given = free_figures(f"{question}\n{json.dumps(calls, default=str)}")
    return [figure for figure in dict.fromkeys(free_figures(text)) if figure not in given]


def result_of(exchange: Exchange) -> str | None:
    """The one figure that a turn found with its tools."""
    calls = [call.arguments for call in exchange.answer.tool_calls]
    if not calls or exchange.answer.status != "answered":
        return None
    printed = exchange.messages[-2].text.strip()
    if free_figures(printed) == [printed]:
        return printed
    found = new_figures(exchange.answer.answer, exchange.question, calls)
    return found[0] if len(found) == 1 else None


def last_result(turn: Turn) -> str | None:
    return result_of(turn.history[-1]) if turn.history else None


def with_reminder(turn: Turn, prompt: Prompt) -> Prompt:
    """The last result stands beside the request, and earlier turns shrink to their questions and results.

    Among earlier calls and whole sentences, a small model takes "that number" for any of the numbers there.
    Whether the request refers to the result, and where it goes in a call, stays for the model to say.
    """
    if not turn.aids.rewrite or (result := last_result(turn)) is None:
        return prompt
    request = UserMessage(f"The last result is {result}.\n{turn.question}")
    return Prompt(prompt.fixed, [request, *prompt.current[1:]], [_in_brief(each) for each in turn.history])


def _in_brief(exchange: Exchange) -> Sequence[Message]:
    result = result_of(exchange)
    answer = f"The result is {result}." if result else clip(exchange.answer.answer, _RECALLED_CHARS)
    return worked([(exchange.question, answer)])


def miscopied(turn: Turn, calls: Sequence[ToolCall]) -> list[str]:
    """Figures in the calls that nobody gave, and that look like one which was given and is left out."""
    written = json.dumps([call.arguments for call in calls]).replace("-", " - ")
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
