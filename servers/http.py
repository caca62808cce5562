"""Serving MCP over Streamable HTTP, to this machine only."""

import sys

from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from .loopback import LOOPBACK, bearer_token, is_token, listen, only_local, web_server


def serve_http(server: Server, port: int, token: str | None) -> None:
    """Port 0 takes a free port. The address is announced on stderr."""
    with listen(port) as listener:
        port = listener.getsockname()[1]
        left_to_only_local = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        app: ASGIApp = server.streamable_http_app(transport_security=left_to_only_local)
        if token is not None:
            app = _require_token(app, token)
        web = web_server(only_local(app, port))
        print(f"Serving MCP at http://{LOOPBACK}:{port}/mcp", file=sys.stderr, flush=True)
        web.run([listener])


def _require_token(app: ASGIApp, token: str) -> ASGIApp:
    refusal = PlainTextResponse(
        "The bearer token is missing or wrong.", 401, {"WWW-Authenticate": 'Bearer realm="surefoot"'}
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        allowed = scope["type"] == "lifespan" or is_token(bearer_token(Headers(scope=scope)), token)
        await (app if allowed else refusal)(scope, receive, send)

    return guarded
