"""Finding the calls in a reply that was written without a grammar."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from ..core import ToolCall, ToolSpec

_TAG = re.compile(r"</?tool_(?:calls?|response)\b|\[TOOL_CALLS\]|<function=|<\|python_tag\|>")
_NAMED = re.compile(r"""\{\s*["'](?:name|tool|function)["']\s*:\s*["']([^"'\n]*)(["']?)""")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_STARTS_WITH_ARGUMENTS = re.compile(r"""\{\s*["'](?:arguments|type["']\s*:\s*["']function)["']""")
_BARELY_BEGUN = re.compile(r"""(?:\{\s*(?:["'][a-z]*(?:["']\s*(?::\s*)?)?)?|<tool\w*)\Z""")
_OBJECT_START = re.compile(r"""\{\s*["']""")


def salvage_calls(text: str, tools: Sequence[ToolSpec]) -> tuple[ToolCall, ...]:
    """Calls written as JSON anywhere in the text: bare, fenced, tagged or after prose."""
    names = {spec.name for spec in tools}
    calls = (_as_call(value) for value in _objects(text))
    return tuple(call for call in calls if call and (call.name in names or _TAG.search(text)))


def looks_like_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    """Whether text in which no call was found is a broken one, and so must not be shown as the answer."""
    if any(pattern.search(text) for pattern in (_TAG, _STARTS_WITH_ARGUMENTS, _BARELY_BEGUN)):
        return True
    if any(_as_call(value, needs_arguments=True) for value in _objects(text)):
        return True
    for match in _NAMED.finditer(text):
        name, is_whole = match[1], bool(match[2])
        if any(spec.name == name if is_whole else spec.name.startswith(name) for spec in tools):
            return True
    bare = text.strip().strip("`").removeprefix("python").strip()
    return any(re.fullmatch(rf"\[?{re.escape(spec.name)}\(.*", bare, re.DOTALL) for spec in tools)


def _objects(text: str) -> Iterator[Any]:
    position, decoder = 0, json.JSONDecoder(strict=False)
    while match := _OBJECT_START.search(text, position):
        try:
            value, position = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            end = text.rfind("}") + 1
            value = _python_literal(text[match.start() : end])
            position = match.end() if value is None else end
        yield value


def _python_literal(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # about odd escapes
            return json.loads(json.dumps(ast.literal_eval(text)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _as_call(value: Any, needs_arguments: bool = False) -> ToolCall | None:
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("function"), dict):
        return _as_call(value["function"], needs_arguments)
    name = value.get("name") or value.get("tool") or value.get("function")
    missing = {} if len(value) == 1 and not needs_arguments else None
    arguments = next((value[key] for key in _ARGUMENT_KEYS if key in value), missing)
    if isinstance(arguments, str):
        arguments = next(_objects(arguments), None)
    return (
        ToolCall(name=name, arguments=arguments)
        if isinstance(name, str) and isinstance(arguments, dict)
        else None
    )
