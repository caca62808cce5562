"""Calls in a reply that was written without a grammar."""

import json
import re
from collections.abc import Sequence
from typing import Any

from ...core import ToolCall, ToolSpec

_WRAPPING = re.compile(r"</?tool_calls?>|```\w*")
_CALL_LIKE = re.compile(
    r"</?tool_(?:calls?|response)\b|\[TOOL_CALLS\]|<function=|<\|python_tag\|>|<tool\w*\Z"
    r"""|["'](?:arguments|parameters)["']|\{\s*(?:["']\w*["']?\s*:?\s*)?\Z"""
)
_NAMED = re.compile(r"""\{\s*["']name["']\s*:\s*["']([^"'\n]*)""")


def written_calls(text: str) -> tuple[ToolCall, ...]:
    """Those of a reply that is nothing but calls: bare, fenced or tagged. Beside prose, a call may be a quotation."""
    rest, values = _WRAPPING.sub("", text).strip(), []
    try:
        while rest:
            value, end = json.JSONDecoder(strict=False).raw_decode(rest)
            values += value if isinstance(value, list) else [value]
            rest = rest[end:].lstrip()
        return tuple(map(_as_call, values))
    except (ValueError, LookupError, TypeError, RecursionError):
        return ()


def looks_like_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    """Whether text that is no call holds one, or a broken one, and so must not be shown as the answer."""
    bare = _WRAPPING.sub("", text).strip().removeprefix("[")
    names = _NAMED.findall(text)
    return bool(_CALL_LIKE.search(text)) or any(
        bare.startswith(f"{spec.name}(") or any(map(spec.name.startswith, names)) for spec in tools
    )


def _as_call(value: Any) -> ToolCall:
    arguments = value["arguments" if "arguments" in value else "parameters"]
    return ToolCall(
        name=value["name"], arguments=json.loads(arguments) if isinstance(arguments, str) else arguments
    )
