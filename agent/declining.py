"""Holding back a call to a tool that does not fit the request.

SmolLM2-1.7B was taught a sentence for that case and seldom writes it, but the odds that it gives to the sentence
rise a hundredfold for a misfit. How much of that doubt is too much depends on the call that it wrote instead.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..core import Checked, ToolCall, ToolSpec
from ..retrieval.words import query_terms
from .figures import free_figures, unsupported_figures
from .fitting import Prompt
from .turn import Steps, Turn

# Another model would give these sentences other odds.
_MEASURED_MODEL = "smollm2-1.7b-instruct"
_MISFIT = "The query cannot be answered with the provided tools."
_OPENINGS = ("<", "The given question lacks the parameters required by the function.", _MISFIT)
_DOUBT, _DOUBT_WITH_GUESSES = 0.015, 0.001
# These often stand for words: "from rest", "once".
_UNSAID = {"0", "1", "0.0", "1.0"}
# From these a figure is worked out, and not guessed: "half an hour" is 30.
_AMOUNTS = {"half", "quarter", "couple", "dozen", "noon", "midnight", "hour", "week", "fortnight", "decade"}
_SIGN = re.compile(r"(?<!\de)-")
# Only the year counts, since a month is given by its name and written as a number.
_DATE = re.compile(r"\b(\d{4})-\d\d-\d\d\b|\b\d\d?[-/]\d\d?[-/](\d{4})\b")


def declines(
    turn: Turn, prompt: Prompt, offered: Sequence[ToolSpec], call: ToolCall, follows_up: bool
) -> Steps[bool]:
    """`prompt` and `offered` are those that the call was written from, so the model has them cached."""
    spec = next((spec for spec in offered if spec.name == call.name), None)
    # A needless look-up costs seconds, and a refused one costs the answer.
    if spec is None or spec.read_only or _MEASURED_MODEL not in turn.model.name.lower():
        return False
    required = spec.input_schema.get("required", [])
    values = list(_leaves([call.arguments[name] for name in required if name in call.arguments]))
    is_free_text = len(required) == 1 and isinstance(call.arguments.get(required[0]), str)
    # A search or a calculator is described so broadly that the model doubts it for most requests.
    if not values or (is_free_text and _passes_on(turn.question, values[0])):
        return False
    may_derive = is_free_text or _AMOUNTS.intersection(query_terms(turn.question))
    guessed = [] if may_derive else _guessed(values, prompt)
    if follows_up and not guessed:
        return False
    choice = yield from turn.choose("call", prompt, _OPENINGS, offered)
    if choice.probabilities[_MISFIT] < (_DOUBT_WITH_GUESSES if guessed else _DOUBT):
        return False
    cause = f"needs figures that nobody gave: {', '.join(guessed)}" if guessed else "does not fit the request"
    yield Checked("fit", False, f"{call.name} {cause}")
    return True


def _passes_on(request: str, text: str) -> bool:
    """Whether the text holds all of the request's figures, or half of its words."""
    if free_figures(request) and not unsupported_figures(_unsigned(request), [_unsigned(text)]):
        return True
    terms = set(query_terms(request))
    return 2 * len(terms.intersection(query_terms(text))) >= len(terms)


def _guessed(values: Sequence[str], prompt: Prompt) -> list[str]:
    messages = [*prompt.fixed[:1], *(m for each in prompt.history for m in each), *prompt.current]
    said = [_unsigned(message.text) for message in messages]
    written = (figure for value in values for figure in free_figures(_unsigned(_DATE.sub(r"\1\2", value))))
    return [f for f in dict.fromkeys(written) if f not in _UNSAID and unsupported_figures(f, said)]


def _unsigned(text: str) -> str:
    return _SIGN.sub(" ", text)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    else:
        yield value if isinstance(value, str) else json.dumps(value)
