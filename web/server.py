"""Serving the page."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import uvicorn
from starlette.applications import Starlette

from ..app.settings import Settings
from ..app.study.desk import Desk
from ..core import SurefootError
from ..servers.loopback import LOOPBACK, listen, only_local, web_server
from .guard import Guard
from .routes import routes

USUAL_PORT = 8766


@dataclass(frozen=True)
class Site:
    link: str
    one_time_link: str
    server: uvicorn.Server
    listener: socket.socket

    def serve(self) -> None:
        self.server.run([self.listener])


@contextmanager
def open_site(settings: Settings, port: int | None = None) -> Iterator[Site]:
    """The links work from now on: a request waits until `serve` is called."""
    with _listen(port) as listener, Desk(settings) as desk:
        taken, guard = listener.getsockname()[1], Guard(Starlette(routes=routes(desk)))
        address, server = f"http://{LOOPBACK}:{taken}/?token=", web_server(only_local(guard, taken))
        yield Site(f"{address}{guard.token}", f"{address}{guard.ticket}", server, listener)


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(SurefootError):
            return listen(USUAL_PORT)
    return listen(port or 0)
