"""Running an `async def` tool from the synchronous loop."""

import asyncio
import functools
import threading
from collections.abc import Coroutine
from concurrent.futures import wait
from typing import Any, TypeVar

from ..core import CallContext

T = TypeVar("T")

_POLL_SECONDS = 0.05


def awaited(coroutine: Coroutine[Any, Any, T], context: CallContext) -> T:
    future = asyncio.run_coroutine_threadsafe(coroutine, _event_loop())
    try:
        while not wait([future], _POLL_SECONDS).done:
            context.raise_if_cancelled()
        return future.result()
    finally:
        future.cancel()


@functools.cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for all calls, since a client that a tool keeps is bound to its loop. The caller may be in another."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="surefoot-tools", daemon=True).start()
    return loop
