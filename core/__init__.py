"""The types that every other layer shares."""

from .answers import Agreement, Answer, CallSummary, Citation, Passage, Place
from .context import CallContext, Progress
from .errors import Cancelled, SurefootError
from .events import Agreed, CallFinished, CallStarted, Checked, Draft, Event, Finished, Prompted, Waiting
from .messages import AssistantMessage, Message, SystemMessage, ToolMessage, UserMessage
from .model import Choice, Model, Reply, Request, Sampling, Session, Usage
from .tools import FailureKind, JsonSchema, ToolCall, ToolError, ToolResult, Toolset, ToolSpec

__all__ = [
    "Agreed",
    "Agreement",
    "Answer",
    "AssistantMessage",
    "CallContext",
    "CallFinished",
    "CallStarted",
    "CallSummary",
    "Cancelled",
    "Checked",
    "Choice",
    "Citation",
    "Draft",
    "Event",
    "FailureKind",
    "Finished",
    "JsonSchema",
    "Message",
    "Model",
    "Passage",
    "Place",
    "Progress",
    "Prompted",
    "Reply",
    "Request",
    "Sampling",
    "Session",
    "SurefootError",
    "SystemMessage",
    "ToolCall",
    "ToolError",
    "ToolMessage",
    "ToolResult",
    "ToolSpec",
    "Toolset",
    "Usage",
    "UserMessage",
    "Waiting",
]
