"""Reading rows of data, as JSON Lines or CSV in any encoding. A fault is reported with its line."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..core import SurefootError
from ..core.errors import describe_invalid
from .document import Unreadable
from .readers.decoding import decode

Record = TypeVar("Record", bound=BaseModel)

MAX_FILE_BYTES = 256 * 2**20
CSV_SUFFIXES = (".csv", ".tsv")
_DELIMITERS = ",;\t|"
_HEADER_SEARCH_LINES = 30
_ARRAY, _ITEM_START = re.compile(r"\s*\[\s*\{"), re.compile(r"[^\s,]")
_OBJECT = TypeAdapter(dict[str, Any])


@dataclass(frozen=True)
class Row:
    file: Path
    first_line: int
    last_line: int
    fields: dict[str, Any]

    def parse(self, shape: type[Record]) -> Record:
        with _at_line(self.file, self.first_line):
            return shape.model_validate(self.fields)

    def fault(self, cause: str) -> SurefootError:
        return SurefootError(f"{self.file}, line {self.first_line}: {cause}")


def read_text(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise Unreadable(f"it is over the limit of {MAX_FILE_BYTES // 2**20} MB")
        return decode(file.read_bytes())
    except OSError as error:
        raise SurefootError(f"Cannot read {file}: {error.strerror}.") from None
    except Unreadable as error:
        raise SurefootError(f"Cannot read {file}: {error}.") from None


def read_jsonl(file: Path, shape: type[Record]) -> Iterator[Record]:
    return (row.parse(shape) for row in jsonl_rows(file))


def read_rows(file: Path, columns: Collection[str]) -> Iterator[Row]:
    """CSV by the file's suffix, and otherwise JSON Lines. A CSV file's header must hold one of `columns`."""
    return _csv_rows(file, columns) if file.suffix.lower() in CSV_SUFFIXES else jsonl_rows(file)


def jsonl_rows(file: Path) -> Iterator[Row]:
    """One object a line, or one array of objects."""
    text = read_text(file)
    lines = ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
    for number, written in _array_items(file, text) if _ARRAY.match(text) else lines:
        with _at_line(file, number):
            fields = _OBJECT.validate_json(written)
        yield Row(file, number, number + written.count("\n"), fields)


def _array_items(file: Path, text: str) -> Iterator[tuple[int, str]]:
    """Each item's first line and its text."""
    try:
        count = len(json.loads(text))
    except json.JSONDecodeError as error:
        raise SurefootError(f"{file}, line {error.lineno}: it is not valid JSON ({error.msg}).") from None
    except (ValueError, RecursionError) as error:  # a huge number, or nesting without end
        raise SurefootError(f"Cannot read {file}: {error}.") from None
    number, start, end = 1, 0, text.index("[") + 1
    for _ in range(count):
        previous, start = start, next(_ITEM_START.finditer(text, end)).start()
        number += text.count("\n", previous, start)
        end = json.JSONDecoder().raw_decode(text, start)[1]
        yield number, text[start:end]


@contextmanager
def _at_line(file: Path, number: int) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        # The parser saw only this line, and would call it line 1.
        cause = describe_invalid(error).replace("at line 1 column", "at column")
        cause = re.sub(r"^value: |Value error, ", "", cause)
        raise SurefootError(f"{file}, line {number}: {cause}") from None


def _csv_rows(file: Path, columns: Collection[str]) -> Iterator[Row]:
    """Column names come in lower case, and blank cells are left out."""
    lines = io.StringIO(read_text(file)).readlines()
    last, delimiter, names = _header(file, lines, columns)
    start, reader = last, csv.reader(lines[last:], delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            first, last = last + 1, start + reader.line_num
            filled = {column: cell.strip() for column, cell in enumerate(cells) if cell.strip()}
            row = Row(file, first, last, {names[c]: cell for c, cell in filled.items() if c < len(names)})
            if max(filled, default=0) >= len(names):
                raise row.fault(
                    f"it has more cells than the header. Quote any cell that holds {delimiter!r}."
                )
            if filled and _names(cells) != names:  # pasted tables repeat their header
                yield row
    except csv.Error as error:
        raise SurefootError(f"{file}, line {last + 1}: it is not valid CSV ({error}).") from None


def _header(file: Path, lines: list[str], columns: Collection[str]) -> tuple[int, str, list[str]]:
    """Its line, delimiter and names. Spreadsheets put titles and hints above it."""
    wanted = set(_names(columns))
    for number, line in enumerate(lines[:_HEADER_SEARCH_LINES], 1):
        for delimiter in _DELIMITERS:
            cells = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
            )
            if wanted.intersection(names := _names(cells)):
                if repeated := next((name for name in names if name and names.count(name) > 1), None):
                    raise SurefootError(f"{file}, line {number}: two columns are named {repeated!r}.")
                return number, delimiter, names
    raise SurefootError(f"{file}, line 1: the header needs a column named {' or '.join(columns)}.")


def _names(cells: Collection[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]
