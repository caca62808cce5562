"""Excel workbooks, as they look on the screen."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

from lxml import etree
from openpyxl import load_workbook
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel

from ..document import Unreadable
from .comments import comment_text
from .drawings import body_text, graphic_texts
from .extract import Extract, one_line
from .number_formats import Number, as_shown
from .outline import Trail
from .package import RELATION, Package, is_on, open_package
from .pictures import write_picture
from .raised_text import lowered, raised
from .sheets import check_rows, column_letters, write_sheet
from .symbol_fonts import as_drawn
from .table_headers import Row

MAX_CELLS = 20_000_000
"""Blank cells count too, up to each row's last filled one."""

_X = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_MAX_COLUMNS = 16_384
_BOLD_ROWS = 200  # A header is looked for by its type only this far down.
_UNCALCULATED = etree.XPath(
    "x:sheetData/x:row/x:c[x:f][(not(string(x:v)) and not(@t='str' and x:v)) or ($is_stale and x:v='0')]",
    namespaces={"x": _X[1:-1]},
)
_HIDDEN = "hidden, and so left out"

_Address = tuple[int, int]
"""A row, counted from 1, and a column, counted from 0."""


@dataclass
class _Layout:
    """What openpyxl's quick reader does not give."""

    merges: list[tuple[_Address, _Address]] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    formulas: dict[_Address, str] = field(default_factory=dict)
    """Those with no saved result."""
    comments: dict[_Address, str] = field(default_factory=dict)


def read_workbook(path: Path, extract: Extract) -> None:
    with open_package(path) as package, warnings.catch_warnings(action="ignore"):  # About styles, mostly.
        for name in package.linked(package.main, "sharedStrings"):
            _show_runs(package, name, package.xml(name))
        links, layouts = package.links(package.main), {}
        index = package.xml(package.main)
        # Programs that cannot calculate save a 0, and ask Excel to work the formulas out on opening.
        is_stale = any(is_on(settings.get("fullCalcOnLoad")) for settings in index.iter(f"{_X}calcPr"))
        for entry in index.iter(f"{_X}sheet"):
            if entry.get("state", "visible") != "visible":
                extract.leave_out(_HIDDEN, "sheet", entry.get("name"))
            elif link := links.get(entry.get(f"{RELATION}id")):
                layouts[entry.get("name")] = link.target, _layout(package, link.target, is_stale)
        book = load_workbook(package.edited(), read_only=True, data_only=True, keep_links=False)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        for title, (part, layout) in layouts.items():
            name = one_line(title)
            extract.trail = Trail()
            extract.trail.enter(1, name)
            if title in sheets:
                write_sheet(extract, _rows(extract, sheets[title], layout), name)
            _write_drawings(extract, package, part, name)


def _show_runs(package: Package, name: str, root: Any) -> None:
    """Writes into a cell's text what the styles of its parts do to it."""
    styles = root.findall(f".//{_X}r/{_X}rPr")
    for style in styles:
        look = {setting.tag: setting.get("val", "1") for setting in style}
        for text in style.itersiblings(f"{_X}t"):
            shown = _styled(text.text or "", look.get(f"{_X}rFont"), look.get(f"{_X}vertAlign"))
            text.text = "" if is_on(look.get(f"{_X}strike")) else shown
    if styles:
        package.put(name, root)


def _styled(text: str, font: str | None, alignment: str | None) -> str:
    text = as_drawn(text, font or "")
    return raised(text) if alignment == "superscript" else lowered(text) if alignment == "subscript" else text


def _layout(package: Package, name: str, is_stale: bool) -> _Layout:
    root, layout = package.xml(name), _Layout()
    _show_runs(package, name, root)
    for merge in root.iterfind(f"{_X}mergeCells/{_X}mergeCell"):
        first, _, last = merge.get("ref").partition(":")
        layout.merges.append((_address(first), _address(last or first)))
    if root.find(f".//{_X}filterColumn") is None:  # A filter hides rows only for a moment.
        rows = root.iterfind(f"{_X}sheetData/{_X}row[@hidden][@r]")
        layout.hidden_rows = {int(row.get("r")) for row in rows if is_on(row.get("hidden"))}
    for columns in root.iterfind(f"{_X}cols/{_X}col"):
        if is_on(columns.get("hidden")):
            layout.hidden_columns |= set(
                range(int(columns.get("min")) - 1, min(int(columns.get("max")), _MAX_COLUMNS))
            )
    uncalculated: Any = _UNCALCULATED(root, is_stale=is_stale)
    layout.formulas = {
        _address(cell.get("r")): cell.findtext(f"{_X}f") for cell in uncalculated if cell.get("r")
    }
    for part in package.linked(name, "comments"):
        for comment in package.xml(part).iter(f"{_X}comment"):
            layout.comments[_address(comment.get("ref"))] = "".join(
                t.text or "" for t in comment.iter(f"{_X}t")
            )
    threads: dict[_Address, str] = {}  # Each also has a plain comment, with a notice for older versions.
    for part in package.linked(name, "threadedComment"):
        for comment in package.xml(part).iterfind("{*}threadedComment"):
            address = _address(comment.get("ref"))
            threads[address] = f"{threads.get(address, '')} {comment.findtext('{*}text', '')}"
    layout.comments |= threads
    return layout


def _address(reference: str) -> _Address:
    column, row, _, _ = range_boundaries(reference)
    return row or 1, (column or 1) - 1


def _rows(extract: Extract, sheet: Any, layout: _Layout) -> Iterator[Row]:
    values, plain_rows = _values(sheet)
    shown = as_shown(value for row in values.values() for value in row.values() if isinstance(value, tuple))
    grid = {
        number: {column: shown[value] if isinstance(value, tuple) else value for column, value in row.items()}
        for number, row in values.items()
    }
    for (number, column), formula in layout.formulas.items():
        grid.setdefault(number, {})[column] = (
            f"={formula} (never calculated)" if formula else "(never calculated)"
        )
        place = f"{sheet.title}!{column_letters(column)}{number}"
        extract.leave_out(
            "the formula has no saved result; open the file in Excel and save it", "cell", place
        )
    for (number, column), comment in layout.comments.items():
        row = grid.setdefault(number, {})
        row[column] = one_line(f"{row.get(column, '')} [{comment_text(comment)}]")
    spans = _merge(grid, layout)
    for number in sorted(layout.hidden_rows & grid.keys()):
        extract.leave_out(f"{_HIDDEN} of sheet {sheet.title}", "row", number)
    for column in sorted(layout.hidden_columns & set().union(*grid.values())):
        extract.leave_out(f"{_HIDDEN} of sheet {sheet.title}", "column", column_letters(column))
    for number in sorted(grid.keys() - layout.hidden_rows):
        cells = {
            column: text
            for column, text in sorted(grid[number].items())
            if text and column not in layout.hidden_columns
        }
        yield Row(number, cells, spans.get(number, {}), number <= _BOLD_ROWS and number not in plain_rows)


def _values(sheet: Any) -> tuple[dict[int, dict[int, str | Number]], set[int]]:
    """The filled cells by row and column, and the rows that are not all bold."""
    sheet.reset_dimensions()  # The size that a file states is often wrong, in either direction.
    values: dict[int, dict[int, str | Number]] = {}
    plain_rows, num_cells = set(), 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        num_cells += len(row) + 1
        if num_cells > MAX_CELLS:
            raise Unreadable(f"too large: over the limit of {MAX_CELLS:,} cells in a sheet")
        for column, cell in enumerate(row):
            if cell.value is not None and not (font := cell.font).strike:
                values.setdefault(number, {})[column] = _value(cell.value, cell.number_format, font.name)
                if not font.b:
                    plain_rows.add(number)
        check_rows(len(values))
    return values, plain_rows


def _value(value: object, code: str, font: str | None) -> str | Number:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value, code.replace("_)_(", "_);_(")  # openpyxl's accounting format lacks its semicolons.
    if isinstance(value, timedelta) or (isinstance(value, datetime | time) and re.match("[0#]", code)):
        return to_excel(value), code  # openpyxl takes the "m" of "0.0 mg" for a month.
    if isinstance(value, datetime):
        return _date_text(value, re.sub(r'\[.*?\]|".*?"', "", code.lower()))
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes")
    return one_line(as_drawn(str(value), font or ""))


def _date_text(moment: datetime, code: str) -> str:
    """The parts that the format shows, in an order that reads the same in every country."""
    if not re.search("[dy]|mmm", code):
        return str(moment.time())
    if "d" not in code:
        return f"{moment:%B %Y}"
    weekday = f"{moment:%A} " if "ddd" in code else ""
    return weekday + str(moment.date() if moment.time() == time() else moment)


def _merge(grid: dict[int, dict[int, str]], layout: _Layout) -> dict[int, dict[int, int]]:
    """Copies each merged cell into the rows that it covers, and gives the widths by row and column."""
    spans: dict[int, dict[int, int]] = {}
    last_row, num_cells = max(grid, default=0), 0
    for (top, left), (bottom, right) in layout.merges:
        if text := grid.get(top, {}).get(left):
            rows = range(top, min(bottom, last_row) + 1)
            if (num_cells := num_cells + len(rows)) > MAX_CELLS:
                raise Unreadable(f"too large: over the limit of {MAX_CELLS:,} cells in a sheet")
            for number in filter(grid.__contains__, rows):
                grid[number][left] = text
                if right > left:
                    spans.setdefault(number, {})[left] = right - left + 1
    return spans


def _write_drawings(extract: Extract, package: Package, sheet_part: str, name: str) -> None:
    for part in package.linked(sheet_part, "drawing"):
        links = package.links(part)
        for anchor in package.xml(part):
            for text in (body_text(anchor), *graphic_texts(package, links, anchor)):
                extract.paragraph(text)
            row, column = (int(anchor.findtext(f"{{*}}from/{{*}}{tag}", "0")) for tag in ("row", "col"))
            extract.close(cell=f"{name}!{column_letters(column)}{row + 1}")
        for picture in package.linked(part, "image"):
            write_picture(extract, package.read(picture), "sheet", name)
