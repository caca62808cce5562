"""The background process. Each connection is served on a thread, and has at most one session."""

import gc
import os
import select
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from ...core import CallContext, Cancelled, Choice, Model, Reply, Request, Session, SurefootError
from ...models import load_model
from ...models.heap import release_freed_memory
from ...retrieval import Embedder

_POLL_SECONDS = 0.5


class _Slot:
    """The one that was asked for last stays loaded."""

    def __init__(self) -> None:
        self._lock, self._key, self._value = threading.Lock(), None, None

    def get(self, key: object, load: Callable[[], Any]) -> Any:
        with self._lock:
            if key != self._key:
                self._key = self._value = None
                gc.collect()
                release_freed_memory()
                self._value, self._key = load(), key
            return self._value


class _HangUp(threading.Event):
    """A client cancels by hanging up."""

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection

    def is_set(self) -> bool:
        return self._connection.poll()


class _Server:
    def __init__(self, identity: str) -> None:
        self.identity, self.idle_seconds = identity, 0.0
        self.model, self.embedder = _Slot(), _Slot()
        self.clients: set[_Client] = set()

    def run(self, listener: socket.socket) -> None:
        last_busy = time.monotonic()
        while True:
            if select.select([listener], [], [], _POLL_SECONDS)[0]:
                self.clients.add(client := _Client(self, Connection(listener.accept()[0].detach())))
                threading.Thread(target=client.serve, daemon=True).start()
            if self.clients:
                last_busy = time.monotonic()
            elif time.monotonic() - last_busy > self.idle_seconds:
                return


class _Client:
    """Its public methods are what a client can call."""

    def __init__(self, server: _Server, connection: Connection) -> None:
        self._server, self._connection = server, connection
        self._context = CallContext(
            lambda progress: connection.send(("progress", progress)), _HangUp(connection)
        )
        self._model: Model | None = None
        self._session: Session | None = None

    def serve(self) -> None:
        try:
            with suppress(EOFError, OSError, Cancelled), self._connection:
                while True:
                    method, arguments = self._connection.recv()
                    self._connection.send(self._outcome(method, arguments))
        finally:
            self._server.clients.discard(self)

    def greet(self, identity: str, idle_seconds: float) -> bool:
        """Whether it is the process that the client would start. If not, and it is idle, it makes way."""
        if identity == self._server.identity:
            self._server.idle_seconds = idle_seconds
            return True
        if self._server.clients == {self}:
            os._exit(0)
        return False

    def load(self, revision: str, name: str, options: dict[str, Any]) -> tuple[int, bool, int]:
        key = (revision, name, options)
        model = self._model = self._server.model.get(
            key, lambda: load_model(name, **options, context=self._context)
        )
        return model.context_window, model.knows_when_to_call, model.batch_size

    def count_tokens(self, request: Request) -> int:
        assert self._model is not None
        return self._model.count_tokens(request)

    def stream(self, request: Request) -> Reply:
        pieces = self._own_session().stream(request, self._context)
        while True:
            try:
                self._connection.send(("piece", next(pieces)))
            except StopIteration as end:
                return end.value

    def choose(self, request: Request, options: Sequence[str]) -> Choice:
        return self._own_session().choose(request, options, self._context)

    def encode(self, fingerprint: str, name: str, texts: Sequence[str], are_queries: bool) -> Any:
        from ...models.kernel.linear import pack_linears

        embedder = self._server.embedder.get((fingerprint, name), lambda: Embedder(name, pack_linears))
        return embedder.encode(texts, self._context, are_queries)

    def _own_session(self) -> Session:
        assert self._model is not None
        self._session = self._session or self._model.open_session()
        return self._session

    def _outcome(self, method: str, arguments: Sequence[Any]) -> tuple[str, Any]:
        try:
            return "result", getattr(self, method)(*arguments)
        except SurefootError as error:
            return "error", SurefootError(str(error))
        except (Cancelled, ConnectionError):
            raise
        except Exception:  # a bug, whose traceback would otherwise be lost
            return "error", RuntimeError(traceback.format_exc())


if __name__ == "__main__":
    _Server(sys.argv[2]).run(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)  # At once, so that no client connects to a process that is winding down.
