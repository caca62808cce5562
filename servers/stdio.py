"""Serving over stdin and stdout."""

import json
import os
from collections.abc import AsyncIterable, Awaitable, Callable
from concurrent.futures import Future
from threading import Thread

import anyio
from anyio.abc import ObjectSendStream
from mcp import stdio_server, types
from mcp.server import Server
from mcp.shared.message import SessionMessage
from pydantic import ValidationError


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
            async with (
                stdio_server(stdout=anyio.wrap_file(stdout)) as (incoming, outgoing),
                anyio.create_task_group() as tasks,
            ):
                passed_on, messages = anyio.create_memory_object_stream[SessionMessage | Exception]()
                tasks.start_soon(_answer_unreadable_lines, incoming, passed_on, outgoing.send)
                await server.run(messages, outgoing, server.create_initialization_options())
    except* (ConnectionError, anyio.BrokenResourceError):
        pass  # The client went away while we wrote to it.


async def _answer_unreadable_lines(
    incoming: AsyncIterable[SessionMessage | Exception],
    passed_on: ObjectSendStream[SessionMessage | Exception],
    reply: Callable[[SessionMessage], Awaitable[None]],
) -> None:
    """The SDK answers a malformed request, but is silent on a line that is no JSON object at all."""
    async with passed_on:
        async for item in incoming:
            if isinstance(item, ValidationError) and (error := _unanswered_error(item)):
                await reply(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=None, error=error)))
            await passed_on.send(item)


def _unanswered_error(error: ValidationError) -> types.ErrorData | None:
    first = error.errors()[0]
    if first["type"] == "model_type":
        return types.ErrorData(code=types.INVALID_REQUEST, message="Invalid request: not a JSON object")
    if first["type"] == "json_invalid" and first["input"].strip():
        try:
            json.loads(first["input"])
        except json.JSONDecodeError as cause:
            return types.ErrorData(code=types.PARSE_ERROR, message=f"Parse error: {cause}")
        except (ValueError, RecursionError):
            pass  # The SDK has answered these.
    return None
