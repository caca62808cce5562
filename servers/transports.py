"""The two ways to reach a server. Each keeps the evidence that explains a failure."""

import os
import re
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from ..core import SurefootError

MAX_HTTP_EVENT_BYTES = 32 * 2**20
# The SDK passes on only HOME, PATH and the like. These locate state and models, and hold no secret.
_INHERITED = ("LANG", "LC_ALL", "TMPDIR", "TZ", "SUREFOOT_HOME", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE")
_TERMINAL_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Command:
    """A child process, spoken to over its stdin and stdout."""

    def __init__(self, words: Sequence[str], env: Mapping[str, str], cwd: str | Path | None) -> None:
        if not words or not words[0]:
            raise SurefootError("An MCP server's command is empty.")
        self.label = Path(words[0]).name
        self._parameters = StdioServerParameters(
            command=os.path.expanduser(words[0]),  # noqa: PTH111 (Path would drop a leading "./")
            args=list(words[1:]),
            env={name: os.environ[name] for name in _INHERITED if name in os.environ} | dict(env),
            cwd=Path(cwd).expanduser() if cwd else None,
        )
        self._stderr: deque[bytes] = deque(maxlen=40)
        self._reader: Thread | None = None

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        read_end, write_end = os.pipe()
        self._stderr.clear()
        self._reader = Thread(target=self._keep_stderr, args=(read_end,), daemon=True)
        self._reader.start()
        with os.fdopen(write_end, "w") as stderr:
            async with stdio_client(self._parameters, errlog=stderr) as streams:
                stderr.close()  # The child has its own copy, so the reader ends when the child does.
                yield streams

    def explain(self, symptom: str) -> str:
        if self._reader:
            self._reader.join(0.2)
        lines = [line for raw in self._stderr.copy() if (line := one_line(raw.decode(errors="replace")))]
        # Node prints a stack and its own version after the error, so the last line is not always the cause.
        errors = [line for line in lines if re.search(r"(?i)error\b", line) and not line.startswith("at ")]
        return f"{symptom}. It wrote: {(errors or lines)[-1]}" if lines else symptom

    def _keep_stderr(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "rb") as pipe:
            for line in iter(partial(pipe.readline, 4096), b""):
                self._stderr.append(line)


class Url:
    """A Streamable HTTP endpoint."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        try:
            self._url = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise SurefootError(f"An MCP server's URL is malformed: {error}.") from None
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise SurefootError("An MCP server's URL must start with http:// or https:// and a host.")
        self.label = self._url.netloc.decode()  # The rest of a URL may hold a secret.
        self._headers = {name: value.strip() for name, value in headers.items()}
        for name, value in self._headers.items():
            if not (value.isascii() and value.isprintable()):
                raise SurefootError(
                    f"The header {name} for {self.label} holds a character that is not allowed."
                )
        self._status = httpx2.codes.OK

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        self._status = httpx2.codes.OK
        async with (
            httpx2.AsyncClient(
                headers=self._headers,
                timeout=None,  # The connection keeps the time, for both transports alike.
                trust_env=self._url.host not in ("localhost", "127.0.0.1", "::1"),  # No proxy for loopback.
                event_hooks={"response": [self._keep_status]},
            ) as client,
            streamable_http_client(
                str(self._url),
                http_client=client,
                max_sse_event_size=MAX_HTTP_EVENT_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def explain(self, symptom: str) -> str:
        if self._status == httpx2.codes.UNAUTHORIZED:
            sent = "authorization" in map(str.lower, self._headers)
            return (
                f"it {'refused the token' if sent else 'needs a token in an Authorization header'} (HTTP 401)"
            )
        if httpx2.codes.is_error(self._status):
            return f"{symptom} (HTTP {self._status} from {self.label})"
        return symptom

    async def _keep_status(self, response: httpx2.Response) -> None:
        """The SDK reports every HTTP error with the same words."""
        if response.request.method == "POST":
            self._status = response.status_code


def one_line(text: str) -> str:
    """A server's words, made fit for a one-line message."""
    printable = "".join(c if c.isprintable() else " " for c in _TERMINAL_ESCAPE.sub("", text[:4096]))
    return " ".join(printable.split())[:300]
