"""Serving over Streamable HTTP, to this machine only."""

import logging
import os
import secrets
import socket
import sys

import uvicorn
from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ..core import SurefootError

_LOOPBACK = "127.0.0.1"


def serve_http(server: Server, port: int, token: str | None) -> None:
    """Port 0 takes a free port. The address is announced on stderr."""
    with _listen(port) as listener:
        port = listener.getsockname()[1]
        hosts = [f"{_LOOPBACK}:{port}", f"localhost:{port}"]
        app: ASGIApp = server.streamable_http_app(
            transport_security=TransportSecuritySettings(
                allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
            )
        )
        if token is not None:
            app = _require_token(app, token)
        web = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1))
        # Ctrl-C cancels running requests, and uvicorn would print a traceback for each.
        logging.getLogger("uvicorn.error").addFilter(lambda record: not web.should_exit)
        print(f"Serving MCP at http://{hosts[0]}/mcp", file=sys.stderr, flush=True)
        web.run([listener])


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise SurefootError(f"Cannot listen on port {port}: ports run from 0 to 65535.")
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise SurefootError(f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}.") from None
    # asyncio sets this only on sockets that it made. Without it each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _require_token(app: ASGIApp, token: str) -> ASGIApp:
    refusal = PlainTextResponse(
        "The bearer token is missing or wrong.", 401, {"WWW-Authenticate": 'Bearer realm="surefoot"'}
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        allowed = scope["type"] == "lifespan" or _carries(Headers(scope=scope), token)
        await (app if allowed else refusal)(scope, receive, send)

    return guarded


def _carries(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())
