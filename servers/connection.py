"""One live session with a server, usable from ordinary threads."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from importlib.metadata import version
from queue import SimpleQueue
from typing import Any

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError

from ..core import CallContext, Progress, SurefootError
from .transports import Command, Url, one_line

MAX_TOOL_PAGES = 1000
LONGEST_CALL_SECONDS = 30 * 60
_POLL_SECONDS = 0.05

# Without a handler, the SDK prints a traceback into the chat for each stray line that a server writes.
for _logger in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Connection:
    """Starts connecting at once, on an event loop in a thread of its own."""

    def __init__(self, transport: Command | Url, timeout: float) -> None:
        self._timeout = timeout
        self._started = time.monotonic()
        self._ready: Future[tuple[Client, list[types.Tool]]] = Future()
        self._cleanup = ExitStack()
        self._portal = self._cleanup.enter_context(start_blocking_portal())
        self._cleanup.callback(self._portal.call, self._portal.stop, True)
        self._portal.start_task_soon(self._hold_open, transport)

    def tools(self, context: CallContext) -> list[types.Tool]:
        """Waits for the handshake and the tool list, and raises whatever stopped them."""
        self._wait(self._ready, context.raise_if_cancelled, lambda: self._started)
        return self._ready.result()[1]

    def call(
        self, name: str, arguments: dict[str, Any], context: CallContext, started: float
    ) -> types.CallToolResult:
        """Each progress report restarts the timeout. However the wait ends, the server is told to stop."""
        client = self._ready.result()[0]
        reports: SimpleQueue[Progress] = SimpleQueue()
        last_heard = time.monotonic()

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            reports.put(Progress(one_line(message or name), progress, total))

        def relay() -> None:
            nonlocal last_heard
            while not reports.empty():
                last_heard = time.monotonic()
                context.on_progress(reports.get())
            context.raise_if_cancelled()
            if time.monotonic() - started > LONGEST_CALL_SECONDS:
                raise TimeoutError(f"it was still working after {LONGEST_CALL_SECONDS // 60} minutes")

        reply = self._portal.start_task_soon(client.call_tool, name, arguments, None, on_progress)
        try:
            self._wait(reply, relay, lambda: last_heard)
        finally:
            reply.cancel()
        if reply.cancelled():
            raise ConnectionClosedError(types.CONNECTION_CLOSED, "Connection closed")
        return reply.result()

    def close(self) -> None:
        self._cleanup.close()

    def _wait(self, future: Future[Any], poll: Callable[[], None], last_heard: Callable[[], float]) -> None:
        while True:
            finished = wait([future], _POLL_SECONDS).done
            poll()
            if finished:
                return
            if time.monotonic() - last_heard() > self._timeout:
                raise TimeoutError(f"it gave no answer for {self._timeout:g} s")

    async def _hold_open(self, transport: Command | Url) -> None:
        identity = types.Implementation(name="surefoot", version=version("surefoot"))
        try:
            async with Client(transport.open(), client_info=identity, cache=None) as client:
                self._ready.set_result((client, await _all_tools(client)))
                await anyio.sleep_forever()
        except Exception as error:
            if not self._ready.done():  # Later failures reach each call as a closed connection.
                self._ready.set_exception(error)


def describe(error: BaseException) -> str:
    """What went wrong, as a clause. The SDK's errors arrive inside nested groups."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error.__cause__, httpx2.RequestError):
        return f"it cannot be reached ({one_line(str(error.__cause__)) or type(error.__cause__).__name__})"
    if isinstance(error, ConnectionClosedError):
        return "it closed the connection"
    return one_line(str(error)) or type(error).__name__


async def _all_tools(client: Client) -> list[types.Tool]:
    if client.server_capabilities.tools is None:
        return []
    tools: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(MAX_TOOL_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            return list(tools.values())
    raise SurefootError(f"its tool list did not end after {MAX_TOOL_PAGES} pages")
