"""How slow work reports progress and learns that it should stop."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from .errors import Cancelled


@dataclass(frozen=True)
class Progress:
    """How far one task has come. With `total` None the task is an announcement or has no known size."""

    task: str
    done: float = 0
    total: float | None = None


@dataclass(frozen=True)
class CallContext:
    """Handed to anything slow: a tool call, indexing, loading a model, a whole run."""

    on_progress: Callable[[Progress], None] = lambda progress: None
    cancel: threading.Event = field(default_factory=threading.Event)

    def report(self, task: str, done: float = 0, total: float | None = None) -> None:
        self.on_progress(Progress(task, done, total))

    def raise_if_cancelled(self) -> None:
        if self.cancel.is_set():
            raise Cancelled
