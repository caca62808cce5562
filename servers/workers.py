"""Running synchronous work for an async server, with progress and cancellation."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from ..core import CallContext, Progress, ToolError

T = TypeVar("T")
SendProgress = Callable[[float, float | None, str], Awaitable[None]]

THREADS_PER_LANE = 4
MAX_CALLS_PER_LANE = 256
_TICK_SECONDS = 0.1
_HEARTBEAT_SECONDS = 2


class Workers:
    """Each lane (one per tool) has threads of its own, so a backlog in one never delays another."""

    def __init__(self) -> None:
        self._pools: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(THREADS_PER_LANE))
        self._waiting: Counter[str] = Counter()
        self._unfinished: dict[Future[Any], CallContext] = {}

    async def run(self, lane: str, work: Callable[[CallContext], T], send: SendProgress) -> T:
        """Cancelling the awaiting task drops queued work, and sets `cancel` for work that has begun."""
        if self._waiting[lane] >= MAX_CALLS_PER_LANE:
            raise ToolError(f"{MAX_CALLS_PER_LANE} calls to {lane} are waiting already. Try later.", "limit")
        relay = ProgressRelay(f"Waiting for {lane}", send)
        context = CallContext(on_progress=relay.note)
        future = self._pools[lane].submit(work, context)
        self._unfinished[future] = context
        future.add_done_callback(self._unfinished.pop)
        outcome = asyncio.wrap_future(future)
        self._waiting[lane] += 1
        try:
            while not outcome.done():
                await asyncio.wait([outcome], timeout=_TICK_SECONDS)
                await relay.flush()
            return outcome.result()
        finally:
            self._waiting[lane] -= 1
            if outcome.cancel():
                context.cancel.set()

    def stop(self, grace_seconds: float) -> bool:
        """Cancel everything, and say whether it all ended in time."""
        unfinished = self._unfinished.copy()
        for future, context in unfinished.items():
            future.cancel()
            context.cancel.set()
        for pool in list(self._pools.values()):
            pool.shutdown(wait=False)
        return not wait(unfinished, grace_seconds).not_done


class ProgressRelay:
    """Turns one call's reports into MCP progress, whose value must rise with every notification.

    A call may go through several tasks that each count from 0, so each is stacked on the ones before it.
    Silent work gets a heartbeat, which keeps a client's timeout from firing while a model loads.
    """

    def __init__(self, first_task: str, send: SendProgress) -> None:
        self._send = send
        self._latest = self._sent = Progress(first_task)
        self._sent_at = time.monotonic()
        self._base = self._value = 0.0

    def note(self, progress: Progress) -> None:
        """Safe from any thread. Only the latest report is kept."""
        self._latest = progress

    async def flush(self) -> None:
        latest = self._latest
        if latest == self._sent and time.monotonic() - self._sent_at < _HEARTBEAT_SECONDS:
            return
        if latest.task != self._sent.task or latest.done < self._sent.done:
            self._base = self._value
        self._value = max(self._base + latest.done, self._value + 0.001)
        self._sent, self._sent_at = latest, time.monotonic()
        total = None if latest.total is None else max(self._base + latest.total, self._value)
        await self._send(self._value, total, latest.task.encode(errors="replace").decode())
