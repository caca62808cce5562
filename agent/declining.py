"""Holding back a call to a tool that does not fit the request.

A small model nearly always writes a call, but the odds that it gave to an empty list of calls tell a misfit well.
How much of that doubt is too much depends on what it then wrote.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..core import Checked, ToolCall, ToolSpec
from ..models.call_format import LIST_FORMAT
from ..retrieval.words import query_terms
from .figures import free_figures, unsupported_figures
from .fitting import Prompt
from .turn import Steps, Turn

_NO_CALL = LIST_FORMAT.write(())
_OPENINGS = (f"{LIST_FORMAT.opening}{{", f"{LIST_FORMAT.opening}\n", _NO_CALL)
_DOUBT_WITH_GUESSES, _DOUBT_WITH_FIELDS, _DOUBT_WITH_FREE_TEXT = 0.15, 0.4, 0.5
# These often stand for words: "from rest", "once".
_UNSAID = {"0", "1", "0.0", "1.0"}
_SIGN = re.compile(r"(?<!\de)-")
# Only the year counts, since a month is given by its name and written as a number.
_DATE = re.compile(r"\b(\d{4})-\d\d-\d\d\b|\b\d\d?[-/]\d\d?[-/](\d{4})\b")


def declines(
    turn: Turn, prompt: Prompt, offered: Sequence[ToolSpec], call: ToolCall, follows_up: bool
) -> Steps[bool]:
    """`prompt` and `offered` are those that the call was written from, so the model has them cached."""
    spec = next((spec for spec in offered if spec.name == call.name), None)
    required = spec.input_schema.get("required", []) if spec else []
    values = list(_leaves([call.arguments[name] for name in required if name in call.arguments]))
    is_free_text = len(required) == 1 and isinstance(call.arguments.get(required[0]), str)
    # A search or a calculator is described so broadly that the model doubts it for most requests.
    if not values or (is_free_text and _passes_on(turn.question, values[0])):
        return False
    guessed = [] if is_free_text else _guessed(values, prompt)
    if follows_up and not guessed:
        return False
    limit = _DOUBT_WITH_GUESSES if guessed else _DOUBT_WITH_FREE_TEXT if is_free_text else _DOUBT_WITH_FIELDS
    choice = yield from turn.choose("call", prompt, _OPENINGS, offered)
    if choice.probabilities[_NO_CALL] < limit:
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
