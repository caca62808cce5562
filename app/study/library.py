"""The notes in use: adding and removing folders, with the indexing on a thread of its own."""

import heapq
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel

from ...core import CallContext, SurefootError
from ...retrieval import IndexReport, NotesIndex, Skipped
from ..folders import SAMPLE_NOTES, drop_folder, save_folder
from ..scope import check_notes, refresh_notes
from .tasks import Task

_POLL_SECONDS = 0.1
_RECENT_NOTES = 6


class Folder(BaseModel, frozen=True):
    path: Path
    is_sample: bool
    is_missing: bool
    notes: list[str]


class Contents(BaseModel, frozen=True):
    folders: list[Folder]
    recent: list[str]
    """The notes that were changed last."""
    skipped: list[Skipped]
    unread: list[Skipped]


class Library:
    def __init__(
        self,
        home: Path,
        roots: Sequence[Path],
        open_index: Callable[[Sequence[Path]], NotesIndex],
        on_change: Callable[[], None],
    ) -> None:
        self.index = open_index(roots)
        self.task = Task("Reading the notes")
        self.task.ended.set()
        self._home, self._open_index, self._on_change = home, open_index, on_change
        self._adding: Task | None = None
        self._report = IndexReport()
        self._notes: list[str] = []
        self._lock = threading.Lock()

    @property
    def roots(self) -> tuple[Path, ...]:
        return tuple(self.index.roots)

    def contents(self) -> Contents:
        """As of the last refresh, so that it never waits for one."""
        folders = [
            Folder(
                path=root,
                is_sample=root == SAMPLE_NOTES,
                is_missing=not root.exists(),
                notes=[note for note in self._notes if _is_under(note, root)],
            )
            for root in self.roots
        ]
        recent = heapq.nlargest(_RECENT_NOTES, self._notes, key=_changed_at)
        return Contents(
            folders=folders, recent=recent, skipped=self._report.skipped, unread=self._report.unread
        )

    @property
    def is_adding(self) -> bool:
        return self._adding is self.task and not self.task.ended.is_set()

    def refresh(self) -> None:
        with self._lock:
            self._begin(self._refresh)

    def add(self, folder: Path) -> None:
        """A folder is kept only once it has been indexed. After a stop, adding it again goes on from there."""
        check_notes([folder])

        def index(context: CallContext) -> None:
            with closing(self._open_index([folder])) as alone:
                refresh_notes(alone, context)
            save_folder(self._home, folder)
            self._use([*(root for root in self.roots if root != SAMPLE_NOTES), folder])
            self._refresh(context)

        with self._lock:
            self._adding = self._begin(index)

    def remove(self, folder: Path) -> None:
        if folder not in self.roots:
            raise SurefootError(f"{folder} is not among your notes.")
        self.make_way()
        drop_folder(self._home, folder)
        self.leave_out([folder])

    def leave_out(self, folders: Sequence[Path]) -> None:
        self._use([root for root in self.roots if root not in folders] or [SAMPLE_NOTES])
        self.refresh()

    def wait(self, context: CallContext) -> None:
        """So that a question about a folder that is being added is not answered without it."""
        while not self.task.ended.wait(_POLL_SECONDS):
            context.raise_if_cancelled()
            context.on_progress(self.task.progress)

    def make_way(self) -> None:
        self._refuse_if_adding()
        self.stop()

    def stop(self, seconds: float | None = None) -> None:
        self.task.context.cancel.set()
        self.task.ended.wait(seconds)

    def noted(self, report: IndexReport) -> None:
        """Told of the refresh before each turn."""
        left_out = (self._report.skipped, self._report.unread)
        if (
            report.unchanged != len(self._notes)
            or report.added
            or (report.skipped, report.unread) != left_out
        ):
            self._report, self._notes = report, self.index.documents()
            self._on_change()

    def _begin(self, work: Callable[[CallContext], None]) -> Task:
        """It takes the place of a refresh, since every change ends with one."""
        self._refuse_if_adding()
        earlier, self.task = self.task, Task("Reading the notes")
        earlier.context.cancel.set()

        def in_turn(context: CallContext) -> None:
            earlier.ended.wait()
            work(context)

        threading.Thread(target=self.task.run, args=[in_turn], daemon=True).start()
        return self.task

    def _refuse_if_adding(self) -> None:
        if self.is_adding:
            raise SurefootError("Other notes are being added. Wait for that, or stop it.")

    def _use(self, roots: Sequence[Path]) -> None:
        with closing(self.index):
            self.index = self._open_index(roots)
        self._notes = [note for note in self._notes if any(_is_under(note, root) for root in roots)]
        self._on_change()

    def _refresh(self, context: CallContext) -> None:
        self._report = self.index.refresh(context)
        self._notes = self.index.documents(context)
        self._on_change()


def _is_under(note: str, root: Path) -> bool:
    return f"{note}/".startswith(f"{root}/".replace("//", "/"))  # `is_relative_to` is slow for many notes


def _changed_at(note: str) -> float:
    try:
        return Path(note).stat().st_mtime
    except OSError:
        return 0
