"""Serving HTTP to this machine only, and not to the sites that its browser has open."""

import logging
import os
import secrets
import socket

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ..core import SurefootError

LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Port 0 takes a free port."""
    if not 0 <= port <= 65535:
        raise SurefootError(f"Cannot listen on port {port}: ports run from 0 to 65535.")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise SurefootError(f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}.") from None
    # asyncio sets this only on sockets that it made. Without it each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def only_local(app: ASGIApp, port: int) -> ASGIApp:
    """Host stops a site whose name was made to point here, and Origin any other site's scripts and forms."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}
    origins = {None, *(f"http://{host}" for host in hosts)}

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        handler = app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            if headers.get("host") not in hosts:
                handler = PlainTextResponse("The Host header does not name this server.", 421)
            elif headers.get("origin") not in origins:
                handler = PlainTextResponse("Requests from other sites are refused.", 403)
        await handler(scope, receive, send)

    return guarded


def bearer_token(headers: Headers) -> str:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else ""


def is_token(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())


def web_server(app: ASGIApp) -> uvicorn.Server:
    """It logs no requests, since their addresses may hold a token or a query."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1))
    # Ctrl-C cancels running requests, and uvicorn would print a traceback for each.
    logging.getLogger("uvicorn.error").addFilter(lambda record: not server.should_exit)
    return server
