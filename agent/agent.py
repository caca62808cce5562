"""An agent: a model, its tools, its limits, and the policy that drives them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field

from ..core import (
    Answer,
    AssistantMessage,
    CallContext,
    CallSummary,
    Event,
    Finished,
    Model,
    Request,
    Sampling,
    SurefootError,
    ToolError,
    Toolset,
    UserMessage,
)
from ..tools import Tool, Toolbox
from .aids import Aids
from .conversation import Conversation, Exchange, new_id
from .limits import Budget, LimitReached, Limits, RunContext
from .loop import ToolLoop
from .turn import Approve, Steps, Turn

Policy = Callable[[Turn], Steps[Answer]]
Shape = TypeVar("Shape", bound=BaseModel)

MAX_QUESTION_CHARS = 20_000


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
    policy: Policy = field(default_factory=ToolLoop)
    limits: Limits = field(default_factory=Limits)
    aids: Aids = field(default_factory=Aids)
    sampling: Sampling = field(default_factory=Sampling)
    approve: Approve | None = None
    """Asked about each call that needs approval. Without it, such calls are denied."""

    def __post_init__(self) -> None:
        self.toolbox = Toolbox(*getattr(self.policy, "tools", ()), *self.tools)
        self._sessions = defaultdict(self.model.open_session)

    def stream(
        self, question: str, conversation: Conversation | None = None, context: CallContext | None = None
    ) -> Iterator[Event]:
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
            answer = self.run(task, context=context)
            if answer.status == "stopped":
                raise ToolError(answer.answer, "limit")
            return answer.answer

        return Tool(delegate, name=name, description=description)

    def _run(
        self, question: str, conversation: Conversation, context: CallContext, shape: type[BaseModel] | None
    ) -> Iterator[Event]:
        budget = Budget(self.limits, context.budget if isinstance(context, RunContext) else None)
        turn = Turn(
            question=self._fitting(checked_question(question)),
            history=conversation.exchanges,
            model=self.model,
            sessions=self._sessions,
            tools=self.toolbox,
            approve=self.approve,
            aids=self.aids,
            sampling=self.sampling,
            context=RunContext(context.on_progress, context.cancel, budget=budget),
            shape=shape,
        )
        try:
            answer = yield from self.policy(turn)
            steps = turn.messages
        except LimitReached as stop:
            answer = Answer(status="stopped", answer=str(stop), reason=stop.limit)
            steps = turn.messages[:1]  # a call left without its result would spoil later prompts
        answer = _completed(answer, turn, conversation)
        messages = (*steps, AssistantMessage(answer.answer))
        conversation.exchanges.append(
            Exchange(
                question=turn.question,
                standalone=turn.standalone,
                messages=messages,
                answer=answer,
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


def _completed(answer: Answer, turn: Turn, conversation: Conversation) -> Answer:
    code_runs = [result.data for call, result in turn.results if call.name == "run_python" and result.data]
    return answer.model_copy(
        update={
            "tool_calls": [CallSummary(name=call.name, arguments=call.arguments) for call, _ in turn.results],
            "files": [file for run in code_runs for file in run.get("files", [])],
            "conversation_id": conversation.id,
            "run_id": new_id(),
        }
    )
