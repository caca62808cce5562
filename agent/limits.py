"""The named limits of one run, and what has been spent against them."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace

from ..core import CallContext, ToolCall, ToolResult


@dataclass(frozen=True)
class Limits:
    steps: int = 16
    """The plain loop's calls and repairs, and the planner's rounds of programs."""
    tokens: int = 8000
    """Tokens generated."""
    seconds: float = 600
    """Checked between tokens and steps. Time spent waiting for the user's approval does not count."""
    repeats: int = 2
    """How often a call may give the same result, or the same reply be sent back, before the run is stuck."""
    calls: int = 1000
    """Tool calls by one program."""


class LimitReached(Exception):
    def __init__(self, limit: str, message: str) -> None:
        super().__init__(message)
        self.limit = limit


class Budget:
    def __init__(self, limits: Limits, parent: "Budget | None" = None) -> None:
        self.limits = parent._share(limits) if parent else limits
        self._parent = parent
        self._steps = self._tokens = 0
        self._deadline = time.monotonic() + self.limits.seconds
        self._outcomes: Counter[tuple[str, str]] = Counter()
        self._latest: dict[str, str] = {}
        self._rejected: Counter[str] = Counter()

    @property
    def tokens_left(self) -> int:
        return self.limits.tokens - self._tokens

    def take_step(self) -> None:
        self.check_time()
        if self._steps >= self.limits.steps:
            raise LimitReached("steps", f"I stopped at the limit of {self.limits.steps} steps.")
        self._steps += 1

    def take_repair(self, rejected: str) -> None:
        self._rejected[rejected] += 1
        if self._rejected[rejected] > self.limits.repeats:
            raise LimitReached("repeats", "I stopped because I kept giving the same unusable reply.")
        self.take_step()

    def spend_tokens(self, count: int) -> None:
        self._tokens += count
        if self._parent:
            self._parent.spend_tokens(count)

    def check_tokens(self) -> None:
        if self.tokens_left <= 0:
            raise LimitReached("tokens", f"I stopped at the limit of {self.limits.tokens} tokens.")

    def check_time(self) -> None:
        if time.monotonic() >= self._deadline:
            raise LimitReached("time", f"I stopped at the limit of {max(self.limits.seconds, 0):g} seconds.")

    def check_repeat(self, call: ToolCall) -> None:
        key = identity(call)
        if key in self._latest and self._outcomes[key, self._latest[key]] >= self.limits.repeats:
            raise LimitReached("repeats", f"I stopped because I kept making the same call to {call.name}.")

    def note_outcome(self, call: ToolCall, result: ToolResult) -> None:
        self._latest[identity(call)] = result.text
        self._outcomes[identity(call), result.text] += 1

    @contextmanager
    def paused(self) -> Iterator[None]:
        started = time.monotonic()
        with self._parent.paused() if self._parent else nullcontext():
            yield
        self._deadline += time.monotonic() - started

    def _share(self, wanted: Limits) -> Limits:
        """A sub-agent gets at most half of what is left, so that its parent can still report."""
        seconds = min(wanted.seconds, (self._deadline - time.monotonic()) / 2)
        return replace(wanted, tokens=min(wanted.tokens, self.tokens_left // 2), seconds=seconds)


@dataclass(frozen=True)
class RunContext(CallContext):
    """What the tools of a run are handed. A sub-agent finds its parent's budget here."""

    budget: Budget = field(kw_only=True)


def identity(call: ToolCall) -> str:
    return json.dumps([call.name, call.arguments], sort_keys=True, default=str)
