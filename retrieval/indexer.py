"""Bringing the database in line with the notes on disk."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from ..core import CallContext
from .chunking import CHUNKING_VERSION, Chunk, chunk_section
from .database import Database
from .document import Section, Unreadable
from .embedder import Embedder
from .languages import language_of
from .readers import READERS_VERSION, read_file
from .readers.formats import may_hold_pictures
from .readers.ocr import is_installed as has_ocr
from .rows import Embedding, FileRecord
from .scope import Scope
from .walk import list_notes
from .word_vectors import pack_words

_RECIPE = f"{READERS_VERSION}.{CHUNKING_VERSION}"
_CHUNKS_PER_COMMIT = 256
_CHUNKS_PER_STEP = 64
# FAT keeps times to two seconds, so a file this young could change again and keep its stamp.
_SETTLED_NS = 2_000_000_000
_TASK = "Indexing notes"


class Skipped(BaseModel, frozen=True):
    path: str
    reason: str


class IndexReport(BaseModel):
    """Counts of files. A rename is one removed and one added."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    unchanged: int = 0
    skipped: list[Skipped] = []
    unread: list[Skipped] = []
    """Parts of indexed files that could not be read. Each reason begins with the place."""


class _Note(NamedTuple):
    root: str
    recipe: str
    stamp: str
    size: int


@dataclass(frozen=True)
class Survey:
    """What is on disk under the roots."""

    roots: Sequence[Path]
    notes: dict[str, _Note]
    skipped: dict[str, str]


def survey(roots: Sequence[Path]) -> Survey:
    found = Survey(roots, {}, {})
    with_pictures = _RECIPE + "+ocr" * has_ocr()  # So that scans are read once OCR is installed.
    for root in roots:
        listing = list_notes(root)
        found.skipped.update((str(path), reason) for path, reason in listing.skipped)
        for path, status in sorted(listing.statuses.items()):
            recipe = with_pictures if may_hold_pictures(path) else _RECIPE
            stamp = f"{recipe} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            is_settled = abs(time.time_ns() - status.st_mtime_ns) > _SETTLED_NS
            found.notes[path] = _Note(str(root), recipe, stamp if is_settled else "", status.st_size)
    return found


class Update:
    """One pass over the notes. Files are committed whole and in small batches, so a kill loses little.

    Before anything is embedded, `on_languages` is told how many chunks of each language are known so far.
    """

    def __init__(
        self,
        database: Database,
        found: Survey,
        embedder: Embedder,
        context: CallContext,
        on_languages: Callable[[Counter[str]], None],
    ) -> None:
        self._database, self._found, self._embedder, self._context = database, found, embedder, context
        self._on_languages, self._languages = on_languages, Counter[str]()
        self._report = IndexReport()
        self._batch: list[tuple[FileRecord, list[Chunk] | None]] = []
        self._batch_chunks = self._batch_bytes = self._done_bytes = self._total_bytes = 0

    def run(self) -> tuple[IndexReport, Scope]:
        stored = self._stored()
        before = {record.path: record for record in stored.values()}
        stale = {
            path: note
            for path, note in self._found.notes.items()
            if not (path in before and note.stamp and note.stamp == before[path].stamp)
        }
        for path in self._found.notes.keys() & before.keys() if stale else ():
            self._languages[before[path].language] += before[path].num_chunks
        self._total_bytes = sum(note.size for note in stale.values())
        for path, note in stale.items():
            self._context.raise_if_cancelled()
            self._examine(path, note, before.get(path))
            if self._batch_chunks >= _CHUNKS_PER_COMMIT:
                self._commit()
        self._commit()
        self._remove({id: record for id, record in stored.items() if self._is_gone(record)})
        return self._conclude(self._stored() if stale else stored)

    def _stored(self) -> dict[int, FileRecord]:
        roots = self._found.roots
        return {id: record for root in roots for id, record in self._database.files_under(root).items()}

    def _is_gone(self, record: FileRecord) -> bool:
        """A file that these roots leave out may still belong to a run that named its folder outright."""
        if record.path in self._found.notes:
            return False
        return Path(record.root) in self._found.roots or not Path(record.path).exists()

    def _examine(self, path: str, note: _Note, before: FileRecord | None) -> None:
        self._batch_bytes += note.size
        record = FileRecord(path, note.root, note.stamp, _digest(path, note.recipe))
        if before and record.digest and record.digest == before.digest:
            if record.stamp != before.stamp:
                self._batch.append((before._replace(root=record.root, stamp=record.stamp), None))
            return
        if before:
            self._languages[before.language] -= before.num_chunks
        was_indexed = before is not None and before.problem is None
        self._context.report(_TASK, self._done_bytes, self._total_bytes)
        try:
            document = read_file(Path(path), self._context)
        except Unreadable as cause:
            self._report.removed += was_indexed
            self._batch.append((record._replace(problem=str(cause)), []))
            return
        self._report.updated += was_indexed
        self._report.added += not was_indexed
        chunks = self._chunk(document.sections)
        language = language_of("\n".join(section.text for section in document.sections))
        unread = "\n".join(document.unread)
        self._batch.append(
            (record._replace(unread=unread, language=language, num_chunks=len(chunks)), chunks)
        )
        self._batch_chunks += len(chunks)
        self._languages[language] += len(chunks)

    def _chunk(self, sections: Sequence[Section]) -> list[Chunk]:
        chunks: list[Chunk] = []
        for section in sections:
            self._context.raise_if_cancelled()
            chunks += chunk_section(section, self._embedder.count_tokens, self._embedder.token_limit)
        return chunks

    def _commit(self) -> None:
        if self._batch_chunks:
            self._on_languages(self._languages)
        if self._batch:
            texts = {chunk.key: chunk.embedded for _, chunks in self._batch for chunk in chunks or []}
            embeddings = self._embeddings(texts)
            with self._database.writing():
                # Again, because another process may have cleared them away while no chunk used them.
                self._database.put_embeddings(embeddings)
                for record, chunks in self._batch:
                    self._database.put_file(record, chunks)
        self._done_bytes += self._batch_bytes
        self._batch, self._batch_chunks, self._batch_bytes = [], 0, 0

    def _embeddings(self, texts: dict[int, str]) -> dict[int, Embedding]:
        """Embeds only texts that are new, and saves as it goes so that work on a large file is kept."""
        embeddings = self._database.embeddings(texts)
        # Texts of like length share a batch, which then needs little padding.
        absent = sorted(texts.keys() - embeddings.keys())
        lengths = self._embedder.count_tokens([texts[key] for key in absent])
        missing = [key for _, key in sorted(zip(lengths, absent, strict=True))]
        for start in range(0, len(missing), _CHUNKS_PER_STEP):
            self._context.raise_if_cancelled()
            keys = missing[start : start + _CHUNKS_PER_STEP]
            encoded = self._embedder.encode_chunks([texts[key] for key in keys], self._context)
            new = {
                key: Embedding(own.vector.astype(np.float16), pack_words(own.words))
                for key, own in zip(keys, encoded, strict=True)
            }
            with self._database.writing():
                self._database.put_embeddings(new)
            embeddings |= new
            done = self._done_bytes + self._batch_bytes * (start + len(keys)) / len(missing)
            self._context.report(_TASK, done, self._total_bytes)
        return embeddings

    def _remove(self, gone: dict[int, FileRecord]) -> None:
        self._report.removed += sum(record.problem is None for record in gone.values())
        if not (gone or self._report.updated or self._report.removed):
            return
        with self._database.writing():
            for id in gone:
                self._database.remove_file(id)
            # An unplugged drive can leave its mount point behind as an empty folder.
            if self._found.notes:
                self._database.remove_unused_vectors()

    def _conclude(self, stored: dict[int, FileRecord]) -> tuple[IndexReport, Scope]:
        report, skipped = self._report, dict(self._found.skipped)
        present = {id: record for id, record in stored.items() if record.path in self._found.notes}
        skipped |= {record.path: record.problem for record in present.values() if record.problem}
        scope = Scope(self._found.roots, {id: record for id, record in present.items() if not record.problem})
        notes = scope.notes
        report.skipped = [Skipped(path=path, reason=skipped[path]) for path in sorted(skipped.keys() - notes)]
        report.unread = [
            Skipped(path=record.path, reason=part)
            for record in sorted(record for record in present.values() if record.unread)
            for part in record.unread.splitlines()
        ]
        report.unchanged = len(notes) - report.added - report.updated
        if report.added or report.updated:
            self._context.report(_TASK, self._total_bytes, self._total_bytes)
        return report, scope


def _digest(path: str, recipe: str) -> str:
    try:
        with Path(path).open("rb") as file:
            return f"{recipe} {hashlib.file_digest(file, 'sha256').hexdigest()}"
    except OSError:  # The reader meets the same error, and words it.
        return ""
