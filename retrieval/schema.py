"""The tables of an index, and the upgrades from its earlier formats."""

from typing import Literal, get_args

FORMAT_VERSION = 4
WordTable = Literal["chunk_words", "block_words"]

_WORDS = "USING fts5 (text, tokenize = 'porter unicode61 remove_diacritics 2')"
_UPGRADES = {
    3: [
        "ALTER TABLE files ADD COLUMN unread TEXT DEFAULT ''",
        "ALTER TABLE chunks ADD COLUMN ocr INTEGER DEFAULT 0",
    ],
    4: [
        "ALTER TABLE files ADD COLUMN language TEXT DEFAULT ''",
        "ALTER TABLE files ADD COLUMN num_chunks INTEGER DEFAULT 0",
        "ALTER TABLE chunks ADD COLUMN is_fenced INTEGER DEFAULT 0",
        "CREATE TABLE IF NOT EXISTS word_vectors (key INTEGER UNIQUE, signs BLOB)",
    ],
}
# An index of format 1 reads its files again.
_SCHEMA = [
    *(f"DROP TABLE IF EXISTS {table}" for table in ("revision", "files", "chunks", *get_args(WordTable))),
    "CREATE TABLE IF NOT EXISTS vectors (key INTEGER UNIQUE, vector BLOB)",
    "CREATE TABLE revision AS SELECT random() AS value",
    """CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT,
        path TEXT UNIQUE, root TEXT, stamp TEXT, digest TEXT, problem TEXT)""",
    """CREATE TABLE chunks (id INTEGER PRIMARY KEY, key INTEGER, block INTEGER, start_line INTEGER,
        heading TEXT, page INTEGER, slide INTEGER, cell TEXT, timestamp TEXT, text TEXT)""",
    "CREATE INDEX chunks_by_key ON chunks (key)",
    *(f"CREATE VIRTUAL TABLE {table} {_WORDS}" for table in get_args(WordTable)),
]
# A row of `removed` without a path says that the file may hold deleted text, as one from before this table does.
ERASURE_SCHEMA = [
    "CREATE TABLE IF NOT EXISTS renames (old TEXT PRIMARY KEY, new TEXT)",
    """CREATE TABLE IF NOT EXISTS removed (id INTEGER PRIMARY KEY AUTOINCREMENT,
        path TEXT, root TEXT, digest TEXT, text TEXT)""",
    "INSERT INTO removed (path) SELECT NULL FROM vectors LIMIT 1",
]


def upgrade_from(version: int) -> list[str]:
    """The statements that bring an index to `FORMAT_VERSION`. A new file has version 0."""
    upgrades = [each for to, statements in _UPGRADES.items() if to > version for each in statements]
    return _SCHEMA * (version < 2) + upgrades
