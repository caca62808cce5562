"""Looking through the notes without ranking: outlines, every mention of a phrase, and a passage's neighbours."""

from collections.abc import Sequence
from itertools import groupby

from pydantic import BaseModel

from ..core import Passage, SurefootError
from .database import Database
from .document import FRONT_MATTER
from .readers.formats import is_table
from .rows import StoredChunk
from .scope import Scope
from .words import indexable


class Outline(BaseModel, frozen=True):
    path: str
    headings: list[str]
    """In order. Each is given with the headings above it, joined by " > "."""
    characters: int
    """Of the text that was indexed."""
    is_table: bool
    """A CSV, TSV or Excel file."""


def outline(database: Database, path: str, file: int) -> Outline:
    sizes = database.heading_sizes(file)
    headings = [heading for heading in sizes if heading and heading != FRONT_MATTER]
    return Outline(path=path, headings=headings, characters=sum(sizes.values()), is_table=is_table(path))


def find_mentions(database: Database, scope: Scope, phrase: str) -> list[Passage]:
    """One passage a note, and the notes with most mentions first."""
    ids = database.best_matches(scope.match(phrase), -1)
    rank = {id: position for position, id in enumerate(ids)}
    wanted = " ".join(indexable(phrase).casefold().split())

    def order(chunk: StoredChunk) -> tuple[bool, bool, int]:
        # A chunk also matches by its heading or its file's name, which shows the user nothing.
        return wanted not in indexable(chunk.text).casefold(), chunk.heading == FRONT_MATTER, rank[chunk.id]

    by_note = [list(chunks) for _, chunks in groupby(database.chunks(ids), lambda chunk: chunk.path)]
    by_note.sort(key=lambda chunks: (-len(chunks), chunks[0].path))
    return [min(chunks, key=order).passage() for chunks in by_note]


def passages_around(
    chunks: Sequence[StoredChunk], passage: Passage, before: int, after: int
) -> list[Passage]:
    """`chunks` are those of the passage's note."""
    whole = [chunk.passage() for chunk in chunks]
    on_its_lines = [
        i
        for i, own in enumerate(whole)
        if own.start_line <= passage.end_line and passage.start_line <= own.end_line
    ]
    # One long line makes many chunks, and only the text tells them apart.
    holding = [i for i in on_its_lines if passage.text in whole[i].text][:1]
    held = [i for i in on_its_lines if whole[i].text in passage.text]
    if not (own := holding or held or on_its_lines):
        raise SurefootError(f"{passage.path} has changed, and has no text on line {passage.start_line}.")
    return whole[max(0, own[0] - before) : own[-1] + after + 1]
