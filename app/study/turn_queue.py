"""The turns that the page has asked for, run in order whether or not a tab is watching."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from queue import SimpleQueue

from ...core import Event, SurefootError, Waiting
from .live_turn import LiveTurn

_BUSY = ("queued", "running", "stopping")
_CLOSING_SECONDS = 5


class TurnQueue:
    """One thread does all the model's work, as in the chat: torch keeps a pool for each thread that calls it."""

    def __init__(
        self, stream: Callable[[LiveTurn], Generator[Event, None, None]], on_change: Callable[[], None]
    ) -> None:
        self.current: LiveTurn | None = None
        self._stream, self._on_change = stream, on_change
        self._turns: dict[str, LiveTurn] = {}
        self._lock = threading.Lock()
        self._work: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        return any(turn.state in _BUSY for turn in self.live())

    def submit(self, work: Callable[[], None]) -> None:
        self._work.put(work)

    def add(self, turn: LiveTurn) -> None:
        """It takes the place of its conversation's stopped or failed turn."""
        with self._lock:
            earlier = [each for each in self._turns.values() if each.conversation_id == turn.conversation_id]
            if any(each.state in _BUSY for each in earlier):
                raise SurefootError("This conversation is still answering. Wait for it, or stop it.")
            for each in earlier:
                if each.state != "waiting":
                    del self._turns[each.id]
            self._turns[turn.id] = turn
        self.submit(lambda: self._run(turn))

    def get(self, id: str) -> LiveTurn:
        if (turn := self._turns.get(id)) is None:
            raise SurefootError("That turn has ended.")
        return turn

    def live(self) -> list[LiveTurn]:
        with self._lock:
            return list(self._turns.values())

    def drop(self, is_doomed: Callable[[LiveTurn], bool]) -> None:
        """Stops these turns, and returns once they can write nothing more."""
        for turn in filter(is_doomed, self.live()):
            turn.context.cancel.set()
            if turn.has_begun:
                turn.ended.wait(_CLOSING_SECONDS)
            with self._lock:
                self._turns.pop(turn.id, None)

    def close(self) -> None:
        self.drop(lambda turn: True)
        self.submit(_end)
        self._thread.join(_CLOSING_SECONDS)

    def _serve(self) -> None:
        for work in iter(self._work.get, _end):
            work()

    def _run(self, turn: LiveTurn) -> None:
        self.current, turn.has_begun = turn, True
        if turn.context.cancel.is_set():
            turn.ended.set()
            return
        events = self._stream(turn)
        turn.attempt(lambda _: _read(turn, events))
        if turn.state == "waiting":  # only for jobs, so the model is free
            self._on_change()
            threading.Thread(target=self._finish, args=(turn, events), daemon=True).start()
        else:
            self._finish(turn, events)

    def _finish(self, turn: LiveTurn, events: Generator[Event, None, None]) -> None:
        with closing(events):
            turn.run(lambda _: _read(turn, events))
        self._on_change()
        with self._lock:
            if turn.is_saved and not turn.error:
                self._turns.pop(turn.id, None)


def _read(turn: LiveTurn, events: Generator[Event, None, None]) -> None:
    for event in events:
        turn.add(event)
        if isinstance(event, Waiting):
            return


def _end() -> None:
    """Marks the end of the queue."""
