"""A turn that has not ended. All of it is kept here, so any tab can show it at any moment."""

import threading
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from ...agent.conversation import new_id
from ...core import CallStarted, Draft, Event, Finished, Progress, Prompted, SurefootError, Waiting
from .steps import Step, steps_of
from .tasks import Task

State = Literal["queued", "running", "waiting", "stopping", "stopped", "failed"]
"""`waiting` is for jobs, after a first answer has been saved."""

_POLL_SECONDS = 0.1


class Approval(BaseModel, frozen=True):
    id: str
    title: str
    details: str


class TurnView(BaseModel, frozen=True):
    id: str
    conversation_id: str
    position: int
    question: str
    state: State
    progress: Progress
    draft: str
    steps: list[Step]
    approval: Approval | None
    error: str | None
    jobs: list[str]


@dataclass
class _Pending:
    approval: Approval
    is_allowed: bool = False
    decided: threading.Event = field(default_factory=threading.Event)


class LiveTurn(Task):
    def __init__(self, conversation_id: str, position: int, question: str) -> None:
        """`position` is the number of turns that the conversation has before this one."""
        super().__init__("Waiting for an earlier question")
        self.id, self.conversation_id, self.position, self.question = (
            new_id(),
            conversation_id,
            position,
            question,
        )
        self.has_begun = self.is_saved = False
        self.jobs: list[str] = []
        self._is_waiting = False
        self._draft = self._checked = ""
        self._steps: list[Step] = []
        self._pending: _Pending | None = None

    @property
    def state(self) -> State:
        if self.error:
            return "failed"
        if self.context.cancel.is_set():
            return "stopping" if self.has_begun and not self.ended.is_set() else "stopped"
        return "waiting" if self._is_waiting else "running" if self.has_begun else "queued"

    def add(self, event: Event) -> None:
        self._steps += steps_of([event])
        match event:
            case Draft(text):
                self._draft += text
            case Prompted():
                # The draft stays on show while it is checked, until the next one begins.
                self._checked, self._draft = self._draft or self._checked, ""
                self.progress = Progress("Checking" if self._checked else "Thinking")
            case CallStarted(call, in_rehearsal=False):
                self.progress = Progress(f"Running {call.name}")
            case Finished():
                self.is_saved = True
            case Waiting(answer):
                self.is_saved = True
                self._is_waiting, self.jobs = True, [job.id for job in getattr(answer, "jobs", [])]

    def ask_user(self, title: str, details: str) -> bool:
        """Blocks the turn until `decide` is called or the turn is stopped."""
        pending = self._pending = _Pending(Approval(id=new_id(), title=title, details=details))
        try:
            while not pending.decided.wait(_POLL_SECONDS):
                self.context.raise_if_cancelled()
        finally:
            self._pending = None
        return pending.is_allowed

    def decide(self, approval_id: str, is_allowed: bool) -> None:
        """The id keeps a late click, or another tab's, from answering the next prompt."""
        pending = self._pending
        if pending is None or pending.approval.id != approval_id or pending.decided.is_set():
            raise SurefootError("That prompt has been answered already.")
        pending.is_allowed = is_allowed
        pending.decided.set()

    def snapshot(self) -> TurnView:
        pending = self._pending
        return TurnView(
            id=self.id,
            conversation_id=self.conversation_id,
            position=self.position,
            question=self.question,
            state=self.state,
            progress=self.progress,
            draft=self._draft or self._checked,
            steps=self._steps,
            approval=pending.approval if pending and not pending.decided.is_set() else None,
            error=self.error,
            jobs=self.jobs,
        )
