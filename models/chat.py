"""The one chat renderer: messages and tools to token ids, through the model's own template."""

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ..core import AssistantMessage, Message, SystemMessage, ToolMessage, ToolSpec
from .call_format import LIST_FORMAT, CallFormat, detect_format
from .wire import wire_message, wire_tool

# Put inside a control string, it leaves the text looking the same while no tokenizer or parser matches it.
INVISIBLE_BREAK = "\u200b"
_TAGS = ("<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<tools>", "</tools>")

_PLAIN_TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:\n{{ m.content }}{{ eos_token }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:\n{% endif %}"
)
_TOOL_INSTRUCTIONS = """You can call these tools:
<tools>{tools}</tools>

Write calls in exactly this format, with arguments of the right type and no other text:
<tool_call>[
{{"name": "tool_name", "arguments": {{"argument": "value"}}}}
]</tool_call>
If no tool is needed, the list is empty."""


class ChatRenderer:
    def __init__(self, tokenizer: Any, end_tokens: Sequence[int]) -> None:
        self.tokenizer = tokenizer
        self._template = None if tokenizer.chat_template else _PLAIN_TEMPLATE
        added = tokenizer.added_tokens_decoder.values()
        controls = {token.content for token in added if token.special or token.content.startswith(("<", "["))}
        starts = (
            f"(?<={re.escape(c[0])})(?={re.escape(c[1:])})" for c in sorted({*controls, *_TAGS}) if c[1:]
        )
        self._inside_control = re.compile("|".join(starts))
        native = detect_format(self._native, tokenizer.convert_ids_to_tokens(list(end_tokens)))
        self.has_native_tools = native is not None
        self.call_format: CallFormat = native or LIST_FORMAT
        self._has_system_role = self._accepts_system_role()

    def render(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> str:
        """The prompt for the next reply. Nothing in a message or a tool's spec becomes a control token."""
        return self._native(messages, tools, True) if self.has_native_tools else self._listed(messages, tools)

    def encode(self, prompt: str) -> list[int]:
        return self.tokenizer.encode(prompt, add_special_tokens=False, verbose=False)

    def defuse(self, value: Any) -> Any:
        """Break every control string in some text, or in the texts of a JSON value."""
        if isinstance(value, str):
            # A lone surrogate, as from an undecodable file name, would crash the tokenizer.
            return self._inside_control.sub(INVISIBLE_BREAK, value.encode(errors="replace").decode())
        if isinstance(value, dict):
            return {self.defuse(key): self.defuse(item) for key, item in value.items()}
        return [self.defuse(item) for item in value] if isinstance(value, list) else value

    def _apply(self, turns: list[dict[str, Any]], open_reply: bool = True, tools: Any = None) -> str:
        return self.tokenizer.apply_chat_template(
            turns,
            tools=tools,
            chat_template=self._template,
            tokenize=False,
            add_generation_prompt=open_reply,
            enable_thinking=False,
        )

    def _native(self, messages: Sequence[Message], tools: Sequence[ToolSpec], open_reply: bool) -> str:
        turns = [self.defuse(wire_message(message)) for message in messages]
        return self._apply(turns, open_reply, [self.defuse(wire_tool(spec)) for spec in tools] or None)

    def _listed(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> str:
        """For a template with no place for tools: specs, calls and results all travel as text."""
        system = [self.defuse(message.text) for message in messages if isinstance(message, SystemMessage)]
        if tools:
            specs = json.dumps([self.defuse(wire_tool(spec)) for spec in tools], ensure_ascii=False)
            system.append(_TOOL_INSTRUCTIONS.format(tools=specs))
        parts = [("system" if self._has_system_role else "user", text) for text in system]
        parts += [self._as_text(message) for message in messages if not isinstance(message, SystemMessage)]
        # Many templates demand that roles alternate.
        merged = groupby(parts, key=lambda part: part[0])
        return self._apply(
            [{"role": role, "content": "\n\n".join(t for _, t in run)} for role, run in merged]
        )

    def _as_text(self, message: Message) -> tuple[str, str]:
        text = self.defuse(message.text)
        if isinstance(message, ToolMessage):
            return "user", f"<tool_response>{text}</tool_response>"
        if isinstance(message, AssistantMessage) and message.calls:
            calls = [call.model_copy(update=self.defuse(call.model_dump())) for call in message.calls]
            text += self.call_format.write(calls)
        return message.role, text

    def _accepts_system_role(self) -> bool:
        try:
            return "probe" in self._apply(
                [{"role": "system", "content": "probe"}, {"role": "user", "content": "?"}]
            )
        except Exception:  # templates raise whatever they like at what they do not support
            return False
