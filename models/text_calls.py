"""Tools, calls and results as plain text, for a server that has no place for them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from ..core import AssistantMessage, Message, Request, SystemMessage, ToolCall, ToolMessage, UserMessage
from ..core.tools import JsonSchema, ToolSpec
from .tool_schema import plain_schema

_INSTRUCTION = (
    "You have these tools:\n{tools}\n\n"
    'To call one, reply with nothing but {{"name": "...", "arguments": {{...}}}}. You then get its result.'
)


def with_tools_as_text(request: Request) -> Request:
    """The same request, with no tools and no tool messages."""
    messages = [_as_text(message) for message in request.messages]
    if request.tools:
        messages.insert(_leading_system_count(messages), SystemMessage(_instruction(request.tools)))
    # Many templates demand that roles alternate.
    runs = (list(run) for _, run in groupby(messages, key=lambda message: message.role))
    merged = [replace(run[0], text="\n\n".join(message.text for message in run)) for run in runs]
    schema = request.schema
    if request.tools and request.tool_choice == "required":
        schema = _call_schema(request.tools)
    return replace(request, messages=merged, tools=(), tool_choice="auto", schema=schema)


def read_calls(text: str, tools: Sequence[ToolSpec]) -> tuple[ToolCall, ...]:
    """Only a reply that is nothing but calls holds any. A call that is quoted in prose is not meant to run."""
    calls, rest = [], text.strip()
    while rest:
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(rest)
        except (ValueError, RecursionError):
            return ()
        match value:
            case {"name": str(name), "arguments": dict(arguments)} if name in (spec.name for spec in tools):
                calls.append(ToolCall(name=name, arguments=arguments))
            case _:
                return ()
        rest = rest[end:].lstrip()
    return tuple(calls)


def _as_text(message: Message) -> Message:
    if isinstance(message, ToolMessage):
        return UserMessage(f"The tool {message.name} returned:\n{message.text}")
    if isinstance(message, AssistantMessage) and message.calls:
        calls = [_json({"name": call.name, "arguments": call.arguments}) for call in message.calls]
        return AssistantMessage("\n".join(filter(None, [message.text, *calls])))
    return message


def _leading_system_count(messages: Sequence[Message]) -> int:
    return next((n for n, message in enumerate(messages) if message.role != "system"), len(messages))


def _instruction(tools: Sequence[ToolSpec]) -> str:
    lines = (f"- {t.name}: {t.description} Arguments: {_json(plain_schema(t.input_schema))}" for t in tools)
    return _INSTRUCTION.format(tools="\n".join(lines))


def _call_schema(tools: Sequence[ToolSpec]) -> JsonSchema:
    def shape(spec: ToolSpec) -> JsonSchema:
        arguments = plain_schema(spec.input_schema)
        if '"$ref"' in _json(arguments):  # It would point nowhere from inside another schema.
            arguments = {"type": "object"}
        properties = {"name": {"type": "string", "enum": [spec.name]}, "arguments": arguments}
        return {"type": "object", "properties": properties, "required": list(properties)}

    return {"anyOf": [shape(spec) for spec in tools]}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
