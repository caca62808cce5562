"""Starts the confined child, collects its output, and ends it at a limit."""

import json
import math
import os
import selectors
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO

from ...core import CallContext, ToolError
from . import landlock, policy
from .child import CONFINED, Request
from .limits import LimitName, Limits
from .watchdog import Watchdog
from .workspace import Workspace

_CHECK_SECONDS = 0.02
_REPORTED_LIMITS: dict[bytes, LimitName] = {b"memory": "memory", b"disk": "disk", b"input": "input"}


@dataclass(frozen=True)
class Outcome:
    stdout: str
    stderr: str
    exit_code: int
    limit: LimitName | None


def run_confined(code: str, workspace: Workspace, limits: Limits, context: CallContext) -> Outcome:
    context.raise_if_cancelled()
    with ExitStack() as stack:
        reading, writing = os.pipe()
        status_pipe = stack.enter_context(os.fdopen(reading, "rb", buffering=0))
        with os.fdopen(writing, "wb"):
            child = stack.enter_context(_start(workspace, writing))
        stack.callback(_end, child)
        assert child.stdin and child.stdout and child.stderr
        streams = stack.enter_context(
            _Streams([child.stdout, child.stderr, status_pipe], limits.output_bytes)
        )
        watchdog = Watchdog(child.pid, workspace, limits)
        # The child runs nothing until it has this, so an interrupt before here leaves nothing running.
        with suppress(BrokenPipeError), child.stdin:
            child.stdin.write(json.dumps(_request(code, workspace, limits, writing)).encode())
        limit = _watch(streams, watchdog, limits, context)
        _end(child)
        while streams.read(timeout=0):
            pass
    if limit is None and workspace.exceeds(limits):
        limit = "disk"
    return _outcome(streams, child.returncode, limit)


class _Streams(selectors.DefaultSelector):
    """Reads several pipes, and keeps the start of each."""

    def __init__(self, pipes: list[IO[bytes]], max_bytes: int) -> None:
        super().__init__()
        self.kept = [bytearray() for _ in pipes]
        self.overflowed = False
        self._max_bytes = max_bytes
        for pipe, kept in zip(pipes, self.kept, strict=True):
            self.register(pipe, selectors.EVENT_READ, kept)

    def read(self, timeout: float) -> bool:
        ready = self.select(timeout)
        for key, _ in ready:
            chunk = os.read(key.fd, 65536)
            if not chunk:
                self.unregister(key.fileobj)
            # The status pipe's few bytes must fit under even the smallest limit.
            room = (64 if key.data is self.kept[-1] else self._max_bytes) - len(key.data)
            key.data.extend(chunk[:room])
            self.overflowed |= len(chunk) > room
        return bool(ready)


def _start(workspace: Workspace, status_descriptor: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        policy.command(workspace),
        cwd=workspace.folder,
        env=policy.environment(workspace),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=[status_descriptor],
        start_new_session=True,  # no terminal to read or write
    )


def _request(code: str, workspace: Workspace, limits: Limits, status_descriptor: int) -> Request:
    return Request(
        code=code,
        parent=os.getpid(),
        status_descriptor=status_descriptor,
        import_path=policy.import_path(),
        readable=policy.readable_paths(),
        writable=policy.writable_paths(workspace),
        landlock_abi=landlock.abi_version() if sys.platform == "linux" else 0,
        # A backstop for when the parent is suspended and cannot watch the clock.
        cpu_seconds=math.ceil(limits.seconds * (os.cpu_count() or 1)) + 1,
        memory_bytes=limits.memory_bytes,
        file_bytes=limits.disk_bytes,
    )


def _watch(streams: _Streams, watchdog: Watchdog, limits: Limits, context: CallContext) -> LimitName | None:
    deadline = time.monotonic() + limits.seconds
    while not watchdog.has_ended():
        context.raise_if_cancelled()
        if streams.overflowed:
            return "output"
        if time.monotonic() > deadline:
            return "time"
        if limit := watchdog.exceeded():
            return limit
        next_check = time.monotonic() + _CHECK_SECONDS
        while streams.read(timeout=max(0, next_check - time.monotonic())) and time.monotonic() < next_check:
            if not streams.get_map():  # the pipes close just before the child ends
                break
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
