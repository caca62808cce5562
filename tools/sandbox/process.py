"""Starts the confined child, collects its output, and ends it at a limit."""

import json
import math
import os
import selectors
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO, TypeVar

from ...core import CallContext, ToolError
from . import landlock, policy
from .child import CONFINED, Request
from .limits import LimitName, Limits
from .watchdog import Watchdog
from .workspace import Workspace

T = TypeVar("T")

_CHECK_SECONDS = 0.02
_MAX_CALL_BYTES = 8 * 2**20
_STATUS_BYTES = 64
_REPORTED_LIMITS: dict[bytes, LimitName] = {b"memory": "memory", b"disk": "disk", b"input": "input"}


@dataclass(frozen=True)
class Outcome:
    stdout: str
    stderr: str
    exit_code: int
    limit: LimitName | None


def run_confined(code: str, workspace: Workspace, limits: Limits, context: CallContext) -> Outcome:
    return without_calls(run_with_functions(code, (), workspace, limits, context))


def without_calls(run: Generator[bytes, bytes, T]) -> T:
    """The end of a run that has no functions. What its code writes to the socket anyway is passed over."""
    try:
        next(run)
        while True:
            run.send(b"{}")
    except StopIteration as end:
        return end.value


def run_with_functions(
    code: str, functions: Sequence[str], workspace: Workspace, limits: Limits, context: CallContext
) -> Generator[bytes, bytes, Outcome]:
    """Yields each call of one of the `functions`, and is sent its reply. Closing it ends the child."""
    context.raise_if_cancelled()
    with ExitStack() as stack:
        reading, writing = os.pipe()
        status_pipe = stack.enter_context(os.fdopen(reading, "rb", buffering=0))
        channel, far_end = map(stack.enter_context, socket.socketpair())
        request = _request(code, functions, workspace, limits, writing, far_end.fileno())
        with os.fdopen(writing, "wb"), far_end:
            child = stack.enter_context(_start(workspace, request))
        stack.callback(_end, child)
        assert child.stdin and child.stdout and child.stderr
        sizes = [limits.output_bytes, limits.output_bytes, _STATUS_BYTES, _MAX_CALL_BYTES]
        streams = stack.enter_context(_Streams([child.stdout, child.stderr, status_pipe, channel], sizes))
        watchdog = Watchdog(child.pid, workspace, limits)
        # The child runs nothing until it has this, so an interrupt before here leaves nothing running.
        with suppress(BrokenPipeError), child.stdin:
            child.stdin.write(json.dumps(request).encode())
        limit = yield from _watch(child, channel, streams, watchdog, limits, context)
        _end(child)
        while streams.read(timeout=0):
            pass
    if limit is None and workspace.exceeds(limits):
        limit = "disk"
    return _outcome(streams, child.returncode, limit)


class _Streams(selectors.DefaultSelector):
    """Reads several pipes, and keeps the start of each. The last one carries calls."""

    def __init__(self, pipes: Sequence[IO[bytes] | socket.socket], sizes: Sequence[int]) -> None:
        super().__init__()
        self.kept = [bytearray() for _ in pipes]
        self.overflowed = False
        for pipe, kept, size in zip(pipes, self.kept, sizes, strict=True):
            self.register(pipe, selectors.EVENT_READ, (kept, size))

    def read(self, timeout: float) -> bool:
        ready = self.select(timeout)
        for key, _ in ready:
            (kept, size), chunk = key.data, b""
            with suppress(ConnectionResetError):  # The child ended with a reply unread.
                chunk = os.read(key.fd, 65536)
            if not chunk:
                self.unregister(key.fileobj)
            room = size - len(kept)
            kept.extend(chunk[:room])
            self.overflowed |= len(chunk) > room
        return bool(ready)

    def take_call(self) -> bytes | None:
        if not (waiting := self.kept[-1]).endswith(b"\n"):
            return None
        call = bytes(waiting)
        waiting.clear()
        return call


def _start(workspace: Workspace, request: Request) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        policy.command(workspace),
        cwd=workspace.folder,
        env=policy.environment(workspace),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=[request.status_descriptor, request.call_descriptor],
        start_new_session=True,  # no terminal to read or write
    )


def _request(
    code: str, functions: Sequence[str], workspace: Workspace, limits: Limits, status: int, calls: int
) -> Request:
    return Request(
        code=code,
        parent=os.getpid(),
        status_descriptor=status,
        functions=list(functions),
        call_descriptor=calls,
        import_path=policy.import_path(),
        readable=policy.readable_paths(),
        writable=policy.writable_paths(workspace),
        landlock_abi=landlock.abi_version() if sys.platform == "linux" else 0,
        # A backstop for when the parent is suspended and cannot watch the clock.
        cpu_seconds=math.ceil(limits.seconds * (os.cpu_count() or 1)) + 1,
        memory_bytes=limits.memory_bytes,
        file_bytes=limits.disk_bytes,
    )


def _watch(
    child: subprocess.Popen[bytes],
    channel: socket.socket,
    streams: _Streams,
    watchdog: Watchdog,
    limits: Limits,
    context: CallContext,
) -> Generator[bytes, bytes, LimitName | None]:
    deadline, next_check = time.monotonic() + limits.seconds, 0.0
    while not watchdog.has_ended():
        context.raise_if_cancelled()
        if streams.overflowed:
            return "output"
        if (now := time.monotonic()) > deadline:
            return "time"
        if now >= next_check:
            if limit := watchdog.exceeded():
                return limit
            next_check = time.monotonic() + _CHECK_SECONDS
        # The pipes close just before the child ends.
        streams.read(timeout=max(0, next_check - now) if streams.get_map() else _CHECK_SECONDS / 20)
        if (call := streams.take_call()) is not None:
            # Nobody watches the child while the caller works, so it stands still, and so does its clock.
            os.kill(child.pid, signal.SIGSTOP)
            reply = yield call
            os.kill(child.pid, signal.SIGCONT)
            deadline += time.monotonic() - now
            channel.settimeout(limits.seconds)
            with suppress(OSError):  # It has ended, or does not read and will meet its deadline.
                channel.sendall(reply + b"\n")
    return None


def _end(child: subprocess.Popen[bytes]) -> None:
    child.kill()  # it cannot start processes, so there are no others
    child.wait()


def _outcome(streams: _Streams, exit_code: int, limit: LimitName | None) -> Outcome:
    stdout, stderr = (kept.decode(errors="replace") for kept in streams.kept[:2])
    status = bytes(streams.kept[2])
    if limit is None and not status.startswith(CONFINED):
        cause = stderr.strip().rpartition("\n")[2] or f"exit code {exit_code}"
        raise ToolError(f"The sandbox could not start: {cause}", "unavailable")
    if limit is None and streams.overflowed:
        limit = "output"
    limit = limit or _REPORTED_LIMITS.get(status.removeprefix(CONFINED))
    return Outcome(stdout, stderr, exit_code or int(limit is not None), limit)
