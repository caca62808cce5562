"""The one chat renderer: messages and tools to token ids, through the model's own template."""

import hashlib
import json
import re
import uuid
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from jinja2 import TemplateError

from ..core import AssistantMessage, Message, SurefootError, SystemMessage, ToolMessage, ToolSpec, UserMessage
from .call_format import LIST_FORMAT, PROBE_TOOL, TAGGED_FORMAT, CallFormat, detect_format
from .controls import control_pattern, defuse
from .reply_text import END_THINK, THINK
from .wire import wire_message, wire_tool

TAUGHT_CALLING = "knows_when_to_call"
"""In tokenizer_config.json: the template has no place for tools, but the model was finetuned on our listing."""
TAUGHT_EXAMPLES = "learned_examples"
"""In tokenizer_config.json: digests of the worked examples that finetuning has made needless."""

# A word that a template looks for in a message, to change its mode: "/think".
_SWITCH = re.compile(r"""["'](/\w+)["'] in """)
_TODAY = uuid.uuid4().hex
_UNDATED = "{% macro strftime_now(layout) %}" + _TODAY + "{% endmacro %}\n"
_DATED_LINE = re.compile(f"^.*{_TODAY}.*\n?", re.MULTILINE)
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


class Scored(NamedTuple):
    """Token ids, and for each whether training takes a loss on it."""

    ids: list[int]
    mask: list[bool]


class ChatRenderer:
    def __init__(self, tokenizer: Any, end_tokens: Sequence[int]) -> None:
        self.tokenizer = tokenizer
        self._template = None if tokenizer.chat_template else _PLAIN_TEMPLATE
        added = tokenizer.added_tokens_decoder.values()
        controls = [token.content for token in added if token.special or token.content.startswith(("<", "["))]
        self._control_pattern = control_pattern([*controls, *_SWITCH.findall(str(tokenizer.chat_template))])
        self._end_markers = tokenizer.convert_ids_to_tokens(list(end_tokens))
        native = detect_format(self._native, self._end_markers)
        self.has_native_tools = native is not None
        self._lists_tools = not native and self._asks_for_tagged_calls()
        self.call_format: CallFormat = native or (TAGGED_FORMAT if self._lists_tools else LIST_FORMAT)
        self._has_system_role = self._accepts_system_role()
        # A tool model's template writes calls, and has no place for instructions.
        is_tool_model = self.has_native_tools and not self._has_system_role
        self.knows_when_to_call = is_tool_model or tokenizer.init_kwargs.get(TAUGHT_CALLING) is True

    def needed(self, messages: Sequence[Message], lasting: int) -> Sequence[Message]:
        """Without the worked examples among the first `lasting`, if the model was taught to do without just those."""
        learned = self.tokenizer.init_kwargs.get(TAUGHT_EXAMPLES)
        if not learned or examples_digest(messages[:lasting]) not in learned:
            return messages
        return without_examples(messages, lasting)

    def render(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> str:
        """The prompt for the next reply. Nothing in a message or a tool's spec becomes a control token."""
        try:
            if not self.has_native_tools:
                return self._listed(messages, tools)
            is_single = self.call_format.separator is None
            return self._native(_one_call_each(messages) if is_single else messages, tools, True)
        except TemplateError as error:
            raise SurefootError(f"The model's chat template refuses this conversation: {error}") from error

    def encode(self, prompt: str) -> list[int]:
        return self.tokenizer.encode(prompt, add_special_tokens=False, verbose=False)

    def encode_replies(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec] = (), unscored: Collection[int] = ()
    ) -> list[Scored]:
        """Each assistant message after the very prompt that it would get, with the loss on it alone.

        That is one sequence, unless the template rewrites earlier turns. `unscored` are places in `messages`.
        """
        if self.call_format.separator is None and not unscored:
            messages = _one_call_each(messages)
        texts: list[tuple[str, list[range]]] = []
        for place, message in enumerate(messages):
            if isinstance(message, AssistantMessage) and place not in unscored:
                prompt = self.render(messages[:place], tools)
                text = prompt + self._as_text(message)[1] + self._end_markers[0]
                earlier = texts.pop()[1] if texts and prompt.startswith(texts[-1][0]) else []
                texts.append((text, [*earlier, range(len(prompt), len(text))]))
        return [self._scored(text, replies) for text, replies in texts]

    def _scored(self, text: str, replies: Sequence[range]) -> Scored:
        encoded = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        characters = {place for reply in replies for place in reply}
        return Scored(encoded["input_ids"], [end - 1 in characters for _, end in encoded["offset_mapping"]])

    def defuse(self, value: Any) -> Any:
        return defuse(value, self._control_pattern)

    def _apply(self, turns: list[dict[str, Any]], open_reply: bool = True, tools: Any = None) -> str:
        text = self.tokenizer.apply_chat_template(
            turns,
            tools=tools,
            chat_template=_UNDATED + self.tokenizer.get_chat_template(self._template, tools),
            tokenize=False,
            add_generation_prompt=open_reply,
            enable_thinking=False,
        )
        # With today's date near its top, no prompt would match the prefix that was saved yesterday.
        text = _DATED_LINE.sub("", text) if _TODAY in text else text
        # Some templates open the reasoning whatever they are told. Closing it at once turns it off.
        return f"{text}\n{END_THINK}\n\n" if text.endswith(f"{THINK}\n") else text

    def _native(self, messages: Sequence[Message], tools: Sequence[ToolSpec], open_reply: bool) -> str:
        turns = [self.defuse(wire_message(message)) for message in messages]
        return self._apply(turns, open_reply, [self.defuse(wire_tool(spec)) for spec in tools] or None)

    def _listed(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> str:
        """For a template with no place for calls: they and their results travel as text, and the specs may too."""
        system = [self.defuse(message.text) for message in messages if isinstance(message, SystemMessage)]
        specs = [self.defuse(wire_tool(spec)) for spec in tools]
        if specs and not self._lists_tools:
            system.append(_TOOL_INSTRUCTIONS.format(tools=json.dumps(specs, ensure_ascii=False)))
        parts = [("system" if self._has_system_role else "user", text) for text in system]
        parts += [self._as_text(message) for message in messages if not isinstance(message, SystemMessage)]
        # Many templates demand that roles alternate.
        merged = groupby(parts, key=lambda part: part[0])
        turns = [{"role": role, "content": "\n\n".join(text for _, text in run)} for role, run in merged]
        return self._apply(turns, tools=specs if specs and self._lists_tools else None)

    def _as_text(self, message: Message) -> tuple[str, str]:
        text = self.defuse(message.text)
        if isinstance(message, ToolMessage):
            return "user", f"<tool_response>{text}</tool_response>"
        if isinstance(message, AssistantMessage) and message.calls:
            calls = [call.model_copy(update=self.defuse(call.model_dump())) for call in message.calls]
            text += self.call_format.write(calls)
        return message.role, text

    def _asks_for_tagged_calls(self) -> bool:
        try:
            prompt = self._native([UserMessage("?")], [PROBE_TOOL], True)
        except Exception:  # templates raise whatever they like at what they do not support
            return False
        return PROBE_TOOL.name in prompt and f'{TAGGED_FORMAT.opening}{{"name"' in prompt

    def _accepts_system_role(self) -> bool:
        try:
            return "probe" in self._apply(
                [{"role": "system", "content": "probe"}, {"role": "user", "content": "?"}]
            )
        except Exception:  # templates raise whatever they like at what they do not support
            return False


def examples_digest(fixed: Sequence[Message]) -> str:
    return hashlib.sha256(json.dumps([[each.role, each.text] for each in fixed]).encode()).hexdigest()[:16]


def without_examples(messages: Sequence[Message], lasting: int) -> list[Message]:
    return [*(each for each in messages[:lasting] if isinstance(each, SystemMessage)), *messages[lasting:]]


def _one_call_each(messages: Sequence[Message]) -> list[Message]:
    """For a template that refuses several calls in a message: each call, and then its result."""
    results = {message.call_id: message for message in messages if isinstance(message, ToolMessage)}
    split: list[Message] = []
    moved: set[str] = set()
    for message in messages:
        if isinstance(message, AssistantMessage) and len(message.calls) > 1:
            for call in message.calls:
                split.append(AssistantMessage(calls=(call,)))
                split += [results[call.id]] if call.id in results else []
                moved.add(call.id)
        elif not (isinstance(message, ToolMessage) and message.call_id in moved):
            split.append(message)
    return split
