"""The types that every other layer shares."""

from .answers import Answer, CallSummary, Citation, Passage, Place
from .context import CallContext, Progress
from .errors import Cancelled, SurefootError
from .tools import FailureKind, JsonSchema, ToolCall, ToolError, ToolResult, Toolset, ToolSpec

__all__ = [
    "Answer",
    "CallContext",
    "CallSummary",
    "Cancelled",
    "Citation",
    "FailureKind",
    "JsonSchema",
    "Passage",
    "Place",
    "Progress",
    "SurefootError",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "ToolSpec",
    "Toolset",
]
