"""What a person is shown before they approve a call."""

import json

from ..core import ToolCall


def call_in_full(call: ToolCall) -> str:
    """Characters that take no room on screen are spelled out, so that nothing passes unseen."""
    text = json.dumps(call.arguments, indent=2, ensure_ascii=False)
    return "".join(
        letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text
    )
