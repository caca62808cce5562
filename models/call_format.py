"""How a model writes tool calls, read off its own chat template."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..core import AssistantMessage, Message, ToolCall, ToolSpec, UserMessage


@dataclass(frozen=True)
class CallFormat:
    """Calls are JSON objects, between `opening` and `closing` and apart by `separator`."""

    opening: str
    closing: str
    separator: str | None
    """None if the model makes one call at a time."""
    arguments_key: str = "arguments"

    @property
    def marker(self) -> str:
        """The text by which a reply shows that a call has begun."""
        return self.opening.rstrip("[ \n") or '{"name"'

    def write(self, calls: Sequence[ToolCall]) -> str:
        objects = ({"name": call.name, self.arguments_key: call.arguments} for call in calls)
        body = (self.separator or "").join(json.dumps(value, ensure_ascii=False) for value in objects)
        return self.opening + body + self.closing

    def read(self, text: str) -> tuple[ToolCall, ...]:
        """Parse text that the grammar of this format has accepted."""
        calls, position = [], len(self.opening)
        while text.startswith("{", position):
            value, position = json.JSONDecoder().raw_decode(text, position)
            calls.append(ToolCall(name=value["name"], arguments=value[self.arguments_key]))
            position += len(self.separator or "")
        return tuple(calls)


# SmolLM2's format, by its model card. It also serves every model whose template has no place for tools.
LIST_FORMAT = CallFormat("<tool_call>[", "]</tool_call>", ", ")

# For a template that lists tools and asks for these tags, but leaves it to us to write a call into a message.
TAGGED_FORMAT = CallFormat("<tool_call>\n", "\n</tool_call>", "\n</tool_call>\n<tool_call>\n")

PROBE_TOOL = ToolSpec(name="probe", description="A probe.", input_schema={"type": "object", "properties": {}})

_PROBE = re.compile(r'\{"name": "probe", "(\w+)": \{"x": 1\}\}')
# Templates differ in whether the prompt, the finished reply or both get one.
_EMPTY_REASONING = re.compile(r"<think>\s*</think>\s*")


def detect_format(
    render: Callable[[Sequence[Message], Sequence[ToolSpec], bool], str], end_markers: Sequence[str]
) -> CallFormat | None:
    """Have the template write known calls, and see what it puts around them. None if it writes no JSON call."""
    tools, question = [PROBE_TOOL], UserMessage("?")

    def pieces(count: int) -> list[str]:
        calls = tuple(ToolCall(name="probe", arguments={"x": 1}) for _ in range(count))
        try:
            prompt = render([question], tools, True)
            whole = render([question, AssistantMessage(calls=calls)], tools, False)
        except Exception:  # templates raise whatever they like at what they do not support
            return []
        prompt, whole = (_EMPTY_REASONING.sub("", text) for text in (prompt, whole))
        shows_tools = "probe" in prompt
        return _PROBE.split(whole.removeprefix(prompt)) if shows_tools and whole.startswith(prompt) else []

    one, two = pieces(1), pieces(2)
    if len(one) != 3:
        return None
    opening, arguments_key, closing = one
    for marker in end_markers:
        closing = closing.partition(marker)[0]
    return CallFormat(opening, closing, two[2] if len(two) == 5 else None, arguments_key)
