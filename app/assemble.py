"""The one place where settings become the assistant."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self

from ..agent import Agent, Aids, Conversation, Limits, NotesPolicy
from ..agent.agent import checked_question, final_answer
from ..agent.turn import Approve
from ..core import Answer, CallContext, Draft, Event, Finished, Model, Sampling, SurefootError, Toolset
from ..core.tools import ToolCall, ToolSpec
from ..models import load_model
from ..retrieval import IndexReport, NotesIndex
from ..tools import Toolbox
from ..tools.code import CodeRunner
from .conversations import Conversations
from .records import Recorder, Records
from .scope import check_notes, open_notes, refresh_notes
from .settings import Settings
from .state import writing_to

__all__ = ["Assistant", "build_agent", "open_code_runner", "open_model", "open_notes"]

_POLL_SECONDS = 0.1
_HELPER_MODEL_BYTES = 1.0e9  # the embedder and the three checkers


def open_code_runner(settings: Settings) -> CodeRunner:
    with writing_to(settings.home):
        return CodeRunner(settings.home / "files")


def open_model(settings: Settings, context: CallContext) -> Model:
    context.report("Preparing the model")  # Importing torch takes seconds, and reports nothing.
    return load_model(
        settings.model,
        base_url=settings.base_url,
        api_key=settings.api_key.get_secret_value() if settings.api_key else None,
        device=settings.device,
        precision=settings.precision,
        context_window=settings.context_window,
        reserve_bytes=_HELPER_MODEL_BYTES,
        context=context,
    )


def build_agent(
    settings: Settings,
    model: Model,
    policy: NotesPolicy,
    external: Sequence[Toolset] = (),
    ask_user: Approve | None = None,
) -> Agent:
    def approve(spec: ToolSpec, call: ToolCall) -> bool:
        return settings.allows(spec.name) or (ask_user is not None and ask_user(spec, call))

    default = Limits()
    limits = Limits(
        steps=settings.max_steps or default.steps,
        tokens=settings.max_tokens or default.tokens,
        seconds=settings.max_seconds or default.seconds,
        repeats=settings.max_repeats or default.repeats,
    )
    aids, sampling = Aids.without(settings.without), Sampling(settings.temperature, seed=settings.seed)
    return Agent(model, external, policy=policy, limits=limits, aids=aids, sampling=sampling, approve=approve)


class Assistant:
    """The notes assistant, with saved conversations and recorded runs.

    Building one loads nothing. Threads may share it: they take turns, and can be cancelled while they wait.

    `approve` is asked about each external call that the settings do not allow; without it those are denied.
    `on_indexed` gets the report of the refresh before each run. With `on_server_error`, an MCP server that
    cannot be reached is left out instead of raising.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        approve: Approve | None = None,
        on_indexed: Callable[[IndexReport], None] = lambda report: None,
        on_server_error: Callable[[SurefootError], None] | None = None,
    ) -> None:
        self.settings = settings
        self.index = open_notes(settings)
        self.code = open_code_runner(settings)
        self.conversations = Conversations(settings.home)
        self._records = Records(settings)
        self._approve, self._on_indexed, self._on_server_error = approve, on_indexed, on_server_error
        self._policy = NotesPolicy(self.index, self.code)
        self._model: Model | None = None
        self._agent: Agent | None = None
        self._external: list[Toolset] | None = None
        self._connections = ExitStack()
        self._lock = threading.Lock()

    def ask(
        self, question: str, conversation_id: str | None = None, context: CallContext | None = None
    ) -> Answer:
        return final_answer(self.stream(question, conversation_id, context))

    def stream(
        self, question: str, conversation_id: str | None = None, context: CallContext | None = None
    ) -> Generator[Event, None, None]:
        """One turn's events. Read them to the end or close the generator, since other callers wait for it."""
        question, context = checked_question(question), context or CallContext()
        with self._turn(context):
            # Loaded once the turn is ours, so that it holds the turn that we waited for.
            conversation = self.conversations.load(conversation_id) if conversation_id else Conversation()
            with self._records.recording(question, conversation.id) as recorder:
                agent = self._ready(context)
                self.code.output_folder = self.conversations.files_folder(conversation.id)
                for event in agent.stream(question, conversation, context):
                    if not isinstance(event, Finished):
                        yield _recorded(event, recorder)
                finished = _recorded(Finished(self._save(conversation, recorder.run_id)), recorder)
        yield finished

    def prepare(self, context: CallContext | None = None) -> None:
        """Download, load and index now what the first question would."""
        context = context or CallContext()
        with self._turn(context):
            self._ready(context)
            self._policy.warm_up(context)

    def tools(self, context: CallContext | None = None) -> Sequence[ToolSpec]:
        """Starts the external servers, but loads no model."""
        context = context or CallContext()
        with self._turn(context):
            return Toolbox(*self._policy.tools, *self._connected(context)).list_tools()

    def index_of(self, roots: Sequence[str | Path]) -> NotesIndex:
        """An index of other notes that shares the loaded embedder. The caller closes it."""
        index = NotesIndex(roots, self.index.store)
        index.embedder = self.index.embedder
        return index

    def use_notes(self, roots: Sequence[str | Path]) -> None:
        """Change the scope, and keep the language model and the embedder loaded."""
        with self._turn(CallContext()), closing(self.index):
            self.index = self.index_of(roots)
            self.settings = self.settings.model_copy(update={"notes": tuple(self.index.roots)})
            self._policy, self._agent = NotesPolicy(self.index, self.code), None

    def close(self) -> None:
        """Ends the processes and connections that it started."""
        self._external = self._agent = None
        with self._connections:
            self.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _ready(self, context: CallContext) -> Agent:
        """All that is slow happens here, before the run's clock starts, and what fails quickest comes first."""
        if self._agent is None:
            check_notes(self.settings.notes)
            external = self._connected(context)
            self._model = self._model or open_model(self.settings, context)
            self._policy.prepare(context)
            self._agent = build_agent(self.settings, self._model, self._policy, external, self._approve)
        agent = self._agent
        self._on_indexed(refresh_notes(self.index, context))
        context.raise_if_cancelled()
        return agent

    def _connected(self, context: CallContext) -> list[Toolset]:
        if self.settings.mcp_config is None:
            return []
        if self._external is None:
            from ..servers import connect_config

            tools = connect_config(self.settings.mcp_config, on_error=self._server_failed, context=context)
            self._external = [self._connections.enter_context(tools)]
        return self._external

    def _server_failed(self, error: SurefootError) -> None:
        if self._on_server_error is None:
            raise error
        self._on_server_error(error)

    def _save(self, conversation: Conversation, run_id: str) -> Answer:
        """The record got its id before the run began, so the answer takes that id."""
        exchange = conversation.exchanges[-1]
        answer = exchange.answer.model_copy(update={"run_id": run_id})
        self.conversations.append(conversation.id, exchange.model_copy(update={"answer": answer}))
        return answer

    @contextmanager
    def _turn(self, context: CallContext) -> Iterator[None]:
        while not self._lock.acquire(timeout=_POLL_SECONDS):
            context.raise_if_cancelled()
            context.report("Waiting for an earlier question")
        try:
            yield
        finally:
            self._lock.release()


def _recorded(event: Event, recorder: Recorder) -> Event:
    if not isinstance(event, Draft):  # The `Prompted` that follows holds the same text.
        recorder.add(event)
    return event
