"""The order of a printed page's lines, and which of them are running headers and page numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from .table_headers import Row
from .tables import table_text

MAX_COLUMNS = 4

_PAGE_NUMBER = re.compile(r"\W*(page|p\.|slide)? ?#( ?(of|/) ?(\d+|#))?\W*", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w.,])\d{1,4}(?![\w]|[.,]\d)")

_Pattern = tuple[str, int | None]
"""A line as it is, or with "#" for one number, beside that number's lead over the page's."""


@dataclass(frozen=True, eq=False)
class Line:
    """Words with no wide gap between them. Lengths are in points, and `baseline` rises up the page."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    row: int
    """Shared by the lines that were drawn one after another at one height."""
    is_in_margin: bool
    is_bold: bool = False
    is_table_row: bool = False
    """It has wide gaps, but no columns were found."""
    table: Sequence[Row] = ()
    """If it is a whole table, its rows. `text` then has a line for each."""

    @property
    def is_table(self) -> bool:
        return bool(self.table)


def table_line(rows: Sequence[Row], left: float, right: float, top: float, size: float, row: int) -> Line:
    return Line(
        table_text(rows), left, right, top, size, row, is_in_margin=False, is_table_row=True, table=rows
    )


def body_size(pages: list[list[Line]]) -> float:
    num_chars: Counter[float] = Counter()
    for lines in pages:
        for line in lines:
            num_chars[line.size] += len(line.text)
    return max(num_chars, key=lambda size: num_chars[size], default=0)


def without_furniture(pages: list[list[Line]]) -> list[list[Line]]:
    """Page numbers go. A running header stays where it first stands, since it may name the course."""
    size = body_size(pages)
    edges = [
        {line: _patterns(line, number) for line in _edge_lines(lines) if line.size <= 1.15 * size}
        for number, lines in enumerate(pages, 1)
    ]
    counts = Counter(pattern for page in edges for pattern in set().union(*page.values()))
    repeated = {pattern for pattern, count in counts.items() if count >= max(2, min(3, len(pages)))}
    seen: set[_Pattern] = set()
    kept = []
    for lines, page in zip(pages, edges, strict=True):
        dropped = {
            line
            for line, patterns in page.items()
            if any(_is_furniture(pattern, pattern in repeated, pattern in seen) for pattern in patterns)
        }
        seen.update(*page.values())
        kept.append([line for line in lines if line not in dropped])
    return kept


def _is_furniture(pattern: _Pattern, is_repeated: bool, is_seen: bool) -> bool:
    text, lead = pattern
    if _PAGE_NUMBER.fullmatch(text):
        return is_repeated or lead == 0
    # "Question 2" on page 2 counts along with the pages too, and is content.
    return is_repeated and is_seen and (lead is None or len(text) > 14)


def _edge_lines(lines: list[Line]) -> list[Line]:
    """In the margins: lone numbers, and up to two rows at each end that stand apart from the body."""
    row_sizes = Counter(line.row for line in lines)
    edge = [
        line for line in lines if line.is_in_margin and line.text.isdecimal() and row_sizes[line.row] == 1
    ]
    for from_top in (True, False):
        ordered = sorted(lines, key=lambda line: line.baseline, reverse=from_top)
        num_rows = 1
        for index, (line, inner) in enumerate(pairwise(ordered)):
            if not line.is_in_margin or num_rows > 2:
                break
            gap = abs(line.baseline - inner.baseline)
            if gap > 1.6 * line.size:
                edge += ordered[: index + 1]
            num_rows += gap > line.size / 2
    return edge


def _patterns(line: Line, page_number: int) -> set[_Pattern]:
    patterns: set[_Pattern] = {(line.text, None)}
    for number in list(_NUMBER.finditer(line.text))[:10]:
        before, after = line.text[: number.start()], line.text[number.end() :]
        if not after or not before or re.search(r"(page|p\.|slide|[-–—|·•(\[]) ?$", before, re.IGNORECASE):
            patterns.add((f"{before}#{after}", int(number[0]) - page_number))
    return patterns


def in_reading_order(lines: list[Line]) -> list[Line]:
    """Most programs draw a page in reading order. Columns that were drawn line about are pulled apart."""
    return [_joined(list(row)) for _, row in groupby(_by_column(lines, MAX_COLUMNS), lambda line: line.row)]


def _joined(row: list[Line]) -> Line:
    if len(row) == 1:
        return row[0]
    return replace(
        max(row, key=lambda line: len(line.text)),
        text=" ".join(line.text for line in row),
        left=min(line.left for line in row),
        right=max(line.right for line in row),
        is_table_row=any(after.left - before.right > 2 * after.size for before, after in pairwise(row)),
    )


def _by_column(lines: list[Line], max_columns: int) -> list[Line]:
    left_edge = min((line.left for line in lines), default=0)
    starts = Counter(round(line.left) for line in lines if line.left > left_edge + 100 and _is_wordy(line))
    if max_columns == 1 or not starts:
        return lines
    gutter = starts.most_common(1)[0][0] - 2
    ordered: list[Line] = []
    for _, group in groupby(lines, key=lambda line: line.left < gutter < line.right):
        band = list(group)
        left = [line for line in band if line.left < gutter]
        right = [line for line in band if line.left >= gutter]
        num_crossings = sum((a.left < gutter) != (b.left < gutter) for a, b in pairwise(band))
        if num_crossings >= 3 and is_prose(left) and is_prose(right):
            band = _by_column(left, max_columns - 1) + _by_column(right, max_columns - 1)
        ordered += band
    return ordered


def _is_wordy(line: Line) -> bool:
    return line.text.count(" ") >= 2 and len(line.text) >= 18


def is_prose(column: list[Line]) -> bool:
    """Unlike a table's cells, lines of prose are long and often begin in the middle of a sentence."""
    num_wordy = sum(map(_is_wordy, column))
    num_continuing = sum(line.text[0].islower() for line in column)
    return num_wordy >= 0.6 * len(column) and num_continuing >= 0.25 * len(column)
