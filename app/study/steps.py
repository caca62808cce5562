"""How an answer came about: its calls and failed checks, from a run's events."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from ...core import Agreed, CallFinished, Checked, ToolCall, ToolResult

_RESULT_CHARS = 1500


class Step(BaseModel, frozen=True):
    name: str
    arguments: dict[str, Any] | None = None
    """None for a check."""
    result: str
    has_failed: bool


def steps_of(events: Iterable[object]) -> list[Step]:
    """Of the calls made in rehearsal, only those of the program that won."""
    steps = []
    for event in events:
        match event:
            case Agreed(reads=reads):
                steps += [_call(call, result) for call, result in reads]
            case CallFinished(call, result, in_rehearsal=False):
                steps.append(_call(call, result))
            case Checked(check, False, detail):
                steps.append(Step(name=check, result=detail, has_failed=True))
    return steps


def _call(call: ToolCall, result: ToolResult) -> Step:
    text = result.text[:_RESULT_CHARS] + " …" * (len(result.text) > _RESULT_CHARS)
    return Step(name=call.name, arguments=call.arguments, result=text, has_failed=bool(result.failure))
