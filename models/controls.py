"""Keeping text from being read as a model's control tokens."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

# Put inside a control string, it leaves the text looking the same while no tokenizer or parser matches it.
INVISIBLE_BREAK = "\u200b"

_TOOL_TAGS = ("<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<tools>", "</tools>")

# A server's tokenizer is unknown, so this matches the first character of the common families' controls.
COMMON_CONTROLS = re.compile(
    r"<(?=[|｜]\S|/?(?:s|bos|eos|think|tools|tool_call|tool_response|(?:start|end)_of_turn)>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS)\])"
)


def control_pattern(controls: Iterable[str]) -> re.Pattern[str]:
    """Matches the first character of each of these strings, and of the tags around tools."""
    by_first = groupby(sorted({*controls, *_TOOL_TAGS}), key=lambda control: control[0])
    rests = {first: "|".join(re.escape(c[1:]) for c in group if c[1:]) for first, group in by_first}
    return re.compile("|".join(f"{re.escape(first)}(?={rest})" for first, rest in rests.items() if rest))


def defuse(value: Any, controls: re.Pattern[str]) -> Any:
    """Break every control string in some text, or in the texts of a JSON value."""
    if isinstance(value, str):
        # A lone surrogate, as from an undecodable file name, would crash the tokenizer.
        return controls.sub(rf"\g<0>{INVISIBLE_BREAK}", value.encode(errors="replace").decode())
    if isinstance(value, dict):
        return {defuse(key, controls): defuse(item, controls) for key, item in value.items()}
    return [defuse(item, controls) for item in value] if isinstance(value, list | tuple) else value
