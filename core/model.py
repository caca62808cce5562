"""What the loop needs of a language model, whether it runs in this process or behind a URL."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from .context import CallContext
from .messages import Message
from .tools import JsonSchema, ToolCall, ToolSpec


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    top_p: float = 0.95
    seed: int = 0


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message] = ()
    tools: Sequence[ToolSpec] = ()
    tool_choice: Literal["auto", "none", "required"] = "auto"
    max_calls: int = 8
    schema: JsonSchema | None = None
    """The reply is JSON of this shape."""
    start: str = ""
    """The reply's first characters. A server may ignore this."""
    stop: tuple[str, ...] = ()
    max_tokens: int = 400
    sampling: Sampling = field(default_factory=Sampling)
    constrain: bool = True
    """Decode calls and JSON under a grammar, where the back end can."""
    lasting: int = 0
    """How many leading messages hold nothing of the user's and never change, so their cache may be saved."""


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0
    """The part of `prompt_tokens` that was not computed again."""
    output_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class Choice:
    probabilities: dict[str, float]
    usage: Usage = field(default_factory=Usage)

    @property
    def best(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


class Session(Protocol):
    """One line of prompts. It owns their cache, so one session never evicts another."""

    def stream(self, request: Request, context: CallContext) -> Generator[str, None, Reply]:
        """Yield the reply's text as it comes, and return the whole reply."""
        ...

    def choose(self, request: Request, options: Sequence[str], context: CallContext) -> Choice:
        """Which of a few replies the model would give."""
        ...


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def context_window(self) -> int: ...

    @property
    def knows_when_to_call(self) -> bool:
        """Whether it was trained here to make calls one by one. Then it gets the plain loop, not the planner."""
        ...

    @property
    def batch_size(self) -> int:
        """How many sessions, each on its own thread, it serves in about the time of a few."""
        ...

    def count_tokens(self, request: Request) -> int: ...

    def open_session(self) -> Session: ...
