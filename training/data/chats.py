"""Conversations to train on, and their file format: JSON Lines of OpenAI-style messages and tools."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Json, ValidationError

from ...core import (
    AssistantMessage,
    Message,
    SurefootError,
    SystemMessage,
    ToolCall,
    ToolMessage,
    ToolSpec,
    UserMessage,
)
from ...core.errors import describe_invalid
from ...models.wire import wire_message, wire_tool
from ...retrieval.document import Unreadable
from .corpus import existing, read_decoded

_SHOWN_FAULTS = 5


@dataclass(frozen=True)
class Chat:
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    unscored: frozenset[int] = frozenset()
    """The places of assistant messages that are context, and not to be learned."""
    without_examples: str = ""
    """The digest of the worked examples that were taken out of its prompt, for the model to do without."""

    def as_line(self) -> str:
        messages = [
            wire_message(message) | ({"weight": 0} if place in self.unscored else {})
            for place, message in enumerate(self.messages)
        ]
        line = {"messages": messages, "tools": [wire_tool(spec) for spec in self.tools]}
        return json.dumps(
            line | ({"without_examples": self.without_examples} if self.without_examples else {})
        )


def teaches_when_to_call(chats: Iterable[Chat]) -> bool:
    """Whether, with tools on offer, they show a call, a reply without one, and a reply to a result."""
    shown = {
        (before.role, bool(reply.calls))
        for chat in chats
        for place, (before, reply) in enumerate(pairwise(chat.messages), 1)
        if chat.tools and isinstance(reply, AssistantMessage) and place not in chat.unscored
    }
    return shown >= {("user", True), ("user", False), ("tool", False)}


@dataclass(frozen=True)
class ChatFile:
    path: Path
    text: str
    chats: dict[int, Chat]
    """By line number."""


class _TextPart(BaseModel):
    text: str


class _CalledFunction(BaseModel):
    name: str
    arguments: dict[str, Any] | Json[dict[str, Any]] = {}


class _Call(BaseModel):
    id: str = ""
    function: _CalledFunction


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_TextPart] | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    weight: Literal[0, 1] = 1

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content)
        return self.content or ""


class _Function(BaseModel):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}


def _unwrapped(tool: Any) -> Any:
    return tool.get("function", tool) if isinstance(tool, dict) else tool


class _Line(BaseModel):
    messages: list[_Message]
    tools: list[Annotated[_Function, BeforeValidator(_unwrapped)]] | None = None
    without_examples: str = ""


def read_chat_files(roots: Sequence[str]) -> list[ChatFile]:
    """Each file named, and the .jsonl files directly in each folder named."""
    paths = [path for root in existing(roots) for path in _jsonl_files(root)]
    return [read_chat_file(path) for path in dict.fromkeys(paths)]


def _jsonl_files(root: Path) -> list[Path]:
    # As among notes, no link is followed: it could lead out of the folders that a job may read.
    inside = (path for path in root.glob("*") if path.suffix.lower() == ".jsonl" and not path.is_symlink())
    if not (files := [path for path in (sorted(inside) if root.is_dir() else [root]) if path.is_file()]):
        raise SurefootError(f"There is no .jsonl file of conversations at {root}.")
    return files


def read_chat_file(path: Path) -> ChatFile:
    try:
        text = read_decoded(path)
    except Unreadable as cause:
        raise SurefootError(f"Cannot read {path}: {cause}.") from None
    chats, faults = {}, []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                chats[number] = _chat(_Line.model_validate_json(line))
        except ValueError as error:
            faults.append(
                f"line {number}: {describe_invalid(error) if isinstance(error, ValidationError) else error}"
            )
    if faults:
        more = f"; and {len(faults) - _SHOWN_FAULTS:,} more lines" if len(faults) > _SHOWN_FAULTS else ""
        raise SurefootError(
            f'{path} is not chat JSONL, with one {{"messages": [...]}} on each line: '
            f"{'; '.join(faults[:_SHOWN_FAULTS])}{more}."
        )
    return ChatFile(path, text, chats)


def _chat(line: _Line) -> Chat:
    messages = list(_messages(line.messages))
    replies = {place for place, message in enumerate(messages) if isinstance(message, AssistantMessage)}
    unscored = frozenset(place for place in replies if not line.messages[place].weight)
    if replies == unscored:
        raise ValueError("it has no assistant message to learn from")
    if 0 in replies - unscored:
        raise ValueError("it begins with an assistant message, which answers nothing")
    tools = [
        ToolSpec(name=t.name, description=t.description, input_schema=t.parameters) for t in line.tools or ()
    ]
    return Chat(messages, tools, unscored, line.without_examples)


def _messages(written: Sequence[_Message]) -> Iterator[Message]:
    unanswered: list[ToolCall] = []
    for place, message in enumerate(written):
        if message.role == "assistant":
            unanswered = [
                ToolCall(
                    name=call.function.name, arguments=call.function.arguments, id=call.id or f"{place}-{i}"
                )
                for i, call in enumerate(message.tool_calls or ())
            ]
            if not (message.text.strip() or unanswered):
                raise ValueError(f"messages.{place} has neither content nor tool_calls")
            yield AssistantMessage(message.text, tuple(unanswered))
        elif message.role == "tool":
            if not unanswered:
                raise ValueError(f"messages.{place} is a tool's result, and follows no call")
            call = next((call for call in unanswered if call.id == message.tool_call_id), unanswered[0])
            unanswered.remove(call)
            yield ToolMessage(message.text, call.id, call.name)
        elif message.role == "user" and not message.text.strip():
            raise ValueError(f"messages.{place} has no content")
        else:
            yield UserMessage(message.text) if message.role == "user" else SystemMessage(message.text)
