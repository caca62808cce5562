"""A stretch of an indexed note around one of its lines, in the form that suits its format."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...core import Passage, SurefootError
from ...retrieval import FRONT_MATTER, NotesIndex
from ...retrieval.readers.decoding import decode
from ...retrieval.readers.formats import format_of

Kind = Literal["markdown", "notebook", "code", "table", "text"]

_KINDS: dict[str, Kind] = {
    "read_markdown": "markdown",
    "read_notebook": "notebook",
    "read_code": "code",
    "read_csv": "table",
    "read_workbook": "table",
}
_PART_CHARS = 20_000
_CHARS_EACH_WAY, _PARTS_EACH_WAY = 25_000, 150


class Part(BaseModel):
    """Text that shares one heading, page, slide, cell or timestamp."""

    start_line: int
    end_line: int
    text: str
    heading: str | None
    label: str | None
    language: str | None = None
    """If it is code."""
    columns: list[str] | None = None
    cells: list[str] | None = None
    """In a table, the row's value for each of its `columns`. A row of names has none."""


class NoteView(BaseModel, frozen=True):
    kind: Kind
    parts: list[Part]
    earlier_line: int | None
    later_line: int | None
    """Lines at which to open it again, for the text before and after these parts."""


def indexed_file(index: NotesIndex, path: str) -> Path:
    """The one gate to a note's own bytes."""
    if path not in index.documents():
        raise SurefootError(f"{Path(path).name[:200]} is not among the notes in use.")
    return Path(path)


def view_note(index: NotesIndex, path: str, line: int) -> NoteView:
    file = indexed_file(index, path)
    kind = _KINDS.get(format_of(file.name, 0).function, "text")
    parts = list(_parts(index.passages(path)))
    middle = next((n for n, part in enumerate(parts) if part.end_line >= line), max(len(parts) - 1, 0))
    start, end = middle - _reach(parts[:middle][::-1]), middle + 1 + _reach(parts[middle + 1 :])
    if kind == "table":
        _split_rows(parts[: end + 1], start)
    code_cells = _code_cells(file) if kind == "notebook" else {}
    for part in parts[start:end]:
        part.language = file.suffix[1:] if kind == "code" else code_cells.get(part.label, part.language)
    return NoteView(
        kind=kind,
        parts=parts[start:end],
        earlier_line=parts[start - 1].end_line if start else None,
        later_line=parts[end].end_line if end < len(parts) else None,
    )


def _parts(passages: Sequence[Passage]) -> Iterator[Part]:
    part, line = None, 0
    for passage in passages:
        label, gap = _label(passage), passage.start_line - line
        is_same = part and (part.heading, part.label) == (passage.heading, label)
        if part and is_same and (len(part.text) < _PART_CHARS or not gap):
            part.text, part.end_line = part.text + "\n" * gap + passage.text, passage.end_line
        else:
            yield from filter(None, [part])
            part = Part(
                label=label,
                language="yaml" if passage.heading == FRONT_MATTER else None,
                **passage.model_dump(include={"start_line", "end_line", "text", "heading"}),
            )
        line = passage.start_line + passage.text.count("\n")
    yield from filter(None, [part])


def _label(passage: Passage) -> str | None:
    if passage.page or passage.slide:
        return f"Page {passage.page}" if passage.page else f"Slide {passage.slide}"
    return passage.cell or passage.timestamp


def _code_cells(notebook: Path) -> dict[str | None, str]:
    """By number, the language of each cell that is not Markdown. The index does not tell them apart."""
    cells = enumerate(json.loads(decode(notebook.read_bytes()))["cells"], 1)
    return {str(number): "python" for number, cell in cells if cell.get("cell_type") != "markdown"}


def _reach(parts: Sequence[Part]) -> int:
    """How many of these are shown."""
    chars = 0
    for count, part in enumerate(parts):
        if chars > _CHARS_EACH_WAY or count == _PARTS_EACH_WAY:
            return count
        chars += len(part.text)
    return len(parts)


def _split_rows(rows: Sequence[Part], first_shown: int) -> None:
    """The index holds a row of names as "Name | Score", and a row below it as "Name: Ada; Score: 91"."""
    names: list[str] = []
    for number, row in enumerate(rows):
        below = rows[number + 1].text if number + 1 < len(rows) else ""
        if " | " in row.text and _cells(below, own := row.text.strip().split(" | ")):
            row.columns = names = own
        elif number >= first_shown and (cells := _cells(row.text, names)):
            row.columns, row.cells = names, cells


def _cells(text: str, names: Sequence[str]) -> list[str] | None:
    """None unless every piece of the text finds its column, in order."""
    either = "|".join(re.escape(name.rstrip(":")) for name in sorted(names, key=len, reverse=True))
    before, *pieces = re.split(f"(?:^|; )({either}): ", text.strip())
    cells, column = [""] * len(names), 0
    for name, value in zip(pieces[::2], pieces[1::2], strict=True):
        column = next((n for n in range(column, len(names)) if names[n].rstrip(":") == name), len(names)) + 1
        if column > len(names):
            return None
        cells[column - 1] = value
    return cells if pieces and not before else None
