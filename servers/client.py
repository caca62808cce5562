"""`connect`: an MCP server as a toolset."""

import shlex
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from mcp import MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic_core import to_json

from ..core import CallContext, Cancelled, FailureKind, SurefootError, ToolResult, ToolSpec
from ..tools.function import unknown_tool
from .connection import Connection, describe
from .pending import GET_RESULT
from .transports import Command, Url
from .wire import PENDING_KEY, result_from_mcp, spec_from_mcp

DEFAULT_TIMEOUT_SECONDS = 60


def connect(
    server: str | Sequence[str],
    *,
    headers: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    cwd: str | Path | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
) -> "RemoteTools":
    """Connect to a URL, with `headers`, or start a command, with `env` and `cwd`. Use the result in `with`.

    `timeout` is how many seconds the server may stay silent, at the start or in a call.
    """
    if isinstance(server, str) and server.lower().startswith(("http://", "https://")):
        transport = Url(server, headers or {})
    else:
        transport = Command(split_command(server) if isinstance(server, str) else server, env or {}, cwd)
    tools = RemoteTools(transport.label, transport, timeout)
    tools.wait_until_ready(CallContext())
    return tools


def split_command(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise SurefootError(f"An MCP server's command is malformed: {error}.") from None


class RemoteTools:
    """The tools that one server listed at the start. A lost connection is made again at the next call."""

    def __init__(self, name: str, transport: Command | Url, timeout: float) -> None:
        self._name = name
        self._transport = transport
        self._timeout = timeout
        self._specs: list[ToolSpec] = []
        self._lock = threading.Lock()
        self._closed = False
        self._connection: Connection | None = Connection(transport, timeout)

    def wait_until_ready(self, context: CallContext) -> None:
        self._specs = [spec_from_mcp(tool) for tool in self._connected(context).tools(context)]

    def list_tools(self) -> Sequence[ToolSpec]:
        return self._specs

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], context: CallContext | None = None
    ) -> ToolResult:
        if all(spec.name != name for spec in self._specs):
            return unknown_tool(name, self._specs)
        try:
            to_json(dict(arguments))  # The SDK would meet this error in its writer, and lose the connection.
        except ValueError as error:
            return ToolResult(text=describe(error), failure="invalid_arguments")
        context = context or CallContext()
        context.raise_if_cancelled()
        try:
            try:
                return self._call(name, arguments, context)
            except SessionNotFoundError:
                # The server restarted or dropped an idle session. It ran nothing, so a second try is safe.
                return self._call(name, arguments, context)
        except Cancelled:
            raise
        except SurefootError as error:
            return ToolResult(text=str(error), failure="unavailable")
        except Exception as error:
            kind = _failure_kind(error)
            cause = (
                describe(error) if kind == "invalid_arguments" else self._transport.explain(describe(error))
            )
            return ToolResult(text=f"The call to the MCP server {self._name} failed: {cause}", failure=kind)

    def close(self) -> None:
        self._closed = True
        self._drop(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _call(self, name: str, arguments: Mapping[str, Any], context: CallContext) -> ToolResult:
        connection = self._connected(context)
        try:
            started = time.monotonic()
            result = connection.call(name, dict(arguments), context, started)
            while id := (result.meta or {}).get(PENDING_KEY):  # A Surefoot server has left the call running.
                result = connection.call(GET_RESULT.name, {"id": id}, context, started)
            return result_from_mcp(result)
        except (ConnectionClosedError, SessionNotFoundError):
            self._drop(connection)
            raise

    def _connected(self, context: CallContext) -> Connection:
        with self._lock:
            if self._closed:
                raise SurefootError(f"The connection to the MCP server {self._name} is closed.")
            connection = self._connection = self._connection or Connection(self._transport, self._timeout)
        try:
            connection.tools(context)
        except BaseException as error:
            self._drop(connection)
            if isinstance(error, Cancelled) or not isinstance(error, Exception):
                raise
            cause = self._transport.explain(describe(error))
            raise SurefootError(f"Cannot connect to the MCP server {self._name}: {cause}") from None
        return connection

    def _drop(self, connection: Connection | None) -> None:
        with self._lock:
            if connection is not None and connection is self._connection:
                self._connection = None
                connection.close()


def _failure_kind(error: Exception) -> FailureKind:
    if isinstance(error, TimeoutError):
        return "limit"
    if isinstance(error, ConnectionClosedError | SessionNotFoundError):
        return "unavailable"
    if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS:
        return "invalid_arguments"
    return "failed"
