"""One question's run: every prompt and tool call passes through here, under the limits, as events."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pydantic import BaseModel

from ..core import (
    AssistantMessage,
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
    Toolset,
    ToolSpec,
    UserMessage,
)
from .aids import Aids
from .conversation import Exchange
from .fitting import Prompt, clip, fit
from .limits import RunContext

T = TypeVar("T")
Steps = Generator[Event, None, T]
Approve = Callable[[ToolSpec, ToolCall], bool]


@dataclass
class Turn:
    question: str
    history: Sequence[Exchange]
    model: Model
    sessions: defaultdict[str, Session]
    """One for each purpose, so that each keeps its own instructions and examples cached."""
    tools: Toolset
    approve: Approve | None
    aids: Aids
    sampling: Sampling
    context: RunContext
    shape: type[BaseModel] | None = None
    """What the answer must parse as, if a program is asking."""
    standalone: str = field(init=False)
    messages: list[Message] = field(init=False)
    results: list[tuple[ToolCall, ToolResult]] = field(init=False, default_factory=list)
    answer_key: list[Citation] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        self.standalone = self.question
        self.messages = [UserMessage(self.question)]

    def generate(self, purpose: str, prompt: Prompt, request: Request, draft: bool = False) -> Steps[Reply]:
        budget, started = self.context.budget, time.monotonic()
        budget.check_time()
        budget.check_tokens()
        max_tokens = min(request.max_tokens, budget.tokens_left)
        request = replace(request, max_tokens=max_tokens, constrain=self.aids.grammar, sampling=self.sampling)
        request = fit(self.model, prompt, request)
        reply = yield from self._stream(purpose, request, draft)
        budget.spend_tokens(reply.usage.output_tokens)
        yield _prompted(purpose, request, reply, started)
        if reply.cut_off:
            budget.check_tokens()
        return reply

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
        """Run calls in order, and return the last result."""
        self.messages.append(AssistantMessage(preamble, calls))
        for call in calls:
            self._add_result(call, (yield from self.attempt(call)))
        return self.results[-1][1]

    def attempt(self, call: ToolCall) -> Steps[ToolResult]:
        """Run a call without adding it to the conversation. `keep` adds it."""
        spec = next((spec for spec in self.tools.list_tools() if spec.name == call.name), None)
        result = yield from self._call(spec, call)
        is_free_to_repeat = spec is not None and spec.read_only and not spec.needs_approval
        if result.failure == "unavailable" and is_free_to_repeat and self.aids.retry:
            return (yield from self._call(spec, call))
        return result

    def keep(self, call: ToolCall, result: ToolResult) -> None:
        self.messages.append(AssistantMessage(calls=(call,)))
        self._add_result(call, result)

    def but(self, **changes: Any) -> "Turn":
        """A view of this turn with other settings. It shares the messages, the results and the budget."""
        view = copy(self)
        vars(view).update(changes)
        return view

    def _add_result(self, call: ToolCall, result: ToolResult) -> None:
        self.results.append((call, result))
        text = f"Error ({result.failure}): {result.text}" if result.failure else result.text
        # About a third of the window, at three characters a token.
        self.messages.append(ToolMessage(clip(text, self.model.context_window), call.id, call.name))

    def _call(self, spec: ToolSpec | None, call: ToolCall) -> Steps[ToolResult]:
        budget = self.context.budget
        self.context.raise_if_cancelled()
        budget.take_step()
        if spec is None or not spec.polls:
            budget.check_repeat(call)
        yield CallStarted(call)
        started = time.monotonic()
        refusal = self._refusal(spec, call)
        self.context.raise_if_cancelled()
        result = refusal or self.tools.call_tool(call.name, call.arguments, self.context)
        budget.note_outcome(call, result)
        yield CallFinished(call, result, time.monotonic() - started)
        return result

    def _refusal(self, spec: ToolSpec | None, call: ToolCall) -> ToolResult | None:
        if spec is None or not spec.needs_approval:
            return None
        with self.context.budget.paused():
            if self.approve is not None and self.approve(spec, call):
                return None
        return ToolResult(
            text=f"The call to {call.name} was not allowed, so it was not made.", failure="denied"
        )


def _prompted(purpose: str, request: Request, outcome: Reply | Choice, started: float) -> Prompted:
    tools = tuple(spec.name for spec in request.tools)
    return Prompted(purpose, tuple(request.messages), tools, outcome, time.monotonic() - started)
