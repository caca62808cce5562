"""Messages and tools in the shape that chat templates and OpenAI-compatible servers share."""

import json
from typing import Any

from ..core import AssistantMessage, Message, ToolMessage, ToolSpec
from .tool_schema import plain_schema


def wire_tool(spec: ToolSpec, is_plain: bool = False) -> dict[str, Any]:
    parameters = plain_schema(spec.input_schema) if is_plain else spec.input_schema
    function = {"name": spec.name, "description": spec.description, "parameters": parameters}
    return {"type": "function", "function": function}


def wire_message(message: Message, arguments_as_text: bool = False) -> dict[str, Any]:
    """Templates take a call's arguments as an object, and servers as JSON text."""
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if isinstance(message, ToolMessage):
        wire |= {"tool_call_id": message.call_id, "name": message.name}
    if isinstance(message, AssistantMessage) and message.calls:
        wire["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": json.dumps(call.arguments) if arguments_as_text else call.arguments,
                },
            }
            for call in message.calls
        ]
    return wire
