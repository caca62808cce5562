"""One assistant, with all that the page does around it. Any thread may call any method."""

import itertools
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from pydantic import BaseModel, computed_field

from ...agent.agent import checked_question
from ...agent.experiments import Proposal
from ...core import Answer, CallContext, Event, Progress, SurefootError, ToolCall, ToolSpec
from ...retrieval import IndexReport
from ..approvals import call_in_full
from ..assemble import Assistant
from ..erasure.eraser import Forgotten, forget_by_id, forget_notes
from ..job_queue import open_jobs
from ..settings import Settings
from .conversation_files import MAX_UPLOAD_BYTES, ConversationFiles
from .conversation_list import ConversationList
from .library import Library
from .live_turn import LiveTurn, TurnView
from .tasks import Task, TaskView
from .turn_queue import TurnQueue

_POLL_SECONDS, _SHORTEST_WAIT, _LONGEST_WAIT = 0.06, 0.3, 3
_CLOSING_SECONDS = 5


class State(BaseModel, frozen=True):
    revision: int
    """It changes when conversations or notes do, so a tab knows when to fetch those again."""
    model: str
    is_remote: bool
    loading: TaskView
    indexing: TaskView
    is_adding: bool
    turns: list[TurnView]
    warnings: list[str]
    max_upload_bytes: int = MAX_UPLOAD_BYTES

    @computed_field
    @property
    def digest(self) -> str:
        return str(hash(repr(vars(self))))


class SavedTurn(BaseModel, frozen=True):
    question: str
    answer: Answer
    quiz_question: str | None
    """The one that the answer ends in. Its key is not sent."""


class ConversationView(BaseModel, frozen=True):
    id: str
    turns: list[SavedTurn]
    attached: list[str]


class Desk:
    def __init__(self, settings: Settings) -> None:
        self._revisions, self._revision = itertools.count(1), 0
        self._warnings: dict[str, None] = {}
        self._assistant = assistant = Assistant(
            settings,
            approve=self._approve,
            confirm=self._confirm,
            on_indexed=self._on_indexed,
            on_server_error=lambda error: self._warnings.setdefault(str(error)),
        )
        self._loading = Task("Preparing the model")
        self._loading.ended.set()
        self._is_ready = False
        self._turns = TurnQueue(self._stream, self._changed)
        self.conversations = assistant.conversations
        self.list = ConversationList(assistant.conversations)
        self.library = Library(settings.home, settings.notes, assistant.index_of, self._changed)

    @property
    def settings(self) -> Settings:
        return self._assistant.settings

    def state(self) -> State:
        exists = self.conversations.exists  # `surefoot forget` may have erased one
        turns = [
            turn.snapshot() for turn in self._turns.live() if exists(turn.conversation_id)
        ]  # first, so a turn that is gone has been counted
        return State(
            revision=self._revision,
            model=self.settings.model,
            is_remote=self.settings.base_url is not None,
            loading=self._loading.view(),
            indexing=self.library.task.view(),
            is_adding=self.library.is_adding,
            turns=turns,
            warnings=list(self._warnings),
        )

    def next_state(self, seen: str = "") -> State:
        """During an answer, waits a little, and longer while the state's `digest` is still `seen`.

        Every reply costs the browser time on the cores that the model is using. The answer's end is told at once.
        """
        started = time.monotonic()
        while seen and self._turns.is_busy and (waited := time.monotonic() - started) < _LONGEST_WAIT:
            if waited >= _SHORTEST_WAIT and self.state().digest != seen:
                break
            time.sleep(_POLL_SECONDS)
        return self.state()

    def load(self) -> None:
        """Begins to download and load what the first question would."""
        if self._loading.ended.is_set():
            self._loading = task = Task("Preparing the model")
            self._turns.submit(lambda: task.run(self._prepare))

    def ask(self, conversation_id: str, question: str) -> None:
        position = len(self.conversations.load(conversation_id).exchanges)
        self._turns.add(LiveTurn(conversation_id, position, checked_question(question)))

    def stop(self, turn_id: str) -> None:
        """Its jobs stop too, and can be resumed."""
        (turn := self._turns.get(turn_id)).context.cancel.set()
        for job in reversed(turn.jobs):  # The last first, so that none gets its turn.
            open_jobs(self.settings).cancel(job)

    def decide(self, turn_id: str, approval_id: str, is_allowed: bool) -> None:
        self._turns.get(turn_id).decide(approval_id, is_allowed)

    def conversation(self, id: str) -> ConversationView:
        attached = [file.name for file in self.files(id).attached()]
        turns = [
            SavedTurn(
                question=each.question,
                answer=each.answer,
                quiz_question=each.card.question if each.card else None,
            )
            for each in self.conversations.load(id).exchanges
        ]
        return ConversationView(id=id, turns=turns, attached=attached)

    def flash_cards(self, conversation_id: str) -> str:
        return self._assistant.flash_cards(conversation_id)

    def files(self, conversation_id: str) -> ConversationFiles:
        return ConversationFiles(self.conversations, conversation_id)

    def forget(self, id: str, dry_run: bool) -> Forgotten:
        """A conversation or a job."""
        if not dry_run:
            self._turns.drop(lambda turn: turn.conversation_id == id)
        forgotten = forget_by_id(self.settings, id, dry_run)
        self._changed()
        return forgotten

    def forget_folder(self, folder: Path, dry_run: bool) -> Forgotten:
        if dry_run:
            return forget_notes(self.settings, folder, dry_run)
        if any(folder != root and folder.is_relative_to(root) for root in self.library.roots):
            raise SurefootError(f"{folder} lies in another folder of notes, so it would be indexed again.")
        self.library.make_way()
        with self._not_loading():
            self._turns.drop(lambda turn: not turn.jobs)  # A draft may quote the notes.
            forgotten = forget_notes(self.settings, folder)
            self.library.leave_out([root for root in self.library.roots if root.is_relative_to(folder)])
        return forgotten

    def remove_folder(self, folder: Path) -> None:
        with self._not_loading():
            self.library.remove(folder)

    def __enter__(self) -> Self:
        self.library.refresh()
        self.load()
        return self

    def __exit__(self, *exception: object) -> None:
        self._loading.context.cancel.set()
        self.library.stop(_CLOSING_SECONDS)
        self._turns.close()
        self.library.index.close()
        self._assistant.close()

    @contextmanager
    def _not_loading(self) -> Iterator[None]:
        """Loading ends by indexing the notes that were in use when it began, so it begins again."""
        loading = self._loading
        loading.context.cancel.set()
        loading.ended.wait()
        try:
            yield
        finally:
            if not self._is_ready:
                self.load()

    def _prepare(self, context: CallContext) -> None:
        self._follow_library()
        self._assistant.prepare(context)

    def _stream(self, turn: LiveTurn) -> Generator[Event, None, None]:
        self.library.wait(turn.context)
        self._follow_library()
        turn.progress = Progress("Thinking")
        self._assistant.code.detach_all()
        for file in self.files(turn.conversation_id).attached():
            self._assistant.code.attach(file)
        yield from self._assistant.stream(turn.question, turn.conversation_id, turn.context)

    def _follow_library(self) -> None:
        """Left until the model's thread is free, so that changing the notes never waits for a download."""
        if tuple(self._assistant.index.roots) != (roots := self.library.roots):
            self._assistant.use_notes(roots)

    def _on_indexed(self, report: IndexReport) -> None:
        self._is_ready, self._loading.error = True, None  # A question may have loaded it after a failure.
        if tuple(self._assistant.index.roots) == self.library.roots:
            self.library.noted(report)
        if turn := self._turns.current:
            turn.progress = Progress("Thinking")

    def _approve(self, spec: ToolSpec, call: ToolCall) -> bool:
        return self._ask_user(f"Allow a call to {spec.name}?", call_in_full(call))

    def _confirm(self, proposal: Proposal) -> bool:
        return self._ask_user(f"Start these jobs? {proposal.estimate}", "\n".join(proposal.jobs))

    def _ask_user(self, title: str, details: str) -> bool:
        assert self._turns.current is not None
        return self._turns.current.ask_user(title, details)

    def _changed(self) -> None:
        self._revision = next(self._revisions)
