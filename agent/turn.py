"""One question's run: every prompt and tool call passes through here, under the limits, as events."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TypeVar

from pydantic import BaseModel

from ..core import (
    AssistantMessage,
    CallContext,
    CallFinished,
    CallStarted,
    Choice,
    Citation,
    Draft,
    Event,
    Message,
    Model,
    Prompted,
    Reply,
    Request,
    Sampling,
    Session,
    ToolCall,
    ToolMessage,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from ..core.effort import Effort
from ..models.reply_text import without_streaming
from ..tools import Toolbox
from .aids import Aids
from .conversation import Card, Exchange
from .limits import RunContext
from .window import Prompt, clip, fit

T = TypeVar("T")
Steps = Generator[Event, None, T]
Approve = Callable[[ToolSpec, ToolCall], bool]
Outcome = tuple[ToolCall, ToolResult]

_POLL_SECONDS = 0.1


@dataclass
class Turn:
    question: str
    history: Sequence[Exchange]
    model: Model
    sessions: defaultdict[str, Session]
    """One for each purpose, so that each keeps its own instructions and examples cached."""
    tools: Toolbox
    approve: Approve | None
    aids: Aids
    effort: Effort
    sampling: Sampling
    context: RunContext
    shape: type[BaseModel] | None = None
    """What the answer must parse as, if a program is asking."""
    standalone: str = field(init=False)
    messages: list[Message] = field(init=False)
    results: list[Outcome] = field(init=False, default_factory=list)
    changes: list[Outcome] = field(init=False, default_factory=list)
    """Every call that reached a tool which may change something, whatever came of it."""
    card: Card | None = field(init=False, default=None)
    answer_key: list[Citation] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        self.standalone = self.question
        self.messages = [UserMessage(self.question)]

    def generate(self, purpose: str, prompt: Prompt, request: Request, draft: bool = False) -> Steps[Reply]:
        request, started = self._fitted(prompt, request, 1), time.monotonic()
        reply = yield from self._stream(purpose, request, draft)
        self.context.budget.spend_tokens(reply.usage.output_tokens)
        yield _prompted(purpose, request, reply, started)
        if reply.cut_off:
            self.context.budget.check_tokens()
        return reply

    def sample(
        self, purpose: str, request: Request, rows: Sequence[tuple[Prompt, Sampling]]
    ) -> Steps[list[Reply]]:
        """One reply for each row. A model that batches writes them together, over one copy of what they share."""
        started, width = time.monotonic(), self.model.batch_size
        requests = [replace(self._fitted(prompt, request, len(rows)), sampling=each) for prompt, each in rows]
        sessions = [self.sessions[f"{purpose} {row % width}"] for row in range(len(requests))]
        # The threads get a signal of their own, so that stopping them does not cancel the caller.
        shared, replies = CallContext(self.context.on_progress), []
        with ThreadPoolExecutor(width) as pool:
            try:
                for first in range(0, len(requests), width):
                    pairs = zip(sessions[first : first + width], requests[first:], strict=False)
                    running = [pool.submit(without_streaming, s.stream(each, shared)) for s, each in pairs]
                    while wait(running, _POLL_SECONDS).not_done:
                        self.context.raise_if_cancelled()
                        self.context.budget.check_time()
                    replies += [each.result() for each in running]
            finally:
                shared.cancel.set()
        self.context.budget.spend_tokens(sum(reply.usage.output_tokens for reply in replies))
        yield from (_prompted(purpose, *pair, started) for pair in zip(requests, replies, strict=True))
        return replies

    def _fitted(self, prompt: Prompt, request: Request, count: int) -> Request:
        budget = self.context.budget
        budget.check_time()
        budget.check_tokens()
        max_tokens = min(request.max_tokens, -(-budget.tokens_left // count))
        request = replace(request, max_tokens=max_tokens, constrain=self.aids.grammar, sampling=self.sampling)
        return fit(self.model, prompt, request)

    def _stream(self, purpose: str, request: Request, draft: bool) -> Steps[Reply]:
        # Closed at once when the run ends early, so that a server stops generating too.
        with closing(self.sessions[purpose].stream(request, self.context)) as stream:
            while True:
                try:
                    text = next(stream)
                except StopIteration as end:
                    return end.value
                self.context.budget.check_time()
                if draft:
                    yield Draft(text)

    def choose(
        self, purpose: str, prompt: Prompt, options: Sequence[str], tools: Sequence[ToolSpec] = ()
    ) -> Steps[Choice]:
        self.context.budget.check_time()
        started = time.monotonic()
        request = fit(self.model, prompt, Request(tools=tools, max_tokens=64))
        choice = self.sessions[purpose].choose(request, options, self.context)
        self.context.budget.spend_tokens(choice.usage.output_tokens)
        yield _prompted(purpose, request, choice, started)
        return choice

    def call(self, *calls: ToolCall, preamble: str = "") -> Steps[ToolResult]:
        """Run calls in order, a step each, and return the last result."""
        self.messages.append(AssistantMessage(preamble, calls))
        for call in calls:
            self.context.budget.take_step()
            if (spec := self._spec(call)) is None or not spec.polls:
                self.context.budget.check_repeat(call)
            self._add_result(call, result := (yield from self.attempt(call)))
            self.context.budget.note_outcome(call, result)
        return self.results[-1][1]

    def attempt(self, call: ToolCall, in_rehearsal: bool = False) -> Steps[ToolResult]:
        """Run a call without taking a step, or adding it to the conversation. `keep` adds it."""
        spec = self._spec(call)
        result = yield from self._call(spec, call, in_rehearsal)
        if result.failure == "unavailable" and spec and spec.is_known_read_only and self.aids.retry:
            return (yield from self._call(spec, call, in_rehearsal))
        return result

    def keep(self, call: ToolCall, result: ToolResult) -> None:
        self.messages.append(AssistantMessage(calls=(call,)))
        self._add_result(call, result)

    def _spec(self, call: ToolCall) -> ToolSpec | None:
        return next((spec for spec in self.tools.list_tools() if spec.name == call.name), None)

    def _add_result(self, call: ToolCall, result: ToolResult) -> None:
        self.results.append((call, result))
        text = f"Error ({result.failure}): {result.text}" if result.failure else result.text
        # About a third of the window, at three characters a token.
        self.messages.append(ToolMessage(clip(text, self.model.context_window), call.id, call.name))

    def _call(self, spec: ToolSpec | None, call: ToolCall, in_rehearsal: bool) -> Steps[ToolResult]:
        self.context.raise_if_cancelled()
        self.context.budget.check_time()
        yield CallStarted(call, in_rehearsal=in_rehearsal)
        started = time.monotonic()
        refusal = self._refusal(spec, call)
        self.context.raise_if_cancelled()
        result = refusal or self.tools.call_tool(call.name, call.arguments, self.context)
        if spec and not spec.read_only and not refusal:
            self.changes.append((call, result))
        yield CallFinished(call, result, time.monotonic() - started, in_rehearsal=in_rehearsal)
        return result

    def _refusal(self, spec: ToolSpec | None, call: ToolCall) -> ToolResult | None:
        if spec is None or not (spec.needs_approval or (self.approve and spec.is_marked_destructive)):
            return None
        with self.context.budget.paused():
            if self.approve is not None and self.approve(spec, call):
                return None
        return ToolResult(
            text=f"The call to {call.name} was not allowed, so it was not made.", failure="denied"
        )


def _prompted(purpose: str, request: Request, outcome: Reply | Choice, started: float) -> Prompted:
    tools = tuple(spec.name for spec in request.tools)
    seconds = time.monotonic() - started
    return Prompted(purpose, tuple(request.messages), tools, outcome, seconds, request.lasting)
