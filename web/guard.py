"""The token that the page needs, and the headers that hold the browser to this server."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..servers.loopback import bearer_token, is_token

_OWN = "; ".join(f"{kind}-src 'self'" for kind in ("script", "style", "img", "font", "connect", "frame"))
_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; form-action 'none'"
_HEADERS = {
    "Content-Security-Policy": (
        f"{_NOTHING_ELSE}; {_OWN}; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types dompurify"
    ),
    "Cache-Control": "no-store",  # or the browser would keep what `forget` erases
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
INERT = {
    "Content-Security-Policy": (
        f"{_NOTHING_ELSE}; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'; sandbox"
    )
}
"""For reports and files, which can be opened as documents of their own."""


class Guard:
    """The token travels in the address or a header. A cookie would go to every other port of this host too."""

    def __init__(self, app: ASGIApp) -> None:
        self.token = secrets.token_urlsafe(24)
        self.ticket: str | None = secrets.token_urlsafe(24)
        """Gives the token once. It is for a browser's command line, which other users can read."""
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        handler = self._app if scope["type"] == "lifespan" else self._handler(HTTPConnection(scope))
        await handler(scope, receive, send_with_headers)

    def _handler(self, request: HTTPConnection) -> ASGIApp:
        given = bearer_token(request.headers) or request.query_params.get("token", "")
        if request.scope["path"].startswith("/static/") or is_token(given, self.token):
            return self._app
        if self.ticket and is_token(given, self.ticket):
            self.ticket = None
            return RedirectResponse(f"/?token={self.token}", 303)
        message = "Open the link that `surefoot web` printed. It holds a token, which is new at each start."
        return PlainTextResponse(message, 401, {"WWW-Authenticate": 'Bearer realm="surefoot"'})
