"""Files of pairs (a source and its target) and of preferences (a prompt, a chosen reply and a rejected one)."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field

from ...core import SurefootError
from ...retrieval.data_files import Row, jsonl_rows, read_text
from .corpus import existing

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_HEADER_SEARCH_ROWS = 30


def _said(value: Any) -> Any:
    """A list of messages stands for its last one."""
    last = value[-1] if isinstance(value, list) and value else None
    return last.get("content") if isinstance(last, dict) else value


def _field(*names: str) -> Any:
    return Field(min_length=1, validation_alias=AliasChoices(*names))


_Text = Annotated[
    str,
    BeforeValidator(_said),
    AfterValidator(lambda text: unicodedata.normalize("NFC", text).replace("\xa0", " ")),
]


class _Line(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    @classmethod
    def names(cls) -> list[list[str]]:
        """The names that each column may have."""
        aliases: list[Any] = [field.validation_alias for field in cls.model_fields.values()]
        return [alias.choices for alias in aliases]


class Pair(_Line):
    source: _Text = _field("source", "input", "src", "prompt", "question", "text")
    target: _Text = _field("target", "output", "tgt", "completion", "answer", "translation", "summary")


class Preference(_Line):
    prompt: _Text = _field("prompt", "input", "question")
    chosen: _Text = _field("chosen")
    rejected: _Text = _field("rejected")


class Entry(NamedTuple):
    texts: tuple[str, ...]
    row: Row


@dataclass(frozen=True)
class PairFile:
    path: Path
    text: str
    entries: list[Entry]


def read_pair_files(roots: Sequence[str], shape: type[_Line]) -> list[PairFile]:
    return [_read(path, shape) for path in dict.fromkeys(existing(roots))]


def _read(path: Path, shape: type[_Line]) -> PairFile:
    if path.is_dir():
        raise SurefootError(
            f"{path} is a folder. Name a TSV or JSONL file with {', '.join(shape.model_fields)}."
        )
    text, entries = read_text(path), []
    for row in jsonl_rows(path) if path.suffix.lower() in _JSON_SUFFIXES else _table_rows(path, text, shape):
        texts = tuple(row.parse(shape).model_dump().values())
        if shape is Preference and texts[1] == texts[2]:
            raise row.fault("its chosen and its rejected reply are the same.")
        entries.append(Entry(texts, row))
    return PairFile(path, text, entries)


def _table_rows(path: Path, text: str, shape: type[_Line]) -> Iterator[Row]:
    """Without a header, the columns are taken in order."""
    names, known = list(shape.model_fields), shape.names()
    is_csv = path.suffix.lower() == ".csv"
    rows = list(_csv_cells(path, text) if is_csv else _tsv_cells(text))

    def is_header(cells: Sequence[str]) -> bool:
        return all({cell.strip().lower() for cell in cells}.intersection(choices) for choices in known)

    # Spreadsheets put titles above the header.
    start = next((place for place, row in enumerate(rows[:_HEADER_SEARCH_ROWS]) if is_header(row[2])), 0)
    for first, last, cells in rows[start:]:
        while cells and not cells[-1].strip():
            cells.pop()
        if is_header(cells):
            names = [cell.strip().lower() for cell in cells]
        elif cells:
            row = Row(path, first, last, dict(zip(names, cells, strict=False)))
            if not len(known) <= len(cells) <= len(names):
                apart = "commas" if is_csv else "tabs"
                raise row.fault(
                    f"it needs {len(names)} columns apart by {apart} ({', '.join(names)}), and has {len(cells)}."
                )
            yield row


def _tsv_cells(text: str) -> Iterator[tuple[int, int, list[str]]]:
    """A quote is just text, unless a spreadsheet has put the whole cell in quotes."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        cells = line.rstrip("\n").split("\t")
        yield number, number, [_unquoted(cell) for cell in cells]


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _csv_cells(path: Path, text: str) -> Iterator[tuple[int, int, list[str]]]:
    delimiter = max(",;\t", key=lambda mark: sum(mark in line for line in text.split("\n")))
    reader, last = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True), 0
    try:
        for cells in reader:
            yield last + 1, reader.line_num, cells
            last = reader.line_num
    except csv.Error as error:
        raise SurefootError(f"{path}, line {last + 1}: it is not valid CSV ({error}).") from None
