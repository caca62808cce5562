"""The record of an index: files, chunks, vectors and keywords in one SQLite file."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from ..core import SurefootError
from ..core.storage import shows_damage
from .chunking import Chunk
from .languages import LANGUAGES
from .rows import Embedding, FileRecord, StoredChunk
from .schema import ERASURE_SCHEMA, FORMAT_VERSION, WordTable, upgrade_from
from .word_vectors import BYTES_A_WORD
from .words import indexable, match_phrase

StoredVectors = dict[int, NDArray[np.float16]]

# A chunk's id is its file's id followed by its position, so a file is a range of ids and needs no join.
_POSITION_BITS = 24
_IN_SCOPE = f"rowid >> {_POSITION_BITS} IN (SELECT value FROM json_each(:scope))"
_LISTED = "(SELECT value FROM json_each(?))"
_BUSY_SECONDS = 60
_CHUNKS_PER_BLOCK = 6


class DamagedIndex(SurefootError):
    def __init__(self, file: Path) -> None:
        super().__init__(f"The index {file} is damaged. Run `surefoot doctor --repair`.")


class _BadValue(sqlite3.DatabaseError):
    pass


@contextmanager
def open_database(file: Path, scope: Iterable[int] = ()) -> Iterator["Database"]:
    """`scope` holds the ids of the files that searches may see."""
    try:
        if not file.exists():
            file.touch(0o600)
        with closing(sqlite3.connect(file, timeout=_BUSY_SECONDS, isolation_level=None)) as connection:
            database = Database(file, connection, scope)
            if database.version() < FORMAT_VERSION:
                database.create_tables()
            if database.version() > FORMAT_VERSION:
                raise SurefootError(f"The index {file} is from a newer Surefoot. Upgrade, or delete it.")
            database.add_erasure_tables()
            yield database
    except (sqlite3.Error, PermissionError) as error:
        if isinstance(error, _BadValue) or shows_damage(error):
            raise DamagedIndex(file) from error
        raise SurefootError(f"The index {file} cannot be used: {error}.") from error


class Database:
    def __init__(self, file: Path, connection: sqlite3.Connection, scope: Iterable[int]) -> None:
        self.file = file
        self._connection = connection
        self._run = connection.execute
        self._scope = json.dumps(list(scope))
        self._run("PRAGMA secure_delete = ON")

    def version(self) -> int:
        return self._run("PRAGMA user_version").fetchone()[0]

    def create_tables(self) -> None:
        with self.writing():
            if (version := self.version()) < FORMAT_VERSION:  # Another process may have been quicker.
                for statement in upgrade_from(version):
                    self._run(statement)
                self._run(f"PRAGMA user_version = {FORMAT_VERSION}")

    def add_erasure_tables(self) -> None:
        if not self._run("SELECT 1 FROM sqlite_master WHERE name = 'removed'").fetchall():
            with self.writing():
                for statement in ERASURE_SCHEMA:
                    self._run(statement)

    def check(self) -> None:
        """Reads all of the file, and fails as a search would on meeting damage."""
        if self._run("PRAGMA quick_check").fetchall() != [("ok",)]:
            raise _BadValue
        for file in self.files_under(Path("/")):
            self.chunks_of(file)
        for table in get_args(WordTable):
            self._run(f"INSERT INTO {table} ({table}) VALUES ('integrity-check')")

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

    def files_under(self, root: Path) -> dict[int, FileRecord]:
        folder = str(root).rstrip("/")
        rows = self._run(f"SELECT * FROM files WHERE {_is_under('path')}", {"folder": folder})
        return {row[0]: FileRecord(*row[1:]) for row in rows}

    def put_file(self, record: FileRecord, chunks: Sequence[Chunk] | None) -> None:
        """With `chunks` None, the file keeps the chunks that it has."""
        if chunks is not None:
            self._list_as_removed("path = ?", record.path)
        values = ", ".join(f":{name}" for name in record._fields)
        [(file,)] = self._run(
            f"INSERT INTO files VALUES (NULL, {values}) ON CONFLICT (path) "
            f"DO UPDATE SET ({', '.join(record._fields)}) = ({values}) RETURNING id",
            record._asdict(),
        )
        if chunks is None:
            return
        self._remove_chunks(file)
        first = file << _POSITION_BITS
        for block in _blocks(chunks):
            self._put_block(first, block, Path(record.path).stem, record.language)
            first += len(block)

    def _put_block(self, first: int, chunks: list[Chunk], file_name: str, language: str) -> None:
        section = chunks[0].section
        place = (section.heading, section.page, section.slide, section.cell, section.timestamp)

        def put_words(table: WordTable, id: int, text: str) -> None:
            words = indexable(f"{file_name}\n{section.heading or ''}\n{text}", language)
            self._run(f"INSERT INTO {table} (rowid, text) VALUES (?, ?)", (id, words))

        for id, chunk in enumerate(chunks, first):
            row = (id, chunk.key, first, chunk.start_line, *place, chunk.text, section.ocr, chunk.is_fenced)
            self._run("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            put_words("chunk_words", id, chunk.text)
        put_words("block_words", first, "".join(chunk.text for chunk in chunks))

    def remove_file(self, file: int) -> None:
        self._list_as_removed("files.id = ?", file)
        self._remove_chunks(file)
        self._run("DELETE FROM files WHERE id = ?", (file,))

    def _remove_chunks(self, file: int) -> None:
        for table in ("chunks", *get_args(WordTable)):
            self._run(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", _ids_of(file))
        self._run("UPDATE revision SET value = random()")

    def put_embeddings(self, embeddings: Mapping[int, Embedding]) -> None:
        for key, (vector, words) in embeddings.items():
            self._run("INSERT OR IGNORE INTO vectors VALUES (?, ?)", (key, vector.tobytes()))
            self._run("INSERT OR IGNORE INTO word_vectors VALUES (?, ?)", (key, words))

    def remove_unused_vectors(self) -> None:
        for table in ("vectors", "word_vectors"):
            self._run(f"DELETE FROM {table} WHERE key NOT IN (SELECT key FROM chunks)")

    def _list_as_removed(self, condition: str, value: int | str) -> None:
        self._run(
            "INSERT INTO removed SELECT NULL, path, root, digest, text FROM files JOIN chunks ON chunks.id "
            f"BETWEEN files.id << {_POSITION_BITS} AND ((files.id + 1) << {_POSITION_BITS}) - 1 WHERE {condition}",
            (value,),
        )

    def last_removed(self) -> int | None:
        return self._run("SELECT max(id) FROM removed").fetchone()[0]

    def is_erasure_due(self) -> bool:
        return bool(self._run("SELECT 1 FROM removed WHERE path IS NULL LIMIT 1").fetchall())

    def removed_files(self) -> list[FileRecord]:
        rows = self._run("SELECT DISTINCT path, root, '', digest FROM removed WHERE path IS NOT NULL")
        return [FileRecord(*row) for row in rows]

    def removed(self, last: int) -> Iterator[tuple[FileRecord, list[str]]]:
        """Each file that was replaced or removed, with the chunks that it had."""
        rows = self._run(
            "SELECT path, root, '', digest, CAST(text AS TEXT) FROM removed WHERE path IS NOT NULL AND id <= ?",
            (last,),
        )
        for record, chunks in groupby(rows, lambda row: FileRecord(*row[:4])):
            yield record, [row[4] for row in chunks]

    def drop_removed(self, last: int, erase: bool) -> None:
        if erase:
            self._run(
                "UPDATE removed SET (path, root, digest, text) = (NULL, NULL, NULL, NULL) WHERE id <= ?",
                (last,),
            )
            self.erase_removed_text()
        self._run("DELETE FROM removed WHERE id <= ?", (last,))

    def erase_removed_text(self) -> None:
        """FTS5 keeps a deleted row's words until its segments are merged, and SQLite leaves copies in its pages."""
        for table in get_args(WordTable):
            self._run(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
        self._run("VACUUM")

    def holds(self, text: str) -> bool:
        """Whether any chunk has this very text, in or out of scope."""
        query = (
            "SELECT 1 FROM chunk_words(?) JOIN chunks ON id = chunk_words.rowid WHERE instr(chunks.text, ?)"
        )
        return bool(self._run(f"{query} LIMIT 1", (match_phrase(text, LANGUAGES), text)).fetchall())

    def renames(self) -> dict[Path, Path]:
        """The new name of each file or folder that was seen to move."""
        return {Path(old): Path(new) for old, new in self._run("SELECT old, new FROM renames")}

    def put_rename(self, old: Path, new: Path) -> None:
        self._run("REPLACE INTO renames VALUES (?, ?)", (str(old), str(new)))

    def remove_traces(self, root: Path) -> None:
        folder = {"folder": str(root).rstrip("/")}
        self._run(f"DELETE FROM removed WHERE {_is_under('path')}", folder)
        self._run(f"DELETE FROM renames WHERE {_is_under('old')} OR {_is_under('new')}", folder)

    def vectors(self, keys: Iterable[int]) -> StoredVectors:
        rows = self._run(f"SELECT key, vector FROM vectors WHERE key IN {_LISTED}", (json.dumps(list(keys)),))
        found = dict(rows)
        sizes = {len(vector) if isinstance(vector, bytes) else 1 for vector in found.values()}
        if len(sizes) > 1 or sum(sizes) % 2:
            raise _BadValue
        return {key: np.frombuffer(vector, np.float16) for key, vector in found.items()}

    def word_vectors(self, keys: Iterable[int]) -> dict[int, bytes]:
        query = f"SELECT key, signs FROM word_vectors WHERE key IN {_LISTED}"
        found = dict(self._run(query, (json.dumps(list(keys)),)))
        if not all(isinstance(signs, bytes) and len(signs) % BYTES_A_WORD == 0 for signs in found.values()):
            raise _BadValue
        return found

    def embeddings(self, keys: Iterable[int]) -> dict[int, Embedding]:
        """An index from before format 4 has no word vectors, and so none of these."""
        words = self.word_vectors(keys)
        return {key: Embedding(vector, words[key]) for key, vector in self.vectors(words).items()}

    def vector_keys(self) -> list[int]:
        return self._column("SELECT DISTINCT key FROM chunks")

    def vector_keys_in_scope(self) -> list[int]:
        return self._column(f"SELECT DISTINCT key FROM chunks WHERE {_IN_SCOPE}")

    def chunks(self, ids: Iterable[int]) -> list[StoredChunk]:
        return self._chunks(f"chunks.id IN {_LISTED}", json.dumps(list(ids)))

    def chunks_of(self, file: int) -> list[StoredChunk]:
        return self._chunks("chunks.id BETWEEN ? AND ?", *_ids_of(file))

    def heading_sizes(self, file: int) -> dict[str | None, int]:
        """The characters under each heading, in the file's order."""
        query = "SELECT heading, sum(length(text)) FROM chunks WHERE id BETWEEN ? AND ? GROUP BY heading"
        return dict(self._run(f"{query} ORDER BY min(id)", _ids_of(file)))

    def _chunks(self, condition: str, *values: int | str) -> list[StoredChunk]:
        rows = self._run(
            f"SELECT chunks.*, path FROM chunks JOIN files ON files.id = chunks.id >> {_POSITION_BITS} "
            f"WHERE {condition} ORDER BY chunks.id",
            values,
        )
        chunks = [StoredChunk(*row) for row in rows]
        if not all(isinstance(chunk.text, str) for chunk in chunks):
            raise _BadValue
        return chunks

    def keys_beside(self, ids: Iterable[int]) -> dict[int, tuple[int, int]]:
        """The keys of the chunks before and after each, or its own where another heading, slide or cell begins."""
        keys = ", ".join(
            f"coalesce((SELECT key FROM chunks WHERE id = own.id {step} "
            "AND (heading, slide, cell) IS (own.heading, own.slide, own.cell)), key)"
            for step in ("- 1", "+ 1")
        )
        rows = self._run(
            f"SELECT id, {keys} FROM chunks AS own WHERE id IN {_LISTED}", (json.dumps(list(ids)),)
        )
        return {id: (before, after) for id, before, after in rows}

    def chunks_with_vectors(self, keys: Sequence[int], count: int) -> list[int]:
        """The first `count` chunks in scope that have these vectors, in the order of `keys`, one a file each."""
        return self._column(
            "SELECT min(chunks.id) FROM json_each(:keys) AS wanted JOIN chunks ON chunks.key = wanted.value "
            f"WHERE chunks.{_IN_SCOPE} GROUP BY wanted.key, chunks.id >> {_POSITION_BITS} "
            "ORDER BY wanted.key LIMIT :count",
            keys=json.dumps(keys),
            count=count,
        )

    def count_matches(self, matches: Sequence[str], at_most: int) -> list[int]:
        """For each FTS5 query, how many chunks in scope match it."""
        return self._column(
            f"SELECT (SELECT count(*) FROM (SELECT 1 FROM chunk_words(wanted.value) WHERE {_IN_SCOPE} "
            "LIMIT :at_most)) FROM json_each(:matches) AS wanted",
            matches=json.dumps(matches),
            at_most=at_most,
        )

    def first_matches(self, match: str, count: int) -> list[int]:
        query = f"SELECT rowid FROM chunk_words(:match) WHERE {_IN_SCOPE} LIMIT :count"
        return self._column(query, match=match, count=count)

    def best_matches(self, match: str, count: int) -> list[int]:
        return self._column(
            f"SELECT rowid FROM chunk_words(:match) WHERE {_IN_SCOPE} ORDER BY bm25(chunk_words) LIMIT :count",
            match=match,
            count=count,
        )

    def chunks_within(self, files: Sequence[int], match: str, count: int) -> list[int]:
        """Of these files, the first chunks and the best matches."""
        query = f"SELECT rowid FROM chunk_words(?) WHERE rowid >> {_POSITION_BITS} IN {_LISTED} ORDER BY rank LIMIT ?"
        best = [id for (id,) in self._run(query, (match, json.dumps(files), count))]
        return best + [_ids_of(file)[0] + position for file in files for position in range(3)]

    def keyword_scores(self, table: WordTable, match: str, ids: Sequence[int]) -> list[float]:
        """The BM25 score of each id, higher being better."""
        # Without the plus sign SQLite runs the whole query again for each id.
        query = f"SELECT rowid, -bm25({table}) FROM {table}(?) WHERE +rowid IN {_LISTED}"
        scores = dict(self._run(query, (match, json.dumps(ids))))
        return [scores.get(id, 0.0) for id in ids]

    def _column(self, query: str, **values: int | str) -> list[int]:
        return [value for (value,) in self._run(query, {"scope": self._scope, **values})]


def _is_under(column: str) -> str:
    # "0" is the character after "/".
    return f"({column} = :folder OR ({column} > :folder || '/' AND {column} < :folder || '0'))"


def _blocks(chunks: Sequence[Chunk]) -> Iterator[list[Chunk]]:
    """Each section in runs of nearly equal length."""
    for _, group in groupby(chunks, lambda chunk: id(chunk.section)):
        section = list(group)
        size = math.ceil(len(section) / math.ceil(len(section) / _CHUNKS_PER_BLOCK))
        yield from (section[start : start + size] for start in range(0, len(section), size))


def _ids_of(file: int) -> tuple[int, int]:
    return file << _POSITION_BITS, ((file + 1) << _POSITION_BITS) - 1
