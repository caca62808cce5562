"""Which rows of a table name its columns, and the names that they give."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

Cells = Mapping[int, str]
"""A row's filled cells by column, counted from 0."""

_SEARCHED_ROWS = 30
_SAMPLE_ROWS = 8
_MAX_HEADER_ROWS = 4
_MAX_NAME_WORDS = 5
_FIGURE = re.compile(r"([A-Z]{3} |[A-Z]{1,2}\$ ?)?[\W_]*\d[\d\W]*( [^\W\d][\w/]{0,3})?")
_PERIODS = {
    "year": re.compile(r"(1[89]|20)\d\d([-/–]\d\d(\d\d)?)?"),
    "date": re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}( [\d:]+)?|\d\d?/\d\d?|\d\d? [A-Z][a-z]{2}"),
    "time": re.compile(r"\d\d?:\d\d(:\d\d)?( ?[-–] ?\d\d?:\d\d)?( [ap]m)?", re.IGNORECASE),
}
_UNIT = re.compile(
    r"[(\[].*[)\]]|in \S+|\S*[/%°µμ²³^$€£]\S*|[^\W\d]{1,2}|[kmc]?(mol|min|sec|cal|Pa|Hz|Wh)|pp[mb]|rpm|[A-Z]{3}"
    r"|(kilo|milli|centi)?(met(re|er)|gram|lit(re|er)|second|minute|hour|day|year|euro|dollar|point|degree)s?"
)
NO_VALUE = {"n/a", "na", "nan", "none", "null", "tbd", "tba", "absent", "missing", "-", "–", "—", "?"}


@dataclass(frozen=True)
class Row:
    number: int
    cells: Cells
    """A cell that is merged downwards stands in each of its rows."""
    spans: Mapping[int, int] = field(default_factory=dict)
    """The width of each cell that is merged across columns."""
    is_marked: bool = False
    """The file calls it a header, or sets it in bold."""

    def columns_of(self, column: int) -> range:
        return range(column, column + self.spans.get(column, 1))

    @property
    def width(self) -> int:
        return len(self.cells) + sum(span - 1 for column, span in self.spans.items() if column in self.cells)


def is_figure(cell: str) -> bool:
    """A number, amount, date or time."""
    return _FIGURE.fullmatch(cell) is not None


def header_rows(rows: Sequence[Row], is_sheet: bool) -> range:
    """Around the first row that is about as wide as the table, if it reads as names. Titles may stand above."""
    top = rows[:_SEARCHED_ROWS]
    widths = Counter(row.width for row in top if len(row.cells) > 1)
    usual_width = max(widths, key=lambda width: (widths[width], width), default=2)
    has_marks = not all(row.is_marked for row in top[: _MAX_HEADER_ROWS + 1]) or len(top) == 1
    for index, row in enumerate(top):
        below = rows[index + 1 : index + 1 + _SAMPLE_ROWS]
        if len(row.cells) < 2 or not below:
            continue
        is_marked = row.is_marked and has_marks
        if row.width >= usual_width - 1 and (is_marked or _reads_as_names(row, below)):
            if row.width < usual_width and below[0].number > row.number + 1:
                continue  # Such as "Course: Biology", set off above the table.
            header = _extended(rows, index)
            is_sure = (
                is_sheet or is_marked or len(header) > 1 or max(widths) > 2 or _heads_figures(row, below)
            )
            return header if is_sure else range(0)  # Two columns are often labels and their values.
        if row.width >= usual_width:
            break
    return range(0)


def starts_another_table(rows: Sequence[Row], index: int) -> range:
    """The header there, if a row of names is set off from the table above, and is bold or has figures under it."""
    if not 0 < index < len(rows) - 1:
        return range(0)
    above, row, below = rows[index - 1 : index + 2]
    if (row.number == above.number + 1 and len(above.cells) > 1) or below.number > row.number + 1:
        return range(0)
    if len(row.cells) < 2 or not _reads_as_names(row, rows[index + 1 : index + 1 + _SAMPLE_ROWS]):
        return range(0)
    header = range(index, _extended(rows, index).stop)
    last, below = rows[header.stop - 1], rows[header.stop]
    over_figures = [last.cells.get(column, "") for column, cell in below.cells.items() if is_figure(cell)]
    has_names = all(
        name and _kind(name) != "number" and name.lower() not in NO_VALUE for name in over_figures
    )
    return header if (over_figures and has_names) or (row.is_marked and not below.is_marked) else range(0)


def column_names(header: Sequence[Row]) -> Cells:
    """A name reaches over the columns that it spans, or over the blanks that lost merges have left."""
    parts: dict[int, list[str]] = {}
    for row, below in zip(header, [*header[1:], None], strict=True):
        names = {own: name for column, name in row.cells.items() for own in row.columns_of(column)}
        if below and not row.spans:
            for column in sorted(below.cells):
                if column not in names and column - 1 in names and column - 1 in below.cells:
                    names[column] = names[column - 1]
        for column, name in names.items():
            parts.setdefault(column, []).append(name)
    return {column: " ".join(dict.fromkeys(parts[column])) for column in sorted(parts)}


def _kind(cell: str) -> str:
    if not is_figure(cell):
        return "word"
    return next((kind for kind, pattern in _PERIODS.items() if pattern.fullmatch(cell)), "number")


def _kinds_below(column: int, below: Sequence[Row]) -> list[str]:
    return [_kind(row.cells[column]) for row in below if column in row.cells]


def _reads_as_names(row: Row, below: Sequence[Row]) -> bool:
    """Words, a series, periods above another kind of value, or anything beside an empty corner."""
    figures = {column: cell for column, cell in row.cells.items() if is_figure(cell)}
    if not figures:
        return True
    first = min(column for other in (row, *below) for column in other.cells)
    if first in figures:
        return False
    if first not in row.cells and all(first in other.cells for other in below[1:]):
        return True
    if _is_series(list(figures.values())) and not _is_series([*filter(is_figure, below[0].cells.values())]):
        return True
    kinds = {column: _kind(cell) for column, cell in figures.items()}
    under = [kind == kinds[column] for column in kinds for kind in _kinds_below(column, below)]
    return "number" not in kinds.values() and 2 * sum(under) < len(under)


def _is_series(cells: list[str]) -> bool:
    """Such as 1, 2 or 0, 15, 30 or 5, 10, 20."""
    if cells == ["1", "2"]:
        return True
    numbers = [float(match[0]) for cell in cells if (match := re.match(r"\d+(\.\d+)?(?![\d/:-])", cell))]
    if len(numbers) < max(3, len(cells)) or any(a >= b for a, b in pairwise(numbers)):
        return False
    steps = {round(b - a, 6) for a, b in pairwise(numbers)}
    return len(steps) == 1 or (numbers[0] > 0 and len({round(b / a, 6) for a, b in pairwise(numbers)}) == 1)


def _heads_figures(row: Row, below: Sequence[Row]) -> bool:
    name = row.cells[max(row.cells)]
    kinds = _kinds_below(max(row.cells), below)
    return len(kinds) > 1 and "word" not in kinds and len(name.split()) <= _MAX_NAME_WORDS


def _extended(rows: Sequence[Row], index: int) -> range:
    start, stop = index, index + 1
    while start and stop - start < _MAX_HEADER_ROWS and _groups_columns(rows[start - 1], rows[start]):
        start -= 1
    while stop < len(rows) - 1 and stop - start < _MAX_HEADER_ROWS and _continues_header(rows, stop):
        stop += 1
    return range(start, stop)


def _groups_columns(row: Row, names: Row) -> bool:
    """Unlike a title, which starts at the table's left edge, a group's name stands over some of the columns."""
    if row.number + 1 < names.number or not row.cells.keys() <= names.cells.keys() | {min(names.cells) - 1}:
        return False
    has_repeats = len(set(names.cells.values())) < len(names.cells)
    if row.spans:
        return len(row.cells) > 1 or min(row.cells) > min(names.cells)
    return has_repeats and (len(row.cells) > 1 or min(row.cells) > min(names.cells))


def _continues_header(rows: Sequence[Row], index: int) -> bool:
    """Names under wider names, or units."""
    top, row, below = rows[index - 1], rows[index], rows[index + 1 : index + 1 + _SAMPLE_ROWS]
    first = min(column for other in (top, row, below[0]) for column in other.cells)
    own = {column: cell for column, cell in row.cells.items() if cell != top.cells.get(column)}
    has_no_label = first not in own
    if not own or row.number > top.number + 1 or not _reads_as_names(Row(0, own), below):
        return False
    if any(len(own.keys() & set(top.columns_of(column))) > 1 for column in top.spans):
        return True
    if all(cell.lower() in NO_VALUE for column, cell in own.items() if column != first):
        return False
    over_figures = {column for column in own if "number" in _kinds_below(column, below)}
    is_wider = len(set(top.cells.values())) < len(row.cells.keys() | top.cells.keys())
    has_repeats = len(set(own.values())) < len(own)
    if (
        is_wider
        and (has_no_label or first not in top.cells)
        and len(own) > 1
        and (over_figures or has_repeats)
    ):
        return first in top.cells or len(top.cells) < len(own) - 1
    are_units = all(_UNIT.fullmatch(cell) for cell in own.values()) and over_figures == own.keys()
    return are_units and (has_no_label or all(cell[0] in "([" for cell in own.values()))
