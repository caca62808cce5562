"""What is shown while slow work runs, and erased after it: a progress bar, or the draft of an answer."""

import os
import signal
import sys
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ..core import CallContext, Progress
from .screen import Screen
from .text import line, plain

_LOG_SECONDS = 15
_DRAFT_ROWS = 12


class Activity:
    """Use it in `with`, and hand `context` to the work.

    The first Ctrl-C asks the work to stop, because an exception in the middle of importing torch would break
    every later turn. The second interrupts it.
    """

    def __init__(self, screen: Screen) -> None:
        self.context = CallContext(self._on_progress)
        self.draft = ""
        self._screen = screen
        self._progress = Progress("Working")
        self._logged = time.monotonic()
        self._announced: set[str] = set()
        self._spinner = Spinner("dots", style="cyan")
        self._shown = ExitStack()

    def __enter__(self) -> Self:
        self._show()
        return self

    def __exit__(self, *exception: object) -> None:
        self._shown.close()

    def doing(self, task: str) -> None:
        self._progress, self.draft = Progress(task), ""

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Gives the terminal back, for a question to the user."""
        self._shown.close()
        yield
        self._show()

    def _show(self) -> None:
        if threading.current_thread() is threading.main_thread():
            self._shown.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self._on_ctrl_c))
        if self._screen.is_interactive:
            self._shown.enter_context(_no_echo())
            live = Live(
                console=self._screen,
                get_renderable=self._render,
                transient=True,
                refresh_per_second=8,
                redirect_stdout=False,
                vertical_overflow="crop",
            )
            self._shown.enter_context(live)

    def _on_ctrl_c(self, *_: Any) -> None:
        if self.context.cancel.is_set():
            raise KeyboardInterrupt
        self.context.cancel.set()

    def _on_progress(self, progress: Progress) -> None:
        # A task reads "Loading ...". Anything else is news, such as a rebuild of the index, and stays.
        if progress.total is None and not progress.task.partition(" ")[0].endswith("ing"):
            if progress.task not in self._announced:
                self._announced.add(progress.task)
                self._screen.print(line(progress.task, "yellow"))
            return
        self._progress = progress
        if not self._screen.is_interactive and time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            self._screen.print(line(f"{progress.task} {share(progress)}".strip()))

    def _render(self) -> RenderableType:
        if self.context.cancel.is_set():
            return self._status(Progress("Stopping (Ctrl-C again to force it)"))
        if not self.draft.strip():
            return self._status(self._progress)
        # Rows that scroll off the screen could not be erased, so only the draft's end is shown.
        room = max(1, min(_DRAFT_ROWS, self._screen.height - 3))
        rows = plain(self.draft.strip(), "dim italic").wrap(self._screen, max(self._screen.width - 4, 1))
        return Group(
            self._status(Progress("Draft, not checked yet")), *(Text("  ") + r for r in rows[-room:])
        )

    def _status(self, progress: Progress) -> RenderableType:
        row = Table.grid(padding=(0, 1))
        cells: list[RenderableType] = [self._spinner, line(progress.task, "dim")]
        if progress.total:
            cells += [ProgressBar(progress.total, progress.done, width=24), Text(share(progress), "dim")]
        row.add_row(*cells)
        return row


def share(progress: Progress) -> str:
    return f"{progress.done / progress.total:.0%}" if progress.total else ""


@contextmanager
def _no_echo() -> Iterator[None]:
    """An echoed Enter would move the cursor, and leave a row of the draft behind."""
    if not (sys.stdin and sys.stdin.isatty() and _in_foreground()):
        yield
        return
    before = termios.tcgetattr(sys.stdin)
    termios.tcsetattr(sys.stdin, termios.TCSANOW, [*before[:3], before[3] & ~termios.ECHO, *before[4:]])
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def _in_foreground() -> bool:
    """A background job that changes the terminal's mode is stopped by the shell."""
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return False
