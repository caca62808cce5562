"""The child's entry point: read the request, confine this process for good, then run the code."""

import json
import os
import resource
import signal
import sys
import time
from typing import NamedTuple

from . import landlock, seccomp
from .functions import remote_functions
from .script import run_script

CONFINED = b"confined "
"""Written to the status pipe before any of the code runs. The name of a limit may follow."""

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_MAX_DESCRIPTORS = 256
_ADDRESS_SPACE_FOR_LIBRARIES = 16 * 2**30


class Request(NamedTuple):
    code: str
    parent: int
    status_descriptor: int
    functions: list[str]
    call_descriptor: int
    import_path: list[str]
    readable: list[str]
    writable: list[str]
    landlock_abi: int
    cpu_seconds: int
    memory_bytes: int
    file_bytes: int


def main() -> None:
    request = Request(*json.loads(sys.stdin.buffer.read()))
    _set_limits(request)
    if sys.platform == "linux":
        _confine_on_linux(request)
    else:  # sandbox-exec has confined this process already
        _exit_with_parent(request.parent)
    os.write(request.status_descriptor, CONFINED)
    # The working folder comes last, so that an attached random.py cannot shadow the library's.
    sys.path[:] = [*request.import_path, os.path.realpath(os.curdir)]
    functions = remote_functions(request.functions, request.call_descriptor)
    sys.exit(
        run_script(request.code, functions, lambda limit: os.write(request.status_descriptor, limit.encode()))
    )


def _set_limits(request: Request) -> None:
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: request.cpu_seconds,
        resource.RLIMIT_FSIZE: request.file_bytes,
        resource.RLIMIT_NOFILE: _MAX_DESCRIPTORS,
    }
    if sys.platform == "linux":
        limits[resource.RLIMIT_DATA] = request.memory_bytes
        limits[resource.RLIMIT_AS] = request.memory_bytes + _ADDRESS_SPACE_FOR_LIBRARIES
    for kind, wanted in limits.items():
        ceiling = resource.getrlimit(kind)[1]
        value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (value, value))


def _confine_on_linux(request: Request) -> None:
    landlock.libc_call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    landlock.restrict_files(request.readable, request.writable, request.landlock_abi)
    landlock.drop_capabilities()
    landlock.libc_call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if os.getppid() != request.parent:
        sys.exit("The parent has ended.")
    seccomp.restrict_system_calls()


def _exit_with_parent(parent: int) -> None:
    import threading

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
