"""`serve`: any toolset as an MCP server."""

import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from mcp import MCPError, types
from mcp.server import CallNext, HandlerResult, Server, ServerRequestContext

from ..core import SurefootError, ToolError, ToolResult, Toolset
from ..tools.function import unknown_tool
from .http import serve_http
from .pending import GET_RESULT, PendingCalls
from .stdio import serve_stdio
from .token import stored_token, token_file
from .wire import result_to_mcp, spec_to_mcp
from .workers import Workers

if TYPE_CHECKING:
    from ..retrieval import NotesIndex

# Clients commonly allow 2 s between closing stdin and sending SIGTERM.
_GRACE_SECONDS = 1.5


def serve(
    toolset: Toolset,
    *,
    name: str = "surefoot",
    notes: "NotesIndex | None" = None,
    http: bool = False,
    port: int = 8765,
    token: str | None = None,
    require_token: bool = True,
    reply_seconds: float | None = None,
) -> None:
    """Serve a toolset on stdio until the client leaves, or on loopback HTTP until interrupted.

    Tools run on threads, several at a time. With `notes`, notes are also resources and there are prompts
    for them. `token` defaults to one that is stored in the state folder. When serving ends, running calls
    are cancelled, and if one will not stop, the process exits rather than wait for it.

    With `reply_seconds`, a call that takes longer replies with an id and goes on, and the added tool
    `get_result` picks it up.
    """
    if token is not None and not token.strip():
        raise SurefootError("The bearer token is empty.")
    workers = Workers()
    server = _tool_server(toolset, name, workers, reply_seconds)
    server.middleware.append(_replace_surrogates)
    if notes is not None:
        from .notes import NotesHandlers  # Brings in numpy, which other servers need not wait for.

        NotesHandlers(notes, workers).add_to(server)
    with _stopping(workers):
        if http:
            serve_http(server, port, (token or stored_token(token_file())) if require_token else None)
        else:
            serve_stdio(server)


def _tool_server(toolset: Toolset, name: str, workers: Workers, reply_seconds: float | None) -> Server:
    specs, pending = list(toolset.list_tools()), PendingCalls(reply_seconds)
    if reply_seconds:
        if any(spec.name == GET_RESULT.name for spec in specs):
            raise SurefootError(f"With reply_seconds, no tool may be named {GET_RESULT.name}.")
        specs.append(GET_RESULT)
    schemas = {spec.name: spec.input_schema for spec in specs}

    async def list_tools(request: ServerRequestContext, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[spec_to_mcp(spec) for spec in specs])

    async def call_tool(
        request: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in schemas:
            raise MCPError(types.INVALID_PARAMS, unknown_tool(params.name, specs).text)
        arguments, send = params.arguments or {}, request.session.report_progress
        try:
            if reply_seconds and params.name == GET_RESULT.name:
                return result_to_mcp(*await pending.pick_up(arguments.get("id"), send))
            work = workers.start(params.name, partial(toolset.call_tool, params.name, arguments))
            return result_to_mcp(*await pending.outcome(work, send))
        except ToolError as error:
            return result_to_mcp(ToolResult(text=str(error), failure=error.kind))

    return Server(
        name,
        version=version("surefoot"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=schemas.get,
    )


async def _replace_surrogates(ctx: ServerRequestContext, call_next: CallNext) -> HandlerResult:
    """A lone surrogate, as in a file name that is not UTF-8, would kill the SDK's writer."""
    result = await call_next(ctx)
    if not isinstance(result, dict):
        return result
    return json.loads(json.dumps(result, ensure_ascii=False).encode(errors="replace"))


@contextmanager
def _stopping(workers: Workers) -> Iterator[None]:
    """However serving ends, SIGTERM included, calls are cancelled, so that their child processes end too."""
    owns_signals = threading.current_thread() is threading.main_thread()
    previous = (
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number)) if owns_signals else None
    )
    try:
        yield
    finally:
        if not workers.stop(_GRACE_SECONDS):
            # A thread cannot be killed, and Python would wait for it at exit.
            os._exit(0)
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)
