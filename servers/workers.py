"""Running synchronous work for an async server, with progress and cancellation."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, TypeVar

from ..core import CallContext, Progress, ToolError

T = TypeVar("T")
SendProgress = Callable[[float, float | None, str], Awaitable[None]]

THREADS_PER_LANE = 4
MAX_CALLS_PER_LANE = 256
_TICK_SECONDS = 0.1
_HEARTBEAT_SECONDS = 2


class Work(Generic[T]):
    """One call on a thread. It may be waited for several times."""

    def __init__(self, lane: str, pool: ThreadPoolExecutor, run: Callable[[CallContext], T]) -> None:
        self.lane = lane
        self.progress = Progress(f"Waiting for {lane}")
        self.latest_reports: dict[type[Progress], Progress] = {}
        self.context = CallContext(on_progress=self._note)
        self.future = pool.submit(run, self.context)
        self._ended = asyncio.wrap_future(self.future)
        # Reading the exception keeps asyncio from logging it, as nobody may be waiting by then.
        self._ended.add_done_callback(lambda ended: ended.cancelled() or ended.exception())

    async def wait(self, send: SendProgress, seconds: float | None = None) -> bool:
        """Whether it ended in time. Cancelling the awaiting task cancels the work."""
        relay, deadline = (
            ProgressRelay(f"Waiting for {self.lane}", send),
            time.monotonic() + (seconds or math.inf),
        )
        try:
            while not self._ended.done() and time.monotonic() < deadline:
                await asyncio.wait([self._ended], timeout=_TICK_SECONDS)
                relay.note(self.progress)
                await relay.flush()
        except BaseException:
            self.cancel()
            raise
        return self._ended.done()

    def cancel(self) -> None:
        """Drops queued work, and sets `cancel` for work that has begun."""
        if not self.future.done():
            self.context.cancel.set()
            self.future.cancel()

    def _note(self, progress: Progress) -> None:
        self.progress = self.latest_reports[type(progress)] = progress


class Workers:
    """Each lane (one per tool) has threads of its own, so a backlog in one never delays another."""

    def __init__(self) -> None:
        self._pools: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(THREADS_PER_LANE))
        self._unfinished: dict[Future[Any], Work[Any]] = {}

    def start(self, lane: str, run: Callable[[CallContext], T]) -> Work[T]:
        if sum(work.lane == lane for work in self._unfinished.copy().values()) >= MAX_CALLS_PER_LANE:
            raise ToolError(f"{MAX_CALLS_PER_LANE} calls to {lane} are waiting already. Try later.", "limit")
        work = Work(lane, self._pools[lane], run)
        self._unfinished[work.future] = work
        work.future.add_done_callback(self._unfinished.pop)
        return work

    async def run(self, lane: str, run: Callable[[CallContext], T], send: SendProgress) -> T:
        work = self.start(lane, run)
        await work.wait(send)
        return work.future.result()

    def stop(self, grace_seconds: float) -> bool:
        """Cancel everything, and say whether it all ended in time."""
        unfinished = self._unfinished.copy()
        for work in unfinished.values():
            work.cancel()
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
        """Only the latest report is kept."""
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
