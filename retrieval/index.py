"""`NotesIndex`: always-fresh search over some folders of notes."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from ..core import CallContext, Passage, SurefootError
from .database import DamagedIndex, Database, open_database
from .embedder import DEFAULT_EMBEDDER, Accelerate, Embedder
from .embedder_choice import EmbedderChoice, EmbedderOutgrown
from .erasure import LostLines, clear_removed, discard
from .excerpts import Excerpt, excerpt, find_note
from .indexer import IndexReport, Update, survey
from .lookups import Outline, find_mentions, outline, passages_around
from .neighbours import Neighbours
from .passages import choose_passages
from .query import prepare_query
from .ranking import SearchAids, rank_chunks
from .readers.formats import is_table
from .rows import StoredChunk
from .scope import Scope
from .spelling import mend_spelling

MAX_QUERY_CHARS = 4000
_POLL_SECONDS = 0.1

T = TypeVar("T")


class NotesIndex:
    """Cheap to build, and safe to share between threads and to use from several processes.

    `store` may serve any number of runs, but a run sees only the notes under its own `roots`. Every method
    first brings the index up to date.
    """

    def __init__(
        self,
        roots: Sequence[str | Path],
        store: Path,
        embedder: str = DEFAULT_EMBEDDER,
        aids: SearchAids | None = None,
        accelerate: Accelerate | None = None,
    ) -> None:
        self.aids = aids or SearchAids()
        self.roots = list(dict.fromkeys(map(_absolute, roots)))
        self.store = _absolute(store)
        self.embedder = Embedder(embedder, accelerate)
        self.on_lost: Callable[[LostLines], None] = lambda lost: None
        """Told of text that has left the notes, so that copies of it can go too."""
        self._lock = threading.Lock()
        self._scope = Scope(self.roots, {})
        self._report = IndexReport()
        self._neighbours = Neighbours()
        self._name = hashlib.sha256(ascii(sorted(self.roots)).encode()).hexdigest()[:16]
        self._choice = EmbedderChoice(self.store / f"{self._name}.multilingual")

    def refresh(self, context: CallContext | None = None) -> IndexReport:
        return self._when_fresh(lambda _: self._report, context)

    def search(self, query: str, k: int = 5, context: CallContext | None = None) -> list[Passage]:
        """Up to `k` passages, best first. Each is one exact piece of a note, and none overlaps another."""
        query = _checked(query, k)

        def find(database: Database) -> list[Passage]:
            scope, embedder, aids = self._scope, self.embedder, self.aids
            if not scope.notes:
                raise SurefootError(self._nothing_to_search())
            text = mend_spelling(query, database, embedder, scope) if aids.spelling else query
            prepared = prepare_query(text, embedder.encode_query(text, context), database, scope)
            with database.reading():
                ranking = rank_chunks(prepared, k, database, self._neighbours, embedder, aids, scope)
                if aids.sentences:
                    return choose_passages(prepared, ranking, k, database)
                return [chunk.passage() for chunk in ranking.chunks[:k]]

        return self._when_fresh(find, context, needs_vectors=self.aids.meaning)

    def read(
        self,
        path: str,
        start_line: int = 1,
        end_line: int | None = None,
        column: int = 0,
        context: CallContext | None = None,
    ) -> Excerpt:
        """Lines of an indexed note, given its path or an end of its path that no other note shares."""
        return excerpt(*self._note(path, context), start_line, end_line, column)

    def documents(self, context: CallContext | None = None) -> list[str]:
        return self._when_fresh(lambda _: sorted(self._scope.notes), context)

    def passages(self, path: str, context: CallContext | None = None) -> list[Passage]:
        """The whole of one note, in order."""
        return [chunk.passage() for chunk in self._note(path, context)[1]]

    def outlines(self, context: CallContext | None = None) -> list[Outline]:
        """The headings and size of each note, by path."""
        return self._when_fresh(
            lambda database: [outline(database, *note) for note in sorted(self._scope.notes.items())], context
        )

    def languages(self, context: CallContext | None = None) -> list[str]:
        """Such as ["French", "English"], with the language of most text first. Six languages are known."""
        return self._when_fresh(lambda _: list(filter(None, self._scope.languages)), context)

    def tables(self, context: CallContext | None = None) -> list[str]:
        """The paths of the notes that are CSV, TSV or Excel files."""
        return list(filter(is_table, self.documents(context)))

    def mentions(self, phrase: str, context: CallContext | None = None) -> list[Passage]:
        """One passage of every note that holds the word or phrase in its text, headings or name."""
        phrase = _checked(phrase, 1)
        return self._when_fresh(lambda database: find_mentions(database, self._scope, phrase), context)

    def around(
        self, passage: Passage, before: int = 1, after: int = 1, context: CallContext | None = None
    ) -> list[Passage]:
        """The whole passages that hold this one, with their neighbours, in the note's order."""
        return passages_around(self._note(passage.path, context)[1], passage, before, after)

    def close(self) -> None:
        """Ends the vector search process, which otherwise ends with this one. The index stays usable."""
        with self._lock:
            self._neighbours.close()

    def _note(self, wanted: str, context: CallContext | None) -> tuple[str, list[StoredChunk]]:
        def look_up(database: Database) -> tuple[str, list[StoredChunk]]:
            path = find_note(wanted, self._scope.notes)
            return path, database.chunks_of(self._scope.notes[path])

        return self._when_fresh(look_up, context)

    @property
    def _file(self) -> Path:
        """Each embedder has files of its own, so vectors of two can never meet."""
        return self.store / f"{self.embedder.fingerprint}.sqlite3"

    def _when_fresh(
        self, action: Callable[[Database], T], context: CallContext | None, needs_vectors: bool = False
    ) -> T:
        context = context or CallContext()

        def attempt() -> T:
            try:
                self._update(context)
            except EmbedderOutgrown:
                self._update(context)
            with open_database(self._file, self._scope.notes.values()) as database:
                if self._report.added or self._report.updated or self._report.removed:
                    with database.reading():
                        self._neighbours.follow(database)
                return action(database)

        with self._turn(context):
            if needs_vectors:
                self._neighbours.start()
            try:
                return attempt()
            except DamagedIndex:
                context.report("The index is damaged, so it is being built again")
                discard(self._file)
                return attempt()

    def _update(self, context: CallContext) -> None:
        found = survey(self.roots)
        self.embedder = self._choice.suited(self.embedder)
        self.embedder.fetch(context)
        if not self._file.exists() and any(self.store.glob("*.sqlite3")):
            context.report(f"The embedder has changed to {self.embedder.name}, so the index is being rebuilt")
        review = partial(self._choice.review, self.embedder, context)
        with open_database(self._file) as database:
            self._report, self._scope = Update(database, found, self.embedder, context, review).run()
        clear_removed(self._file, self._report.added > 0, self.on_lost)

    @contextmanager
    def _turn(self, context: CallContext) -> Iterator[None]:
        """Runs on the same roots take turns, so that no text is embedded twice. Others need not wait."""
        while not self._lock.acquire(timeout=_POLL_SECONDS):
            context.raise_if_cancelled()
        try:
            with self._lock_file(context):
                yield
        finally:
            self._lock.release()

    @contextmanager
    def _lock_file(self, context: CallContext) -> Iterator[None]:
        lock = FileLock(self.store / f"{self._name}.lock", mode=0o600)
        try:
            self.store.mkdir(0o700, parents=True, exist_ok=True)
            while not lock.is_locked:
                context.raise_if_cancelled()
                with suppress(Timeout):
                    lock.acquire(timeout=1)
                if not lock.is_locked:
                    context.report("Waiting for another run to finish indexing these notes")
        except OSError as error:
            raise SurefootError(f"The index cannot be kept in {self.store}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def _nothing_to_search(self) -> str:
        if not self.roots:
            return "There are no notes to search: no folder has been added."
        message = f"There are no notes to search in {', '.join(map(str, self.roots))}"
        if skipped := self._report.skipped:
            example = f"{Path(skipped[0].path).name} ({skipped[0].reason})"
            return f"{message}: {len(skipped)} skipped, such as {example}."
        return message + "."


def _absolute(path: str | Path) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _checked(query: str, k: int) -> str:
    query = query.encode(errors="replace").decode().strip()
    if not query:
        raise SurefootError("The query is empty. Give some words to search for.")
    if len(query) > MAX_QUERY_CHARS:
        raise SurefootError(f"The query has {len(query):,} characters, and the limit is {MAX_QUERY_CHARS:,}.")
    if k < 1:
        raise SurefootError(f"The number of passages must be at least 1, not {k}.")
    return query
