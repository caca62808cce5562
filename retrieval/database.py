"""The record of an index: files, chunks, vectors and keywords in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import Passage, SurefootError
from .chunking import Chunk
from .words import indexable

FORMAT_VERSION = 1
StoredVectors = dict[int, NDArray[np.float16]]

# A chunk's id is its file's id followed by its position, so a file is a range of ids and needs no join.
_POSITION_BITS = 24
_IN_SCOPE = f"rowid >> {_POSITION_BITS} IN (SELECT value FROM json_each(:scope))"
_LISTED = "(SELECT value FROM json_each(?))"
_BUSY_SECONDS = 60
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS revision AS SELECT random() AS value;
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, root TEXT, stamp TEXT, digest TEXT, problem TEXT);
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY, key INTEGER, section INTEGER, start_line INTEGER,
    heading TEXT, page INTEGER, slide INTEGER, cell TEXT, timestamp TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS chunks_by_key ON chunks (key);
CREATE TABLE IF NOT EXISTS vectors (key INTEGER UNIQUE, vector BLOB);
CREATE VIRTUAL TABLE IF NOT EXISTS chunk_words USING fts5 (
    text, tokenize = 'porter unicode61 remove_diacritics 2');
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class DamagedIndex(SurefootError):
    pass


class FileRecord(NamedTuple):
    path: str
    root: str
    """The notes folder that it was found under."""
    stamp: str
    """Size and times. While they stay the same the file is not opened."""
    digest: str
    problem: str | None = None
    """Why it is skipped."""


class StoredChunk(NamedTuple):
    id: int
    key: int
    section: int
    """The line where its section starts."""
    start_line: int
    heading: str | None
    page: int | None
    slide: int | None
    cell: str | None
    timestamp: str | None
    text: str
    path: str

    def passage(self) -> Passage:
        """The chunk without the white space around it."""
        text = self.text.strip()
        line = self.start_line + self.text.count("\n", 0, len(self.text) - len(self.text.lstrip()))
        place = {
            name: getattr(self, name) for name in ("path", "heading", "page", "slide", "cell", "timestamp")
        }
        return Passage(text=text, start_line=line, end_line=line + text.count("\n"), **place)


@contextmanager
def open_database(file: Path, scope: Iterable[int] = ()) -> Iterator["Database"]:
    """`scope` holds the ids of the files that searches may see."""
    try:
        if not file.exists():
            file.touch(0o600)
        with closing(sqlite3.connect(file, timeout=_BUSY_SECONDS, isolation_level=None)) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise SurefootError(
                    f"The index {file} was written by a newer Surefoot. Upgrade, or delete it."
                )
            connection.executescript("PRAGMA secure_delete = ON;" + (_SCHEMA if version == 0 else ""))
            yield Database(connection, scope)
    except (sqlite3.Error, PermissionError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise DamagedIndex(f"The index {file} is damaged. Delete it to have it built again.") from error
        raise SurefootError(f"The index {file} cannot be used: {error}.") from error


class Database:
    def __init__(self, connection: sqlite3.Connection, scope: Iterable[int]) -> None:
        self._connection = connection
        self._run = connection.execute
        self._scope = json.dumps(list(scope))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """All that is read inside comes from one state of the index."""
        with self._connection:
            self._run("BEGIN")
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._connection:
            self._run("BEGIN IMMEDIATE")
            yield

    def revision(self) -> tuple[int, str]:
        """Differs whenever the chunks in scope may differ."""
        return self._run("SELECT value FROM revision").fetchone()[0], self._scope

    def is_empty(self) -> bool:
        return not self._run("SELECT 1 FROM files").fetchone()

    def files_under(self, root: Path) -> dict[int, FileRecord]:
        folder = str(root).rstrip("/")
        rows = self._run(  # "0" is the character after "/".
            "SELECT * FROM files WHERE path = ? OR (path > ? AND path < ?)",
            (folder, folder + "/", folder + "0"),
        )
        return {row[0]: FileRecord(*row[1:]) for row in rows}

    def put_file(self, record: FileRecord, chunks: Sequence[Chunk] | None) -> None:
        """With `chunks` None, the file keeps the chunks that it has."""
        [(file,)] = self._run(
            "INSERT INTO files VALUES (NULL, :path, :root, :stamp, :digest, :problem) ON CONFLICT (path) DO "
            "UPDATE SET root = :root, stamp = :stamp, digest = :digest, problem = :problem RETURNING id",
            record._asdict(),
        )
        if chunks is None:
            return
        self._remove_chunks(file)
        name = Path(record.path).stem
        for id, chunk in enumerate(chunks, file << _POSITION_BITS):
            section = chunk.section
            place = (section.heading, section.page, section.slide, section.cell, section.timestamp)
            row = (id, chunk.key, section.start_line, chunk.start_line, *place, chunk.text)
            self._run("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            words = indexable(f"{name}\n{section.heading or ''}\n{chunk.text}")
            self._run("INSERT INTO chunk_words (rowid, text) VALUES (?, ?)", (id, words))

    def remove_file(self, file: int) -> None:
        self._remove_chunks(file)
        self._run("DELETE FROM files WHERE id = ?", (file,))

    def _remove_chunks(self, file: int) -> None:
        for table in ("chunks", "chunk_words"):
            self._run(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", _ids_of(file))
        self._run("UPDATE revision SET value = random()")

    def put_vectors(self, vectors: Mapping[int, NDArray[np.float16]]) -> None:
        rows = ((key, vector.tobytes()) for key, vector in vectors.items())
        self._connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def remove_unused_vectors(self) -> None:
        self._run("DELETE FROM vectors WHERE key NOT IN (SELECT key FROM chunks)")

    def erase_removed_text(self) -> None:
        """FTS5 only marks rows as deleted, and their words stay on disk until its segments are made anew."""
        self._run("INSERT INTO chunk_words (chunk_words) VALUES ('rebuild')")
        self._run("VACUUM")

    def vectors(self, keys: Iterable[int]) -> StoredVectors:
        rows = self._run(f"SELECT key, vector FROM vectors WHERE key IN {_LISTED}", (json.dumps(list(keys)),))
        return {key: np.frombuffer(vector, np.float16) for key, vector in rows}

    def vector_keys(self) -> list[int]:
        return [key for (key,) in self._run("SELECT DISTINCT key FROM chunks")]

    def vector_keys_in_scope(self) -> list[int]:
        rows = self._run(f"SELECT DISTINCT key FROM chunks WHERE {_IN_SCOPE}", {"scope": self._scope})
        return [key for (key,) in rows]

    def chunks(self, ids: Iterable[int]) -> list[StoredChunk]:
        return self._chunks(f"chunks.id IN {_LISTED}", json.dumps(list(ids)))

    def chunks_of(self, file: int) -> list[StoredChunk]:
        return self._chunks("chunks.id BETWEEN ? AND ?", *_ids_of(file))

    def _chunks(self, condition: str, *values: int | str) -> list[StoredChunk]:
        rows = self._run(
            f"SELECT chunks.*, path FROM chunks JOIN files ON files.id = chunks.id >> {_POSITION_BITS} "
            f"WHERE {condition} ORDER BY chunks.id",
            values,
        )
        return [StoredChunk(*row) for row in rows]

    def chunks_with_vectors(self, keys: Sequence[int], count: int) -> list[int]:
        """The first `count` chunks in scope that have these vectors, in the order of `keys`."""
        rows = self._run(
            "SELECT chunks.id FROM json_each(:keys) AS wanted CROSS JOIN chunks ON chunks.key = wanted.value "
            f"WHERE chunks.{_IN_SCOPE} LIMIT :count",
            {"keys": json.dumps(keys), "scope": self._scope, "count": count},
        )
        return [id for (id,) in rows]

    def keyword_scores(self, match: str, count: int) -> dict[int, float]:
        """BM25 scores of the best chunks in scope, higher being better."""
        rows = self._run(
            f"SELECT rowid, -bm25(chunk_words) AS score FROM chunk_words(:match) WHERE {_IN_SCOPE} "
            "ORDER BY score DESC LIMIT :count",
            {"match": match, "scope": self._scope, "count": count},
        )
        return dict(rows)


def _ids_of(file: int) -> tuple[int, int]:
    return file << _POSITION_BITS, ((file + 1) << _POSITION_BITS) - 1
