"""Serving over stdin and stdout."""

import os
from concurrent.futures import Future
from threading import Thread

import anyio
from mcp import stdio_server
from mcp.server import Server


def serve_stdio(server: Server) -> None:
    """Returns when the client closes stdin or dies."""
    # Descriptor 1 stays on stderr for good. The SDK would restore it, and buffered prints would then
    # reach the wire at exit.
    wire = os.dup(1)
    os.dup2(2, 1)
    ended: Future[None] = Future()

    def run() -> None:
        try:
            ended.set_result(anyio.run(_serve, server, wire))
        except Exception as error:
            ended.set_exception(error)

    # A read of stdin cannot be interrupted, so it happens off the thread that must answer signals.
    Thread(target=run, daemon=True).start()
    ended.result()


async def _serve(server: Server, wire: int) -> None:
    try:
        with os.fdopen(wire, "w", encoding="utf-8", newline="\n") as stdout:
            async with stdio_server(stdout=anyio.wrap_file(stdout)) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
    except* (ConnectionError, anyio.BrokenResourceError):
        pass  # The client went away while we wrote to it.
