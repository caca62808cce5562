"""Turns that only wait for jobs, each read to its end on a thread while the chat goes on."""

import threading
from collections.abc import Generator
from contextlib import closing, suppress
from queue import SimpleQueue

from ..agent.agent import final_answer
from ..core import Answer, CallContext, Cancelled, Event, Progress
from .failures import describe


class Relay:
    """Hand `context` to a turn, and its progress goes to `shown` until `detach`, and is kept after that."""

    def __init__(self, shown: CallContext) -> None:
        self.context = CallContext(self._on_progress, shown.cancel)
        self.progress = Progress("Starting")
        self._shown: CallContext | None = shown

    def detach(self) -> None:
        self._shown = None

    def _on_progress(self, progress: Progress) -> None:
        if shown := self._shown:
            shown.on_progress(progress)
        else:
            self.progress = progress


class Background:
    def __init__(self) -> None:
        self._waiting: dict[threading.Thread, tuple[Relay, Answer]] = {}
        self._reports: SimpleQueue[Answer] = SimpleQueue()

    @property
    def has_reports(self) -> bool:
        return not self._reports.empty()

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting) or self.has_reports

    @property
    def progress(self) -> Progress | None:
        """Of the oldest turn that still waits, since jobs run in order."""
        return next((relay.progress for relay, _ in list(self._waiting.values())), None)

    def add(self, run: Generator[Event, None, None], relay: Relay, first_word: Answer) -> None:
        relay.detach()
        thread = threading.Thread(target=self._read, args=[run], daemon=True)
        self._waiting[thread] = relay, first_word
        thread.start()

    def new_reports(self) -> list[Answer]:
        return [self._reports.get() for _ in range(self._reports.qsize())]

    def wait(self) -> None:
        for thread in list(self._waiting):
            thread.join()

    def leave(self) -> list[Answer]:
        """Stops waiting, and returns the first word of each turn whose jobs go on."""
        left = list(self._waiting.values())
        for relay, _ in left:
            relay.context.cancel.set()
        self.wait()
        return [first_word for _, first_word in left]

    def _read(self, run: Generator[Event, None, None]) -> None:
        try:
            with closing(run), suppress(Cancelled):
                self._reports.put(final_answer(run))
        except Exception as error:
            if (message := describe(error)) is None:
                raise
            self._reports.put(Answer(status="stopped", answer=message, reason="failed"))
        finally:
            del self._waiting[threading.current_thread()]
