"""The messages of a conversation, as a tagged union."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from .tools import ToolCall


@dataclass(frozen=True)
class SystemMessage:
    text: str
    role: Literal["system"] = field(default="system", kw_only=True)


@dataclass(frozen=True)
class UserMessage:
    text: str
    role: Literal["user"] = field(default="user", kw_only=True)


@dataclass(frozen=True)
class AssistantMessage:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    role: Literal["assistant"] = field(default="assistant", kw_only=True)


@dataclass(frozen=True)
class ToolMessage:
    text: str
    call_id: str
    name: str
    role: Literal["tool"] = field(default="tool", kw_only=True)


Message = Annotated[SystemMessage | UserMessage | AssistantMessage | ToolMessage, Field(discriminator="role")]
