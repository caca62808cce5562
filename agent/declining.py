"""Holding back a call to a tool that does not fit the request.

SmolLM2-1.7B was taught a sentence for that case and seldom writes it, but its odds rise for a misfit. They also
rise for a request that only implies the tool, so the model is then asked whether the tool would help.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..core import Checked, SystemMessage, ToolCall, ToolSpec, UserMessage
from ..retrieval.words import query_terms
from .deciding import worked
from .figures import free_figures, unsupported_figures
from .fitting import Prompt
from .shortlist import summary
from .turn import Steps, Turn

# Another model would give these sentences other odds.
_MEASURED_MODEL = "smollm2-1.7b-instruct"
_MISFIT = "The query cannot be answered with the provided tools."
_OPENINGS = ("<", "The given question lacks the parameters required by the function.", _MISFIT)
_LEAST_DOUBT = 0.001

_HELPS, _DOES_NOT = "Yes, that tool would help.", "No, that tool does something else."
_LEAST_NO, _LEAST_NO_WITH_GUESSES = 1 / 3, 0.1
_ASK = "Tool: {}. {}\nRequest: {}\nWould this tool help with the request?"
_EXAMPLES = [
    (
        "tide times",
        "Get the tide table for a beach.",
        "can we walk out to the island at Lindisfarne this afternoon",
        _HELPS,
    ),
    ("book table", "Reserve a table at a restaurant.", "What is the tallest mountain in Peru?", _DOES_NOT),
    (
        "loan payment",
        "Calculate the monthly payment on a loan.",
        "Calculate the tax on a salary of 40,000.",
        _DOES_NOT,
    ),
    ("find recipe", "Find recipes that use an ingredient.", "I've got too many leeks", _HELPS),
    ("film director", "Retrieve the director of a film.", "Who directed Alien?", _HELPS),
    ("planet mass", "Retrieve the mass of a planet.", "How far is Mars from the Sun?", _DOES_NOT),
]
_JUDGING = [
    SystemMessage("You judge whether a tool gives what a request needs."),
    *worked([(_ASK.format(*case), verdict) for *case, verdict in _EXAMPLES]),
]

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
    # A search or a sub-agent is described so broadly that the model doubts it for most requests.
    if not values or (is_free_text and _passes_on(turn.question, values[0])):
        return False
    may_derive = is_free_text or any(
        term.removesuffix("s") in _AMOUNTS for term in query_terms(turn.question)
    )
    guessed = [] if may_derive else _guessed(values, prompt)
    if follows_up and not guessed:
        return False
    choice = yield from turn.choose("call", prompt, _OPENINGS, offered)
    if choice.probabilities[_MISFIT] < _LEAST_DOUBT:
        return False
    asked = _ASK.format(re.sub(r"[_.]", " ", spec.name), summary(spec), turn.question)
    choice = yield from turn.choose(
        "fit", Prompt(_JUDGING, [UserMessage(asked)], lasting=True), [_HELPS, _DOES_NOT]
    )
    if choice.probabilities[_DOES_NOT] < (_LEAST_NO_WITH_GUESSES if guessed else _LEAST_NO):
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
