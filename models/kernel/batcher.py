"""Merging the calls of several threads into one, with no thread of its own: one caller runs it for all."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

# A batch waits this share of the last one's time for that one's threads, which are sampling and will be back.
_PATIENCE = 0.25
_LONGEST_WAIT_SECONDS = 0.03


class Batcher(Generic[Job, Result]):
    """`run` gets the waiting jobs, oldest first, and returns results by position for those that it finished."""

    def __init__(self, run: Callable[[Sequence[Job]], Mapping[int, Result]]) -> None:
        self._run = run
        self._changed = threading.Condition()
        self._waiting: dict[object, Job] = {}
        self._results: dict[object, Result] = {}
        self._is_running = False
        self._gather_until = 0.0
        self.threads = 1
        """How many threads the last batch saw."""

    def submit(self, job: Job) -> Result:
        ticket = object()
        try:
            with self._changed:
                self._waiting[ticket] = job
            while batch := self._await_turn(ticket):
                self._lead(batch)
            return self._results[ticket]
        finally:
            with self._changed:
                self._waiting.pop(ticket, None)
                self._results.pop(ticket, None)

    def _await_turn(self, ticket: object) -> dict[object, Job]:
        """The jobs for this thread to run, or none once its own is done."""
        with self._changed:
            while ticket not in self._results:
                if self._is_running:
                    self._changed.wait()
                elif (
                    len(self._waiting) < self.threads and (left := self._gather_until - time.monotonic()) > 0
                ):
                    self._changed.wait(left)
                else:
                    self._is_running = True
                    return dict(self._waiting)
            return {}

    def _lead(self, batch: dict[object, Job]) -> None:
        """If this fails or is interrupted, the other jobs stay waiting, and one of their threads takes over."""
        started, results = time.monotonic(), {}
        try:
            results = self._run(list(batch.values()))
        finally:
            with self._changed:
                self.threads = len(self._waiting)
                for position, ticket in enumerate(batch):
                    if position in results and self._waiting.pop(ticket, None) is not None:
                        self._results[ticket] = results[position]
                now = time.monotonic()
                self._gather_until = now + min((now - started) * _PATIENCE, _LONGEST_WAIT_SECONDS)
                self._is_running = False
                self._changed.notify_all()
