"""The one place where settings become the assistant."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self

from ..agent import Agent, Conversation, NotesPolicy
from ..agent.agent import checked_question, final_answer
from ..agent.experiments import DELEGATE, Confirm, Report, hand_over
from ..agent.notes.quiz import flash_cards
from ..agent.turn import Approve
from ..core import Answer, CallContext, Event, Finished, Model, SurefootError, Toolset, Waiting
from ..core.tools import ToolSpec
from ..retrieval import IndexReport, NotesIndex
from ..tools import Tool, Toolbox
from .agents.builder import build_agent, open_code_runner, open_model
from .agents.sub_agent import Errand, build_sub_agent, unattended
from .experiments.queues import open_capped_jobs
from .history.conversations import Conversations
from .history.records import Records
from .scope import check_notes, open_notes, refresh_notes
from .settings import Settings
from .state import SUMMARIES_FOLDER

_POLL_SECONDS = 0.1


class Assistant:
    """The notes assistant, with saved conversations and recorded runs.

    Building one loads nothing. Threads may share it: they take turns, and can be cancelled while they wait.

    `approve` is asked about each external call that the settings do not allow; without it those are denied.
    `confirm` is asked before long jobs are started. Without `may_delegate`, a question never starts a job.
    `on_indexed` gets the report of the refresh before each run. With `on_server_error`, an MCP server that
    cannot be reached is left out instead of raising.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        approve: Approve | None = None,
        confirm: Confirm = unattended,
        may_delegate: bool = True,
        on_indexed: Callable[[IndexReport], None] = lambda report: None,
        on_server_error: Callable[[SurefootError], None] | None = None,
    ) -> None:
        self.settings = settings
        self.index = open_notes(settings)
        self.code = open_code_runner(settings)
        self.conversations = Conversations(settings.home)
        self._records = Records(settings)
        self._approve, self._on_indexed, self._on_server_error = approve, on_indexed, on_server_error
        self._confirm, self._errand = confirm, None
        self._delegate = Tool(self._begin_errand, name=DELEGATE, destructive=False, open_world=False)
        self._offered = self._delegate if may_delegate else None
        self._policy = self._new_policy()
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
        """One turn's events. Read them to the end or close the generator, since other callers wait for it.

        After a `Waiting` they wait no longer, and the rest may be read on another thread.
        """
        return self._stream(self._ready, question, conversation_id, context or CallContext(), self._confirm)

    def delegate(self, task: str, context: CallContext | None = None) -> Report:
        """Gives the task straight to the sub-agent, and returns once its jobs have ended."""
        return Report.model_validate(final_answer(self.stream_delegated(task, None, context)))

    def stream_delegated(
        self,
        task: str,
        conversation_id: str | None = None,
        context: CallContext | None = None,
        confirm: Confirm | None = None,
    ) -> Generator[Event, None, None]:
        return self._stream(
            self._ready_to_delegate, task, conversation_id, context or CallContext(), confirm or self._confirm
        )

    def prepare(self, context: CallContext | None = None) -> None:
        """Download, load and index now what the first question would."""
        context = context or CallContext()
        with self._turn(context):
            self._ready(context)

    def tools(self, context: CallContext | None = None) -> Sequence[ToolSpec]:
        """Starts the external servers, but loads no model."""
        context = context or CallContext()
        with self._turn(context):
            return Toolbox(*self._policy.tools, *self._connected(context)).list_tools()

    def flash_cards(self, conversation_id: str) -> str:
        """The conversation's quiz questions, as a text file that Anki imports."""
        return flash_cards(self.conversations.load(conversation_id).exchanges)

    def index_of(self, roots: Sequence[str | Path]) -> NotesIndex:
        """An index of other notes that shares the loaded embedder. The caller closes it."""
        index = NotesIndex(roots, self.index.store)
        index.embedder, index.on_lost = self.index.embedder, self.index.on_lost
        return index

    def use_notes(self, roots: Sequence[str | Path]) -> None:
        """Change the scope, and keep the language model and the embedder loaded."""
        with self._turn(CallContext()), closing(self.index):
            self.index = self.index_of(roots)
            self.settings = self.settings.model_copy(update={"notes": tuple(self.index.roots)})
            self._policy, self._agent = self._new_policy(), None

    def close(self) -> None:
        """Ends the processes and connections that it started."""
        self._external = self._agent = None
        with self._connections:
            self.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _new_policy(self) -> NotesPolicy:
        return NotesPolicy(self.index, self.code, self._offered, self.settings.home / SUMMARIES_FOLDER)

    def _stream(
        self,
        open_agent: Callable[[CallContext], Agent],
        question: str,
        conversation_id: str | None,
        context: CallContext,
        confirm: Confirm,
    ) -> Generator[Event, None, None]:
        question = checked_question(question)
        with ExitStack() as cleanup:
            with self._turn(context):
                # Loaded once the turn is ours, so that it holds the turn that we waited for.
                conversation = self.conversations.load(conversation_id) if conversation_id else Conversation()
                with self._records.recording(question, conversation.id) as recorder:
                    agent = open_agent(context)
                    self._errand = errand = Errand(
                        self.settings, conversation, lambda: self._sub_agent(agent, confirm)
                    )
                    cleanup.callback(errand.close)
                    self.code.output_folder = self.conversations.files_folder(conversation.id)
                    self.conversations.remember_attached(conversation.id, self.code.attachments.values())
                    for event in agent.stream(question, conversation, context):
                        if not isinstance(event, Finished):
                            recorder.add(event)
                            yield event
                    answer = self._save(conversation, recorder.run_id, errand)
                    recorder.add(Finished(answer))
            if errand.is_waiting:
                yield Waiting(answer)
                answer = errand.finish(answer)
        yield Finished(answer)

    def _begin_errand(self, task: str, context: CallContext) -> Report:
        """Hand training, comparisons and evals to a sub-agent that runs them as jobs."""
        assert self._errand is not None
        return self._errand.begin(task, context)

    def _sub_agent(self, parent: Agent, confirm: Confirm) -> Agent:
        return build_sub_agent(self.settings, parent, open_capped_jobs(self.settings), confirm, self.index)

    def _ready_to_delegate(self, context: CallContext) -> Agent:
        """The notes are indexed only if a report comes to need their claims."""
        check_notes(self.settings.notes)
        self._model = self._model or open_model(self.settings, context)
        return build_agent(self.settings, self._model, hand_over, [self._delegate])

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

    def _save(self, conversation: Conversation, run_id: str, errand: Errand) -> Answer:
        """The record got its id before the run began, so the answer takes that id."""
        exchange = conversation.exchanges[-1]
        answer = exchange.answer.model_copy(
            update={"run_id": run_id, "tool_calls": [*exchange.answer.tool_calls, *errand.calls]}
        )
        if self.conversations.exists(conversation.id):  # It may have been forgotten during the turn.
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
