"""What a tool is to the rest of the system: a spec, a call and a result."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from pydantic import BaseModel, Field

from .context import CallContext
from .errors import SurefootError

JsonSchema = dict[str, Any]
ESSENTIAL: JsonSchema = {"x-essential": True}
"""In a parameter's schema: without it the call would do something else, so it is never left out as unasked for."""
FailureKind = Literal["unknown_tool", "invalid_arguments", "denied", "limit", "unavailable", "failed"]


class ToolSpec(BaseModel, frozen=True):
    name: str
    description: str
    input_schema: JsonSchema
    output_schema: JsonSchema | None = None
    read_only: bool = False
    destructive: bool = True
    open_world: bool = True
    polls: bool = False
    """The tool waits on something that changes, so repeating a call is not a sign of being stuck."""
    needs_approval: bool = False
    """A person must allow each call. True for every tool of an external server."""

    @property
    def is_known_read_only(self) -> bool:
        """A tool that needs approval may be a server's, whose hint is only a claim."""
        return self.read_only and not self.needs_approval

    @property
    def is_marked_destructive(self) -> bool:
        """By its author. For a tool with no mark, `destructive` only means that it may be."""
        return self.destructive and not self.read_only and "destructive" in self.model_fields_set

    @property
    def is_marked_open_world(self) -> bool:
        return self.open_world and "open_world" in self.model_fields_set


class ToolCall(BaseModel, frozen=True):
    name: str
    arguments: dict[str, Any]
    id: str = Field(default_factory=lambda: f"call_{uuid.uuid4().hex[:12]}")


class ToolResult(BaseModel, frozen=True):
    text: str
    """What the model reads."""
    data: dict[str, Any] | None = None
    """The same result for programs, matching the tool's output schema."""
    failure: FailureKind | None = None


class ToolError(SurefootError):
    """Raise inside a tool to give the model a failure of a chosen kind."""

    def __init__(self, message: str, kind: FailureKind = "failed") -> None:
        super().__init__(message)
        self.kind: FailureKind = kind


class Toolset(Protocol):
    def list_tools(self) -> Sequence[ToolSpec]: ...

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], context: CallContext | None = None
    ) -> ToolResult:
        """Run one tool. A failure is returned as a result; only `Cancelled` and interrupts are raised."""
        ...
