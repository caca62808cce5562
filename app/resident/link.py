"""Finding or starting the background process, and calling it. A user has one, whatever the state folder."""

import fcntl
import hashlib
import os
import socket
import stat
import subprocess
import sys
import tempfile
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ...core import CallContext, SurefootError

_POLL_SECONDS = 0.1
_GREETING_SECONDS = 20
# Variables that change what the process would load, or how it would compute.
_VARIABLES = (
    "HF_",
    "HOME",
    "XDG_CACHE",
    "CUDA_",
    "OMP_",
    "MKL_",
    "NUMBA_",
    "TORCH",
    "PYTORCH",
    "SUREFOOT_KERNEL",
)


class Link:
    """One connection. While any is open, the process stays."""

    def __init__(self) -> None:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(_folder() / "socket"))
            self._connection = Connection(client.detach())

    @property
    def is_closed(self) -> bool:
        return self._connection.closed

    def greet(self, identity: str, idle_seconds: float) -> bool:
        self._connection.send(("greet", (identity, idle_seconds)))
        return self._connection.poll(_GREETING_SECONDS) and self._connection.recv()[1]

    def call(self, context: CallContext, method: str, *arguments: Any) -> Any:
        try:
            raise AssertionError(next(self.stream(context, method, *arguments)))
        except StopIteration as end:
            return end.value

    def stream(self, context: CallContext, method: str, *arguments: Any) -> Generator[str, None, Any]:
        try:
            kind, value = yield from self._exchange(context, method, arguments)
        except BaseException:
            self._connection.close()  # This cancels the call.
            raise
        if kind == "error":
            raise value
        return value

    def _exchange(self, context: CallContext, *message: Any) -> Generator[str, None, tuple[str, Any]]:
        try:
            self._connection.send(message)
            while True:
                context.raise_if_cancelled()
                if not self._connection.poll(_POLL_SECONDS):
                    continue
                match self._connection.recv():
                    case "progress", progress:
                        context.on_progress(progress)
                    case "piece", text:
                        yield text
                    case outcome:
                        return outcome
        except (EOFError, ConnectionError) as error:
            raise lost() from error


def lost() -> SurefootError:
    return SurefootError(
        "The background process that holds the models has ended, perhaps for lack of memory. "
        "Try again, or do without it: SUREFOOT_KEEP_LOADED_SECONDS=0"
    )


def reach(idle_seconds: float) -> Link | None:
    """None if it cannot be had, as when one for another installation is busy."""
    identity = _identity()
    with suppress(EOFError, OSError), (_folder(may_create=True) / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            is_suitable = (link := Link()).greet(identity, idle_seconds)
        except (EOFError, ConnectionError, FileNotFoundError):
            is_suitable = (link := _start(identity)).greet(identity, idle_seconds)
        return link if is_suitable else None
    return None


def dismiss() -> None:
    """End it if it is idle, to have its memory back."""
    with suppress(EOFError, OSError):
        Link().greet("", 0)


def _start(identity: str) -> Link:
    folders = [name for name in ("HF_HOME", "HF_HUB_CACHE", "HF_ASSETS_CACHE") if os.environ.get(name)]
    (path := _folder() / "socket").unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        link = Link()  # It waits in the queue, so the process begins with a client.
        subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.server", str(listener.fileno()), identity],
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=os.environ | {name: str(Path(os.environ[name]).expanduser().absolute()) for name in folders},
            start_new_session=True,  # Ctrl-C in the terminal does not reach it.
        )
    return link


def _folder(may_create: bool = False) -> Path:
    """Messages are pickles, so nobody else may be able to listen or call here."""
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir()) / f"surefoot-{os.getuid()}"
    if may_create:
        folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    return folder


def _identity() -> str:
    """It changes with an upgrade, and with the cores and variables that the process would be given."""
    root = Path(__file__).parents[2]
    sources = [
        file
        for part in ("app/resident", "core", "models", "retrieval")
        for file in (root / part).rglob("*.py")
    ]
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_VARIABLES))
    cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else None
    parts = [sys.executable, sorted((file, file.stat().st_mtime_ns) for file in sources), variables, cores]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
