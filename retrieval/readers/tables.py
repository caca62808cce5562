"""Table rows as text that can be read on its own: "Name: Ada; Score: 91"."""

from collections.abc import Iterable, Iterator, Sequence

from .extract import check_length, one_line
from .table_headers import Cells, Row, column_names, header_rows, starts_another_table

MAX_NAME_CHARS = 200
_MAX_BLANKS = 30


def filled(row: Sequence[str]) -> Cells:
    return {column: text for column, cell in enumerate(row) if cell and (text := one_line(cell))}


def table_text(rows: Iterable[Row]) -> str:
    """A table within a document."""
    lines: list[str] = []
    num_chars = 0
    for _, text in row_texts([row for row in rows if row.cells], is_sheet=False):
        lines.append(text)
        num_chars += len(text)
        check_length(num_chars)
    return "\n".join(lines)


def row_texts(rows: Sequence[Row], is_sheet: bool) -> Iterator[tuple[Row, str]]:
    """A header of several rows gives one text, at its first row."""
    header = header_rows(rows, is_sheet)
    names: Cells = {}
    header_cells: list[Cells] = []
    for index, row in enumerate(rows):
        if is_sheet and index >= header.stop and row.cells not in header_cells:
            header = starts_another_table(rows, index) or header
        if header and index == header.start:
            names = column_names(rows[header.start : header.stop])
            header_cells = [rows[number].cells for number in header]
            yield row, " | ".join(names.values())
        elif index not in header and row.cells not in header_cells:
            yield row, _row_text(row, names)


def _row_text(row: Row, names: Cells) -> str:
    if not names or (len(row.cells) == 1 and row.spans.get(min(names), 1) >= len(names)):
        return _in_order(row)
    parts = []
    for column, cell in row.cells.items():
        name = names.get(column, "")
        if column in row.spans:
            name = ", ".join(dict.fromkeys(names[own] for own in row.columns_of(column) if own in names))
        parts.append(f"{name[:MAX_NAME_CHARS].rstrip(':')}: {cell}" if name else cell)
    return "; ".join(parts)


def _in_order(row: Row) -> str:
    """With its blanks, since only its position tells a value's column."""
    parts, stop = [], min(row.cells)
    for column, cell in row.cells.items():
        parts += ["|"] * min(column - stop + bool(parts), _MAX_BLANKS) + [cell]
        stop = row.columns_of(column).stop
    return " ".join(parts)
