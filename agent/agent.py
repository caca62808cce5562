"""An agent: a model, its tools, its limits, and the policy that drives them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Annotated, Protocol, TypeVar, runtime_checkable

from pydantic import BaseModel, Field, ValidationError

from ..core import (
    Answer,
    AssistantMessage,
    CallContext,
    CallSummary,
    Event,
    FailureKind,
    Finished,
    Message,
    Model,
    Request,
    Sampling,
    SurefootError,
    ToolError,
    ToolMessage,
    Toolset,
    UserMessage,
)
from ..core.effort import DEFAULT_EFFORT, ROUNDS, Effort
from ..tools import Tool, Toolbox
from ..tools.code import CodeResult
from .aids import Aids
from .conversation import Conversation, Exchange, new_id
from .limits import Budget, LimitReached, Limits, RunContext
from .planner import Planner
from .turn import Approve, Outcome, Steps, Turn

Policy = Callable[[Turn], Steps[Answer]]
Shape = TypeVar("Shape", bound=BaseModel)

MAX_QUESTION_CHARS = 20_000
_FAILURES: dict[str, FailureKind] = {"denied": "denied", "tool_failed": "failed", "code_failed": "failed"}


@runtime_checkable
class BringsTools(Protocol):
    """A policy that calls tools of its own by name. They go first, so that they keep their names."""

    tools: Sequence[Toolset]


def checked_question(question: str) -> str:
    """Refuses at once, before any model is loaded."""
    if not (question := question.strip()):
        raise SurefootError("The question is empty.")
    if len(question) > MAX_QUESTION_CHARS:
        raise SurefootError(
            f"The question has {len(question):,} characters and the limit is {MAX_QUESTION_CHARS:,}. "
            "Save long text as a note and ask about it."
        )
    return question.encode(errors="replace").decode()  # a shell may pass bytes that are no text


@dataclass
class Agent:
    """It keeps the model's caches between runs, so it serves one run at a time."""

    model: Model
    tools: Sequence[Toolset] = ()
    _: KW_ONLY
    policy: Policy = field(default_factory=Planner)
    limits: Limits = field(default_factory=Limits)
    aids: Aids = field(default_factory=Aids)
    effort: Effort = DEFAULT_EFFORT
    sampling: Sampling = field(default_factory=Sampling)
    approve: Approve | None = None
    """Asked about each call that needs approval or is marked destructive. Without it, the former are denied."""

    def __post_init__(self) -> None:
        if self.effort not in ROUNDS:
            raise SurefootError(f"There is no effort {self.effort!r}. Choose from: {', '.join(ROUNDS)}.")
        own = self.policy.tools if isinstance(self.policy, BringsTools) else ()
        self.toolbox = Toolbox(*own, *self.tools)
        self._delegated = threading.RLock()
        self._sessions = defaultdict(self.model.open_session)

    def stream(
        self, question: str, conversation: Conversation | None = None, context: CallContext | None = None
    ) -> Generator[Event, None, None]:
        """Run one turn. The conversation gains it only once it has finished, so an interrupt loses nothing."""
        return self._run(question, conversation or Conversation(), context or CallContext(), None)

    def run(
        self, question: str, conversation: Conversation | None = None, context: CallContext | None = None
    ) -> Answer:
        return final_answer(self.stream(question, conversation, context))

    def extract(self, question: str, shape: type[Shape], context: CallContext | None = None) -> Shape:
        """Run one turn whose answer is a validated `shape`."""
        answer = final_answer(self._run(question, Conversation(), context or CallContext(), shape))
        if answer.status != "answered":
            raise SurefootError(f"No {shape.__name__} came of the run: {answer.answer}")
        return shape.model_validate_json(answer.answer)

    def as_tool(self, name: str, description: str) -> Tool[..., str]:
        """This agent as a sub-agent: each task gets a fresh context and a share of the caller's budget."""

        def delegate(task: Annotated[str, Field(description="The whole task")], context: CallContext) -> str:
            with self._delegated:  # a server calls its tools from several threads
                answer = self.run(task, context=context)
            if answer.status == "stopped":
                raise ToolError(answer.answer, _FAILURES.get(answer.reason or "", "limit"))
            return answer.answer

        return Tool(delegate, name=name, description=description)

    def _run(
        self, question: str, conversation: Conversation, context: CallContext, shape: type[BaseModel] | None
    ) -> Generator[Event, None, None]:
        budget = Budget(self.limits, context.budget if isinstance(context, RunContext) else None)
        turn = Turn(
            question=self._fitting(checked_question(question)),
            history=conversation.exchanges,
            model=self.model,
            sessions=self._sessions,
            tools=self.toolbox,
            approve=self.approve,
            aids=self.aids,
            effort=self.effort,
            sampling=self.sampling,
            context=RunContext(context.on_progress, context.cancel, budget=budget),
            shape=shape,
        )
        try:
            answer = yield from self.policy(turn)
        except LimitReached as stop:
            answer = Answer(status="stopped", answer=str(stop), reason=stop.limit)
        answer = _completed(answer, turn, conversation)
        messages = (turn.messages[0], *_finished_calls(turn.messages), AssistantMessage(answer.answer))
        conversation.exchanges.append(
            Exchange(
                question=turn.question,
                standalone=turn.standalone,
                messages=messages,
                answer=answer,
                card=turn.card,
                answer_key=tuple(turn.answer_key),
            )
        )
        yield Finished(answer)

    def _fitting(self, question: str) -> str:
        count, limit = (
            self.model.count_tokens(Request([UserMessage(question)])),
            self.model.context_window // 2,
        )
        if count > limit:
            raise SurefootError(f"The question has {count:,} tokens and this model takes at most {limit:,}.")
        return question


def final_answer(events: Iterator[Event]) -> Answer:
    return [event.answer for event in events if isinstance(event, Finished)][-1]


def _finished_calls(messages: Sequence[Message]) -> Iterator[Message]:
    """What later turns should see: no rejected reply, and no call that a limit left without its result."""
    for position, message in enumerate(messages):
        if isinstance(message, AssistantMessage) and message.calls:
            following = messages[position + 1 : position + 1 + len(message.calls)]
            if results := [each for each in following if isinstance(each, ToolMessage)]:
                yield from (replace(message, calls=message.calls[: len(results)]), *results)


def _written_files(turn: Turn) -> Iterator[str]:
    for _, result in turn.results:
        with suppress(ValidationError):  # the result of another kind of tool
            yield from CodeResult.model_validate(result.data).files


def _summaries(outcomes: Iterable[Outcome]) -> list[CallSummary]:
    return [CallSummary(name=call.name, arguments=call.arguments) for call, _ in outcomes]


def _completed(answer: Answer, turn: Turn, conversation: Conversation) -> Answer:
    return answer.model_copy(
        update={
            "tool_calls": _summaries(turn.results),
            "files": [*answer.files, *_written_files(turn)],
            "changes": _summaries(each for each in turn.changes if not each[1].failure),
            "conversation_id": conversation.id,
            "run_id": new_id(),
        }
    )
