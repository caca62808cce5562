"""A CSV or Excel file as a person sees it, in the one form that programs read without options."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from ...core import SurefootError
from ..document import Unreadable
from . import extract_file
from .formats import is_table
from .sheets import column_letters
from .table_headers import NO_VALUE, Row, column_names, header_rows, is_figure, starts_another_table
from .withheld import without_keys

_NUMBER = r"[-+]?(?:[1-9]\d{{0,2}}(?:[{group}'’ ]\d{{3}})+|\d+|(?=[{mark}]))(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?"
_BY_DECIMAL_MARK = {mark: re.compile(_NUMBER.format(mark=mark, group=group)) for mark, group in (".,", ",.")}
_UNIT = re.compile(r"[A-Z]{0,2}[$€£¥] ?| ?[%$€£¥]$")


def tables_as_csv(path: Path) -> dict[str, str]:
    """CSV text with commas, one header row and plain numbers, by sheet. A CSV file's one sheet is named "".

    A further table on a sheet gets the sheet's name and its number. A file that is no table gives nothing.
    """
    if not is_table(path.name):
        return {}
    try:
        sheets = extract_file(path).sheets
    except Unreadable as cause:
        raise SurefootError(f"Cannot read {path}: {cause}.") from cause
    return {
        f"{name} {number}".strip() if number > 1 else name: _as_csv(header, body)
        for name, rows in sheets.items()
        for number, (header, body) in enumerate(_tables(rows), 1)
    }


def _tables(rows: Sequence[Row]) -> list[tuple[Sequence[Row], list[Row]]]:
    """The header and body of each. Titles above a header, and repeats of it, are left out."""
    header = header_rows(rows, is_sheet=True)
    if not header and len(rows) > 1 and all(len(row.cells) == 1 for row in rows):
        header = range(not is_figure(*rows[0].cells.values()))
    tables: list[tuple[Sequence[Row], list[Row]]] = [(rows[header.start : header.stop], [])]
    for index, row in enumerate(rows):
        if index < header.stop or any(row.cells == own.cells for own in tables[-1][0]):
            continue
        if another := starts_another_table(rows, index):
            header, body = another, tables[-1][1]
            if len(body) > 1 and len(body[-1].cells) == 1 and body[-1].number > body[-2].number + 1:
                body.pop()  # The new table's title.
            tables.append((rows[header.start : header.stop], []))
        else:
            tables[-1][1].append(row)
    return [(header, body) for header, body in tables if body]


def _as_csv(header: Sequence[Row], body: Sequence[Row]) -> str:
    names = column_names(header) if header else {}
    places = sorted(set(names).union(*(row.cells for row in body)))
    columns = [
        _unit_in_name(names.get(place) or column_letters(place), [row.cells.get(place, "") for row in body])
        for place in places
    ]
    # "1.200" reads both ways, and then the columns that read only one way decide.
    marks = [_decimal_marks(cells) for _, *cells in columns]
    usual = "," if marks.count(",") > marks.count(".") else "."
    for column, own in zip(columns, marks, strict=True):
        if own:
            column[1:] = [_plain(cell, usual if usual in own else own) for cell in column[1:]]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return without_keys(text.getvalue()).rstrip("\n") + "\n"


def _unit_in_name(name: str, cells: list[str]) -> list[str]:
    """The column under its name, to which goes a currency or percent sign that all its numbers share."""
    units = {"".join(_UNIT.findall(cell)).strip() for cell in cells if _has_value(cell)}
    bare = [_UNIT.sub("", cell) for cell in cells]
    if len(units) == 1 and (unit := units.pop()) and _decimal_marks(bare):
        return [name if unit in name else f"{name} ({unit})", *bare]
    return [name, *cells]


def _decimal_marks(cells: Sequence[str]) -> str:
    """Those with which every cell reads as a number."""
    values = [cell.replace("−", "-") for cell in cells if _has_value(cell)]
    return "".join(
        mark for mark, form in _BY_DECIMAL_MARK.items() if values and all(map(form.fullmatch, values))
    )


def _plain(cell: str, mark: str) -> str:
    number = re.sub(rf"[^-+\deE{mark}]", "", cell.replace("−", "-")).replace(mark, ".")
    return number if _has_value(cell) else ""


def _has_value(cell: str) -> bool:
    return bool(cell) and cell.lower() not in NO_VALUE
