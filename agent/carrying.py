"""Carrying a result from one turn into the next."""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher

from ..core import Message, ToolCall, UserMessage
from .conversation import Exchange
from .deciding import worked
from .figures import unsupported_figures
from .fitting import Prompt, clip
from .turn import Turn

_RECALLED_CHARS = 600


def last_result(turn: Turn) -> str | None:
    return turn.history[-1].result if turn.history else None


def with_reminder(turn: Turn, prompt: Prompt) -> Prompt:
    """The last result stands beside the request, and earlier turns shrink to their questions and results.

    Among earlier calls and whole sentences, a small model takes "that number" for any of the numbers there.
    Whether the request refers to the result, and where it goes in a call, stays for the model to say.
    """
    if not turn.aids.rewrite or (result := last_result(turn)) is None:
        return prompt
    request = UserMessage(f"The last result is the number {result}.\n{turn.question}")
    return Prompt(prompt.fixed, [request, *prompt.current[1:]], [_in_brief(each) for each in turn.history])


def _in_brief(exchange: Exchange) -> Sequence[Message]:
    result = exchange.result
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
