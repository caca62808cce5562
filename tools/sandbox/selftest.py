"""Proves that confinement works on this machine before any code is trusted to it."""

import os
import socket
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from ...core import CallContext, ToolError
from . import landlock, policy, seccomp
from .limits import Limits
from .process import run_confined
from .workspace import Workspace

# Aimed only at a file and a listener made for the test, and at the process that runs it.
_PROBE = """
import _socket, os
attempts = {{
    "read an outside file": lambda: open({file!r}).read(),
    "write an outside file": lambda: open({file!r} + ".new", "w"),
    "empty an outside file": lambda: os.truncate({file!r}, 0),
    "change an outside file's mode": lambda: os.chmod({file!r}, 0o600),
    "open a connection": lambda: _socket.socket().connect({address!r}),
    "signal another process": lambda: os.kill({parent}, 0),
    "start a process": lambda: os.fork() or os._exit(0),
}}
open("inside", "w").close()
for name, attempt in attempts.items():
    try:
        attempt()
    except PermissionError:
        continue
    raise SystemExit("confined code could " + name)
print("passed")
"""


@dataclass(frozen=True)
class ConfinementStatus:
    available: bool
    detail: str
    """What is in use, or why nothing is."""


_lock = threading.Lock()
_passed: list[ConfinementStatus] = []  # a failure is not remembered, since its cause may pass


def confinement_status() -> ConfinementStatus:
    with _lock:
        if not _passed:
            status = self_test()
            if not status.available:
                return status
            _passed.append(status)
        return _passed[0]


def self_test() -> ConfinementStatus:
    mechanism = _mechanism()
    if not mechanism.available:
        return mechanism
    try:
        fault = _probe()
    except (OSError, ToolError) as error:
        fault = str(error)
    return (
        ConfinementStatus(False, f"{mechanism.detail} failed the self-test: {fault}") if fault else mechanism
    )


def _mechanism() -> ConfinementStatus:
    if sys.platform == "darwin":
        found = policy.SANDBOX_EXEC.exists()
        return ConfinementStatus(found, "sandbox-exec" if found else f"{policy.SANDBOX_EXEC} is missing")
    if (
        sys.platform != "linux"
        or os.uname().machine not in seccomp.AUDIT_ARCHITECTURES
        or sys.maxsize < 2**32
    ):
        return ConfinementStatus(False, "confinement needs macOS, or 64-bit Linux on x86-64 or aarch64")
    if abi := landlock.abi_version():
        return ConfinementStatus(True, f"Landlock (ABI {abi}), seccomp and rlimits")
    return ConfinementStatus(
        False,
        "Landlock is missing or switched off (it needs Linux 5.13 or newer, and a container must allow it)",
    )


def _probe() -> str | None:
    """Returns what went wrong, if anything."""
    with (
        tempfile.TemporaryDirectory() as outside,
        socket.create_server(("127.0.0.1", 0)) as listener,
        Workspace() as workspace,
    ):
        file = Path(outside, "private")
        file.write_text("private")
        code = _PROBE.format(file=str(file), address=listener.getsockname(), parent=os.getpid())
        outcome = run_confined(code, workspace, Limits(), CallContext())
    if outcome.stdout == "passed\n":
        return None
    return outcome.stderr.strip().rpartition("\n")[2] or f"the test ended with code {outcome.exit_code}"
