"""Table rows as text that can be read on its own: "Name: Ada; Score: 91"."""

import re
from collections.abc import Mapping, Sequence

from .extract import check_length, one_line

Cells = Mapping[int, str]
"""A row's filled cells by column, counted from 0."""

MAX_NAME_CHARS = 200

_FIGURE = re.compile(r"[\W_]*\d[\d\W]*")
_YEAR = re.compile(r"(19|20)\d\d")


def filled(row: Sequence[str]) -> Cells:
    return {column: text for column, cell in enumerate(row) if cell and (text := one_line(cell))}


def is_figure(cell: str) -> bool:
    """A number, amount, date or time."""
    return _FIGURE.fullmatch(cell) is not None


def could_name_columns(cells: Cells) -> bool:
    """Names are words, or a series such as 2023, 2024 or 1, 2, 3 after the first column."""
    figures = [cell for cell in cells.values() if is_figure(cell)]
    if not figures:
        return len(cells) > 1
    if len(figures) < 2 or is_figure(cells.get(0, "")):
        return False
    return all(map(_YEAR.fullmatch, figures)) or figures == [str(n + 1) for n in range(len(figures))]


def row_text(cells: Cells, names: Cells) -> str:
    if not names:
        return " | ".join(cells.values())
    return "; ".join(
        f"{names[column][:MAX_NAME_CHARS].rstrip(':')}: {cell}" if column in names else cell
        for column, cell in cells.items()
    )


def table_text(rows: Sequence[Sequence[str]], has_header: bool = False) -> str:
    """A table within a document. Two columns with no marked header are often labels and their values."""
    table = [cells for row in rows if (cells := filled(row))]
    width = max(map(len, table), default=0)
    names: Cells = {}
    lines: list[str] = []
    num_chars = 0
    for number, cells in enumerate(table):
        lines.append(row_text(cells, names))
        num_chars += len(lines[-1])
        check_length(num_chars)
        may_be_header = not names and number < 2 and len(cells) > max(1, width // 2)
        if may_be_header and ((has_header and number == 0) or (width > 2 and could_name_columns(cells))):
            names = cells
    return "\n".join(lines)
