"""A sheet's rows, from a workbook or a CSV file: one section each, with its column names."""

from collections.abc import Iterable

from ..document import Unreadable
from .extract import Extract, check_length
from .table_headers import Row
from .tables import row_texts

MAX_ROWS = 100_000


def write_sheet(extract: Extract, rows: Iterable[Row], name: str = "") -> None:
    kept: list[Row] = []
    num_chars = 0
    for row in rows:
        if row.cells:
            kept.append(row)
            num_chars += sum(map(len, row.cells.values()))
            check_length(num_chars)  # A workbook stores a text once, however many cells show it.
            check_rows(len(extract.sections) + len(kept))
    extract.sheets[name] = kept
    for row, text in row_texts(kept, is_sheet=True):
        extract.paragraph(text)
        extract.close(cell=f"{name}!" * bool(name) + cell_name(row.number, min(row.cells)))


def check_rows(num_rows: int) -> None:
    if num_rows > MAX_ROWS:
        raise Unreadable(f"too large: over the limit of {MAX_ROWS:,} rows")


def cell_name(row: int, column: int) -> str:
    return f"{column_letters(column)}{row}"


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
