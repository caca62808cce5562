"""Slow work that runs on one thread while others look at how far it has come."""

import logging
import threading
from collections.abc import Callable

from pydantic import BaseModel

from ...core import CallContext, Cancelled, Progress
from ..failures import describe


class TaskView(BaseModel, frozen=True):
    is_running: bool
    progress: Progress
    error: str | None


class Task:
    def __init__(self, doing: str) -> None:
        self.progress = Progress(doing)
        self.context = CallContext(self._on_progress)
        self.error: str | None = None
        self.ended = threading.Event()

    def run(self, work: Callable[[CallContext], object]) -> None:
        self.attempt(work)
        self.ended.set()

    def attempt(self, work: Callable[[CallContext], object]) -> None:
        """Keeps a failure for whoever looks next, since nobody waits for this thread."""
        try:
            work(self.context)
        except Cancelled:
            self.context.cancel.set()
        except Exception as error:
            self.error = explain(error)

    def view(self) -> TaskView:
        return TaskView(is_running=not self.ended.is_set(), progress=self.progress, error=self.error)

    def _on_progress(self, progress: Progress) -> None:
        self.progress = progress


def explain(error: Exception) -> str:
    if (message := describe(error)) is not None:
        return message
    logging.getLogger("surefoot").error("An unexpected failure", exc_info=error)
    return f"Surefoot met an unexpected {type(error).__name__}. The terminal that runs it has the details."
