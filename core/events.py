"""Everything that happens in a run, as one stream of typed events."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from .answers import Agreement, Answer
from .messages import Message
from .model import Choice, Reply
from .tools import ToolCall, ToolResult


@dataclass(frozen=True)
class Draft:
    """More text of a reply that has not been checked. The next `Prompted` ends the draft."""

    text: str
    kind: Literal["draft"] = field(default="draft", kw_only=True)


@dataclass(frozen=True)
class Prompted:
    """The model has replied to a prompt, or chosen among options."""

    purpose: str
    messages: tuple[Message, ...]
    tools: tuple[str, ...]
    outcome: Reply | Choice
    seconds: float
    lasting: int = 0
    """How many of the messages are instructions and worked examples that never change."""
    kind: Literal["prompted"] = field(default="prompted", kw_only=True)


@dataclass(frozen=True)
class CallStarted:
    call: ToolCall
    in_rehearsal: bool = field(default=False, kw_only=True)
    """A read by a program that may yet be outvoted."""
    kind: Literal["call_started"] = field(default="call_started", kw_only=True)


@dataclass(frozen=True)
class CallFinished:
    call: ToolCall
    result: ToolResult
    seconds: float
    in_rehearsal: bool = field(default=False, kw_only=True)
    kind: Literal["call_finished"] = field(default="call_finished", kw_only=True)


@dataclass(frozen=True)
class Checked:
    check: str
    passed: bool
    detail: str = ""
    kind: Literal["checked"] = field(default="checked", kw_only=True)


@dataclass(frozen=True)
class Agreed:
    """Enough programs agree. The changes that they intend come next."""

    agreement: Agreement
    reads: tuple[tuple[ToolCall, ToolResult], ...]
    """The calls that this program made in rehearsal."""
    intended: tuple[ToolCall, ...]
    kind: Literal["agreed"] = field(default="agreed", kw_only=True)


@dataclass(frozen=True)
class Waiting:
    """From here the run only waits on work elsewhere, so a caller may give out this answer and read on later."""

    answer: Answer
    kind: Literal["waiting"] = field(default="waiting", kw_only=True)


@dataclass(frozen=True)
class Finished:
    """The last event of every run."""

    answer: Answer
    kind: Literal["finished"] = field(default="finished", kw_only=True)


Event = Annotated[
    Draft | Prompted | CallStarted | CallFinished | Checked | Agreed | Waiting | Finished,
    Field(discriminator="kind"),
]
