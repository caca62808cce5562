"""Turning what a model writes, piece by piece, into the text of its reply."""

from collections.abc import Generator, Sequence
from typing import TypeVar

from .controls import INVISIBLE_BREAK

T = TypeVar("T")
THINK, END_THINK = "<think>", "</think>"


class ReplyText:
    """Drops leading reasoning and white space, ends at a stop string, and shows nothing it might take back."""

    def __init__(self, stops: Sequence[str] = (), opener: str = "", continues: bool = False) -> None:
        """`opener` stops a reply only as its first characters. With `continues`, the reply has already begun."""
        self.text = ""
        self.stopped_at: str | None = None
        self.has_reasoned = False
        self._stops = [stop for stop in stops if stop]
        self._opener = opener
        self._has_begun = continues
        self._is_reasoning = False
        self._held = ""

    def add(self, piece: str) -> str:
        """The text that this piece makes safe to show."""
        if self.stopped_at is not None:
            return ""
        self._held += piece
        self._has_begun = self._has_begun or self._reach_reply()
        if not self._has_begun:
            return ""
        # A model copies the breaks that were put in its prompt. They are no part of the user's text.
        self._held = self._held.replace(INVISIBLE_BREAK, "")
        if found := [(self._held.index(stop), stop) for stop in self._stops if stop in self._held]:
            end, self.stopped_at = min(found)
            return self._release(end)
        partial = (n for stop in self._stops for n in range(1, len(stop)) if self._held.endswith(stop[:n]))
        return self._release(len(self._held) - max(partial, default=0))

    def finish(self) -> str:
        """What was held back, now that nothing follows it."""
        return "" if self._is_reasoning or self.stopped_at is not None else self._release(len(self._held))

    def _release(self, end: int) -> str:
        shown, self._held = self._held[:end], self._held[end:]
        self.text += shown
        return shown

    def _reach_reply(self) -> bool:
        """Drop what comes before the reply. False while it may not have begun."""
        while True:
            self._held = self._held.lstrip()
            if self._held.startswith((THINK, END_THINK)):
                self._is_reasoning = self.has_reasoned = True
            if not self._is_reasoning:
                break
            _, closed, rest = self._held.partition(END_THINK)
            if not closed:
                self._held = self._held[-len(END_THINK) :]
                return False
            self._held, self._is_reasoning = rest, False
        if self._opener and self._held.startswith(self._opener):
            self.stopped_at = self._opener
            return False
        return not any(start.startswith(self._held) for start in (THINK, END_THINK, self._opener))


def without_streaming(stream: Generator[str, None, T]) -> T:
    """Run a stream to its end, for what it returns."""
    while True:
        try:
            next(stream)
        except StopIteration as end:
            return end.value
