"""Excel workbooks and CSV files: one section a row, each with its column names."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from ..document import Section, Unreadable
from .archive import check_archive
from .decoding import decode
from .extract import Extract, check_length, one_line
from .outline import Trail
from .tables import Cells, could_name_columns, filled, is_figure, row_text

MAX_ROWS = 100_000
MAX_CELLS = 20_000_000
"""Blank cells count too, up to each row's last filled one."""

_HEADER_SEARCH_ROWS = 30
_MAX_CELL_LINES = 5_000
_DELIMITERS = "\t;,|"  # On a tie the first wins, since commas also stand in decimals and in prose.
_DELIMITER_HINT = re.compile(r'"?sep=(.)"?\n')
_NO_VALUE = {"n/a", "na", "nan", "none", "null", "tbd", "tba", "absent", "missing", "-", "?"}


@dataclass(frozen=True)
class _Row:
    number: int
    cells: Cells


def read_csv(path: Path) -> list[Section]:
    text = decode(path.read_bytes())
    if hint := _DELIMITER_HINT.match(text):
        text, delimiter = text[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(text, candidate))
    extract = Extract()
    _write_rows(extract, _filled_rows(map(filled, _records(text, delimiter))), "")
    return extract.sections


def read_workbook(path: Path) -> list[Section]:
    from openpyxl import load_workbook

    check_archive(path)
    extract = Extract()
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # About styles, mostly.
        for sheet in load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets:
            name = one_line(sheet.title)
            extract.trail = Trail()
            extract.trail.enter(1, name)
            _write_rows(extract, _filled_rows(_sheet_cells(sheet)), f"{name}!")
    return extract.sections


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    options: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
    lines = text.split("\n")
    position = 0
    while position < len(lines):
        rest = (lines[index] + "\n" for index in range(position, min(len(lines), position + _MAX_CELL_LINES)))
        reader = csv.reader(rest, strict=True, **options)
        try:
            yield next(reader)
            position += reader.line_num
        except csv.Error:  # A quote that is never closed would swallow the rows below it.
            yield next(csv.reader([lines[position]], **options))
            position += 1


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first records this delimiter cuts into one same number of fields."""
    sample = islice(_records(text[:100_000], delimiter), 200)
    return max(Counter(len(record) for record in sample if len(record) > 1).values(), default=0)


def _sheet_cells(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # The size that a file states is often wrong, in either direction.
    num_cells = 0
    for row in sheet.iter_rows():
        num_cells += len(row) + 1
        if num_cells > MAX_CELLS:
            raise Unreadable(f"too large: over the limit of {MAX_CELLS:,} cells in a sheet")
        yield {
            column: text
            for column, cell in enumerate(row)
            if cell.value is not None and (text := one_line(_shown(cell.value, cell.number_format)))
        }


def _shown(value: object, number_format: str) -> str:
    """A cell's value with the unit that the sheet shows, and all its digits."""
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return f"{value * 100:.13g}%"
    if re.fullmatch("00+", number_format) and isinstance(value, int):
        return str(value).zfill(len(number_format))
    currency = re.search(r"[€£¥₹]|(?<!\[)\$", number_format)
    return f"{currency[0] if currency else ''}{value:.15g}"


def _filled_rows(rows: Iterable[Cells]) -> list[_Row]:
    kept: list[_Row] = []
    num_chars = 0
    for number, cells in enumerate(rows, 1):
        if cells:
            kept.append(_Row(number, cells))
            num_chars += sum(map(len, cells.values()))
            check_length(num_chars)  # A workbook stores a text once, however many cells show it.
        if len(kept) > MAX_ROWS:
            break
    return kept


def _write_rows(extract: Extract, rows: list[_Row], sheet_prefix: str) -> None:
    if len(extract.sections) + len(rows) > MAX_ROWS:
        raise Unreadable(f"too large: over the limit of {MAX_ROWS:,} rows")
    header = _header_index(rows)
    names: Cells = {}
    for index, row in enumerate(rows):
        is_header = index == header or row.cells == names or _starts_another_table(rows, index)
        is_subheader = index - 1 == header and _is_second_header_row(rows, index)
        extract.paragraph(row_text(row.cells, {} if is_header or is_subheader else names))
        extract.close(cell=f"{sheet_prefix}{_column_letters(min(row.cells))}{row.number}")
        if is_subheader:
            names = _stacked(names, row.cells)
        elif is_header:
            names = row.cells


def _is_second_header_row(rows: list[_Row], index: int) -> bool:
    """Units, or names under wider names: words at the top of every column of figures."""
    row, below = rows[index].cells, rows[index + 1 : index + 4]
    columns = {column for other in below for column, cell in other.cells.items() if is_figure(cell)}
    words = [row[column] for column in columns if column in row]
    if any(map(is_figure, row.values())) or not any(word.lower() not in _NO_VALUE for word in words):
        return False
    top = rows[index - 1].cells
    has_wide_names = len(set(top.values())) < len(row)
    is_units = min(top) not in row or all(word[0] in "([" for word in words)
    return has_wide_names or is_units


def _stacked(top: Cells, bottom: Cells) -> Cells:
    """A name in the top row reaches right, over the blanks that merged cells leave."""
    names, wide = {}, ""
    for column in sorted({*top, *bottom}):
        wide = top.get(column, wide)
        names[column] = f"{wide} {bottom.get(column, '')}".strip()
    return names


def _header_index(rows: list[_Row]) -> int | None:
    """The first row that is about as wide as the table, if it reads as names. Titles may stand above it."""
    top = rows[:_HEADER_SEARCH_ROWS]
    widths = Counter(len(row.cells) for row in top if len(row.cells) > 1)
    usual_width = max(widths, key=lambda width: (widths[width], width), default=2)
    for index, row in enumerate(top):
        if len(row.cells) >= max(2, usual_width - 1) and could_name_columns(row.cells):
            is_preamble = len(row.cells) < usual_width
            if not (is_preamble and index + 1 < len(top) and top[index + 1].number > row.number + 1):
                return index
        elif len(row.cells) >= usual_width:
            break
    return None


def _starts_another_table(rows: list[_Row], index: int) -> bool:
    """A row of names set off from the table above, with figures right under it."""
    if not 0 < index < len(rows) - 1:
        return False
    above, row, below = rows[index - 1 : index + 2]
    is_set_off = row.number > above.number + 1 or len(above.cells) == 1
    if not is_set_off or below.number > row.number + 1 or not could_name_columns(row.cells):
        return False
    over_figures = [row.cells.get(column, "") for column, cell in below.cells.items() if is_figure(cell)]
    return bool(over_figures) and all(
        name and not is_figure(name) and name.lower() not in _NO_VALUE for name in over_figures
    )


def _column_letters(column: int) -> str:
    return (_column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
