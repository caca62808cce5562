"""Carrying a result from one turn into the next."""

import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from ..core import Message, SystemMessage, ToolCall, UserMessage
from .conversation import Exchange
from .deciding import worked
from .figures import unsupported_figures
from .fitting import Prompt, clip
from .turn import Steps, Turn

_RECALLED_CHARS, _SPELLED_CHARS = 600, 200
_LEAST_LIKELY = 0.1
_WORD = re.compile(r"[^\W\d]+")
# Two or three words, which "of" would make part of a longer phrase.
_PHRASES = [re.compile(rf"\b(?=([^\W\d]+(?: [^\W\d]+){{{more}}})\b(?! of\b))") for more in (1, 2)]
_SPELL = "The last result is {}. Put that figure into this message: {}"
_SPELLED = [
    (64, "Round {} to the nearest ten.", "what you got"),
    (318, "Fine. Find the page with {} as its heading. Who wrote it?", "this figure"),
    (62, "And how old is that tower?", ""),
    (45, "How much is left of 900 after paying {}?", "the sum above"),
    (12, "Print the square root of {}, in Python.", "the last total"),
]
_SPELLING = [
    SystemMessage("You rewrite a message so that it names the figure that it refers to. Do not answer it."),
    *worked([(_SPELL.format(n, text.format(words)), text.format(n)) for n, text, words in _SPELLED]),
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
    reminder = "" if is_spelled_out(turn) else f"The last result is the number {result}.\n"
    request = UserMessage(reminder + turn.question)
    return Prompt(prompt.fixed, [request, *prompt.current[1:]], [_in_brief(each) for each in turn.history])


def uses_last_result(turn: Turn, calls: Sequence[ToolCall]) -> bool:
    return (result := last_result(turn)) is not None and not unsupported_figures(result, [_written(calls)])


def is_spelled_out(turn: Turn) -> bool:
    return turn.question != turn.messages[0].text


def spelled_out(turn: Turn) -> Steps[Turn]:
    """The turn with the last result in place of the words that refer to it, if the model finds such words.

    Asked to rewrite the request, a small model often copies it. So it scores the request with each of its phrases
    replaced, and as it stands.
    """
    result, request = last_result(turn), turn.question
    if not turn.aids.rewrite or result is None or len(request) > _SPELLED_CHARS:
        return turn
    found = (match for pattern in _PHRASES for match in pattern.finditer(request))
    if not (
        options := list(dict.fromkeys(request[: m.start(1)] + result + request[m.end(1) :] for m in found))
    ):
        return turn
    prompt = Prompt(_SPELLING, [UserMessage(_SPELL.format(result, request))], lasting=True)
    # Without these, a wish to write "the result 45" would count for dropping the words after it.
    insertions = [
        f"{request[: word.end()]} {result}{request[word.end() :]}" for word in _WORD.finditer(request)
    ]
    odds = (yield from turn.choose("refer", prompt, [*options, *insertions, request])).probabilities
    if odds[best := max(options, key=lambda option: odds[option])] < _LEAST_LIKELY:
        return turn
    turn.standalone = best
    return turn.but(question=best)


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
