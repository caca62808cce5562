"""HTTP to an OpenAI-compatible server: one cancellable request, and a line that says why it failed."""

import json
import re
import socket
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2
from pydantic import ValidationError

from ..core import CallContext, SurefootError
from .address import api_root, is_this_machine
from .completions import Chunk

CONNECT_SECONDS = 5.0
# A server on a laptop may load its model and read a long prompt before it sends a byte.
SILENCE_SECONDS = 300.0
_CANCEL_POLL_SECONDS = 0.05
_SHOWN_CHARS = 200
_SHOWN_MODELS = 8
_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum (context|model length)|too many tokens|(prompt|input) is too long"
    r"|\bn_keep\b.*\bn_ctx\b",
    re.I,
)
_MAKE_ROOM = "Raise it there, or lower the context window here."
_NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_NO_MODEL = re.compile(r"model.*(not found|not exist)|(invalid|unknown|no such) model", re.I)


class Unavailable(SurefootError):
    """A failure that may pass, so the request is worth making again."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Rejected(SurefootError):
    """The server does not take this request. `reason` is all that it said, and is not for showing."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


class Endpoint:
    def __init__(self, base_url: str, api_key: str | None, model: str) -> None:
        self._root, self._model = api_root(base_url), model
        self._server = f"The server at {self._root.copy_with(userinfo=b'', query=None)}"
        self._key = (api_key or "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise SurefootError("The API key holds a space or a character that is not ASCII. Copy it again.")
        # Each request gets its own connection, which cancelling can cut.
        limits = httpx2.Limits(max_keepalive_connections=0)
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
            limits=limits,
            # A client that is given a transport ignores the environment's proxies.
            transport=httpx2.HTTPTransport(limits=limits) if is_this_machine(self._root) else None,
        )

    def complete(self, body: dict[str, Any], context: CallContext) -> Generator[Chunk, None, None]:
        context.raise_if_cancelled()
        url, body = self._url("chat/completions"), {"model": self._model, **body}
        try:
            with (
                _cut_on_cancel(context) as trace,
                self._client.stream("POST", url, json=body, extensions={"trace": trace}) as response,
            ):
                yield from self._chunks(response, context)
        except httpx2.RequestError as error:
            context.raise_if_cancelled()
            raise self._unreachable(error) from None

    def native(self, route: str, body: dict[str, Any] | None, context: CallContext) -> dict[str, Any]:
        """The reply from a route that lies beside /v1. It is empty if the server has no such route."""
        url = self._root.copy_with(path=f"{self._root.path.removesuffix('/v1')}/{route}")
        method, seconds = ("POST", SILENCE_SECONDS) if body else ("GET", CONNECT_SECONDS)
        try:
            with _cut_on_cancel(context) as trace:
                timeout = httpx2.Timeout(seconds, connect=CONNECT_SECONDS)
                response = self._client.request(
                    method, url, json=body, timeout=timeout, extensions={"trace": trace}
                )
            if response.status_code == httpx2.codes.SERVICE_UNAVAILABLE:  # as while llama-server loads
                raise Unavailable(f"{self._server} is not ready.")
            value = response.json()
        except httpx2.RequestError as error:
            context.raise_if_cancelled()
            if isinstance(error, _NOT_CONNECTED):
                raise self._unreachable(error) from None
            return {}
        except ValueError:
            return {}
        return value if response.is_success and isinstance(value, dict) else {}

    def overflow(self, evidence: str) -> SurefootError:
        return SurefootError(
            f"{self._server} has too small a context for this prompt. {_MAKE_ROOM} {evidence}"
        )

    def empty_reply(self) -> SurefootError:
        return SurefootError(
            f"{self._server} sent an empty reply, as LM Studio does when a prompt overflows the model's context. "
            + _MAKE_ROOM
        )

    def _url(self, route: str) -> httpx2.URL:
        return self._root.copy_with(path=f"{self._root.path}/{route}")

    def _chunks(self, response: httpx2.Response, context: CallContext) -> Iterator[Chunk]:
        if not response.is_success:
            response.read()
            raise self._refusal(response.status_code, response.text, response.headers.get("retry-after", ""))
        if "text/event-stream" not in response.headers.get("content-type", "").lower():
            response.read()
            if (chunk := self._parse(response.text)).delta is None:
                raise self._incompatible(response.text)
            yield chunk
            return
        has_begun = has_finished = False
        for event in httpx2.EventSource(response):
            context.raise_if_cancelled()
            if event.data.strip() == "[DONE]":
                return
            if event.data.strip():
                yield (chunk := self._parse(event.data))
                has_finished = has_finished or bool(chunk.finish_reason)
                has_begun = has_begun or bool(chunk.delta and any(dict(chunk.delta).values()))
        context.raise_if_cancelled()
        if has_begun and not has_finished:
            raise httpx2.ReadError("the stream ended early")

    def _parse(self, data: str) -> Chunk:
        try:
            chunk = Chunk.model_validate_json(data)
        except ValidationError:
            raise self._incompatible(data) from None
        if chunk.error:
            code = chunk.error.get("code") if isinstance(chunk.error, dict) else None
            raise self._refusal(400 if code == 400 else 500, data)
        return chunk

    def _incompatible(self, data: str) -> SurefootError:
        return SurefootError(f"{self._server} is not OpenAI-compatible. It sent: {self._shown(data)}")

    def _unreachable(self, error: httpx2.RequestError) -> SurefootError:
        if isinstance(error, _NOT_CONNECTED):
            return Unavailable(
                f"{self._server} cannot be reached ({self._shown(str(error))}). Is it running?"
            )
        if isinstance(error, httpx2.TimeoutException):
            return SurefootError(f"{self._server} sent nothing for {SILENCE_SECONDS:g} seconds.")
        return Unavailable(f"{self._server} broke off its reply: {self._shown(str(error))}")

    def _refusal(self, status: int, body: str, retry_after: str = "") -> SurefootError:
        said = self._shown(_error_message(body))
        if status in (401, 403):  # what it said is left out, since servers quote parts of the key
            cause = "refused the API key" if self._key else "needs an API key"
            return SurefootError(f"{self._server} {cause} ({status}).")
        if status != 429 and _OVERFLOW.search(body):
            return self.overflow(f"It said: {said}")
        if status in (400, 404) and _NO_MODEL.search(said):
            return SurefootError(f"{self._server} has no model named {self._model}.{self._other_models()}")
        if status in (404, 405) or 300 <= status < 400:
            return SurefootError(f"{self._server} has no chat API there ({status}). Check the base URL.")
        message = f"{self._server} answered {status}: {said}"
        if status in (408, 429) or status >= 500:
            return Unavailable(message, float(retry_after) if retry_after.isdecimal() else 0)
        return Rejected(message, body)

    def _other_models(self) -> str:
        with suppress(httpx2.RequestError, ValueError, LookupError, TypeError):
            listed = self._client.get(self._url("models"), timeout=CONNECT_SECONDS).json()["data"]
            if names := ", ".join(model["id"] for model in listed[:_SHOWN_MODELS]):
                return f" It has: {self._shown(names)}"
        return ""

    def _shown(self, text: str) -> str:
        """Someone else's text as a part of one line, with no secret and no terminal escape in it."""
        for secret in filter(None, (self._key, json.dumps(self._key)[1:-1], self._root.password)):
            text = text.replace(secret, "***")
        return "".join(filter(str.isprintable, " ".join(text.split())[:_SHOWN_CHARS]))


def _error_message(body: str) -> str:
    """Servers say {"error": {"message": ...}}, or leave out either level, or send plain text."""
    try:
        value = json.loads(body)
    except ValueError:
        return body
    for key in ("error", "message", "detail"):
        value = value.get(key, value) if isinstance(value, dict) else value
    return value if isinstance(value, str) else body


@contextmanager
def _cut_on_cancel(context: CallContext) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """A trace hook for one request. Shutting its socket ends a blocked read, and tells the server to stop."""
    sockets: list[socket.socket] = []
    is_over = threading.Event()

    def trace(event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            sockets.append(details["return_value"].get_extra_info("socket"))

    def watch() -> None:
        while not is_over.wait(_CANCEL_POLL_SECONDS):
            if context.cancel.is_set() and sockets:
                with suppress(OSError):
                    sockets[-1].shutdown(socket.SHUT_RDWR)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield trace
    finally:
        is_over.set()
