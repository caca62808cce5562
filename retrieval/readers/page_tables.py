"""Printed tables that are held together by the alignment of their columns alone.

pdfplumber was tried. Its search for tables is far slower than all of this reader, and it reads 2¹⁶ as 216.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from .page_grids import joined_lines, joined_rules
from .page_layout import Line, is_prose, table_line
from .page_pieces import Rule
from .right_to_left import reads_from_right
from .table_headers import Row, header_rows, is_figure

_MAX_ROW_GAP_EMS = 3.2
_MAX_LINES = 3_000
_MAX_TRIES = 2  # A long list would otherwise be tried as a table from each of its lines.
_RECENT_BANDS = 8
_MAX_NAME_CHARS = 60

_Band = list[Line]
"""The lines at one height, from left to right."""
_Span = tuple[float, float]


def with_aligned_tables(lines: list[Line], rules: Sequence[Rule]) -> list[Line]:
    """Each table takes the place of its first line."""
    rows: dict[int, list[Line]] = defaultdict(list)
    for line in lines:
        rows[line.row].append(line)
    seeds = [row for row in rows.values() if len(row) > 1]
    if not seeds or len(lines) > _MAX_LINES:
        return lines
    across = joined_rules(rules, is_horizontal=True)
    tables: dict[Line, Line] = {}
    passed: set[Line] = set()
    tries: Counter[Line] = Counter()
    for seed in sorted(seeds, key=lambda row: -row[0].baseline):
        if not passed.isdisjoint(seed) or tries[seed[0]] >= _MAX_TRIES:
            continue
        bands = _bands(seed, [line for line in lines if line not in tables and not line.is_table], across)
        tries.update(line for band in bands for line in band)
        columns = [
            [line for band in bands for line in band if _overlap(span, line) > 0] for span in _columns(bands)
        ]
        if sum(len(column) > 2 and is_prose(column) for column in columns) == len(columns):
            passed.update(line for band in bands for line in band)
        elif table_rows := _rows(bands, across):
            own = [line for band in bands for line in band]
            table = table_line(table_rows, *_extent(own), seed[0].baseline, seed[0].size, seed[0].row)
            tables |= dict.fromkeys(own, table)
            passed.update(own)
    return list(dict.fromkeys(tables.get(line, line) for line in lines)) if tables else lines


def with_headers_carried(pages: list[list[Line]]) -> list[list[Line]]:
    """A table that goes on at the top of the next page keeps its column names."""
    for before, page in pairwise(pages):
        if not (before and page and before[-1].table and page[0].table):
            continue
        above, rest = before[-1], page[0]
        header = [above.table[index] for index in header_rows(above.table, is_sheet=False)]
        is_same = _width(above.table) == _width(rest.table) and abs(above.left - rest.left) < 2 * rest.size
        if header and is_same and not rest.table[0].is_marked:
            rows = [replace(row, number=row.number + header[-1].number + 1) for row in rest.table]
            marked = [replace(row, is_marked=True) for row in header]
            page[0] = table_line(marked + rows, rest.left, rest.right, rest.baseline, rest.size, rest.row)
    return pages


def _width(rows: Sequence[Row]) -> int:
    return max(row.columns_of(column).stop for row in rows for column in row.cells)


def _bands(seed: list[Line], lines: list[Line], across: list[Rule]) -> list[_Band]:
    """The seed, and the lines below it for as long as they keep to columns."""
    size, height = seed[0].size, seed[0].baseline
    left, right = _extent(seed)
    for rule in across:
        if abs(rule.position - height) < 2 * size and rule.start < left + size and right - size < rule.end:
            left, right = min(left, rule.start), max(right, rule.end)
    below = [line for line in lines if 0 < height - line.baseline < _MAX_ROW_GAP_EMS * size]
    next_rows = {line.row for line in below if _overlap((left, right), line) > 0}
    for line in below:  # Names of groups do not reach as far as the names under them.
        if line.row in next_rows:
            left, right = min(left, line.left), max(right, line.right)
    near = {
        line.row
        for line in lines
        if line.baseline < height + 0.4 * size and _overlap((left, right), line) > 0
    }
    levels: list[_Band] = []
    for line in sorted((line for line in lines if line.row in near), key=lambda line: -line.baseline):
        if not levels or levels[-1][0].baseline - line.baseline > 0.4 * size:
            levels.append([])
        levels[-1].append(line)
    bands: list[_Band] = []
    for band in levels:
        band.sort(key=lambda line: line.left)
        if bands and not _continues(bands[:2] + bands[2:][-_RECENT_BANDS:], band, size):
            break
        bands.append(band)
    while len(bands) > 1 and len(bands[-1]) == 1 and not _ends_table(bands, across):
        bands.pop()
    return bands


def _continues(bands: list[_Band], band: _Band, size: float) -> bool:
    gap = bands[-1][0].baseline - band[0].baseline
    pairs = [*pairwise(bands[:2]), *pairwise(bands[1:] if len(bands) < 2 + _RECENT_BANDS else bands[2:])]
    widest = max((above[0].baseline - below[0].baseline for above, below in pairs), default=gap)
    if gap > _MAX_ROW_GAP_EMS * size or (len(bands) > 2 and gap > 1.6 * widest + 0.5 * size):
        return False
    if max(line.size for line in band) > 1.2 * size:
        return False
    columns = _columns(bands[1:] if len(bands) > 1 and len(bands[1]) > len(bands[0]) else bands)
    if len(bands) > 1 and any(sum(_overlap(span, line) > 0 for line in band) > 1 for span in columns):
        return False
    return all(sum(_overlap(span, line) > 0 for span in columns) <= 1 for line in band)


def _ends_table(bands: list[_Band], across: list[Rule]) -> bool:
    """Whether a last line that stands alone is a cell, and not the start of the text below."""
    [line], (left, right) = bands[-1], _extent([own for band in bands for own in band])
    is_closed = any(
        0 < line.baseline - rule.position < line.size and rule.end - rule.start > 0.9 * (right - left)
        for rule in across
    )
    is_near = bands[-2][0].baseline - line.baseline < 1.5 * line.size
    return is_closed or (is_near and (line.text[0].islower() or line.left > _columns(bands)[0][1]))


def _rows(bands: list[_Band], across: list[Rule]) -> list[Row]:
    """None, unless the lines make a table."""
    if sum(len(band) > 1 for band in bands) < 2:
        return []
    has_groups = len(bands) > 2 and _names_groups(bands[0], bands[1])
    columns = _joined_columns(bands[has_groups:])
    rows = [_group_row(bands[0], columns, across)] if has_groups else []
    for group in _wrapped_rows(bands[has_groups:], columns, across):
        cells: dict[int, str] = {}
        for line in (line for band in group for line in band):
            column = max(range(len(columns)), key=lambda index: _overlap(columns[index], line))
            cells[column] = joined_lines([cells.get(column, ""), line.text])
        is_bold = all(line.is_bold for band in group for line in band)
        rows.append(Row(len(rows), dict(sorted(cells.items())), is_marked=is_bold))
    if reads_from_right("".join(text for row in rows for text in row.cells.values())):
        rows = [_mirrored(row, len(columns)) for row in rows]
    return rows if _is_table(rows, len(columns)) else []


def _is_table(rows: list[Row], width: int) -> bool:
    """Lists, aligned formulas and the labels of a chart line up too."""
    header = header_rows(rows, is_sheet=False)
    if not header or header.start > 0:
        return width > 2 and len(rows) > 2 and all(any(map(is_figure, row.cells.values())) for row in rows)
    names = [text for index in header for text in rows[index].cells.values()]
    if any("=" in name or len(name) > _MAX_NAME_CHARS for name in names) or not any(
        map(str.isalnum, names[0])
    ):
        return False
    if len(rows) - len(header) < 2 and (width == 2 or len(set(names)) < len(names)):
        return False
    return any(letter.isalpha() for row in rows for text in row.cells.values() for letter in text)


def _names_groups(top: _Band, names: _Band) -> bool:
    """Whether the first line holds names that each stand over several of the second line's."""
    columns = _columns([names])
    is_spanning = any(sum(_overlap(span, line) > 0 for span in columns) > 1 for line in top)
    has_repeats = len({line.text for line in names}) < len(names)
    are_names = not any(is_figure(line.text) for line in names) or has_repeats
    return len(names) > len(top) and are_names and (is_spanning or has_repeats or len(names) > len(top) + 1)


def _group_row(top: _Band, columns: list[_Span], across: list[Rule]) -> Row:
    """A name covers the columns that its own rule does, or those that it is centred over or starts."""
    cells, spans, first = {}, {}, 0
    for line, following in zip(top, [*top[1:], None], strict=True):
        stop = sum(right < following.left for _, right in columns) if following else len(columns)
        options = [(a, b) for a in range(first, len(columns)) for b in range(a, max(stop, a + 1))]
        if not options:
            break
        under = [
            rule
            for rule in across
            if 0 < line.baseline - rule.position < line.size and _overlap(rule[2:], line) > 0
        ]
        flush = [a for a, _ in options if abs(columns[a][0] - line.left) < 1]
        if under and sum(_overlap(under[0][2:], other) > 0 for other in top) == 1:
            start, end = min(
                options,
                key=lambda own: (
                    abs(columns[own[0]][0] - under[0].start) + abs(columns[own[1]][1] - under[0].end)
                ),
            )
        elif flush and (flush[0] > 0 or following is None):
            start, end = flush[0], max(stop - 1, flush[0])
        elif flush:
            start = end = 0
        else:
            middle = (line.left + line.right) / 2
            start, end = min(
                (own for own in options if own[0] > 0 or own[1] == 0),
                key=lambda own: (
                    abs((columns[own[0]][0] + columns[own[1]][1]) / 2 - middle)
                    - 0.3 * line.size * (own[1] - own[0])
                ),
            )
        cells[start], first = line.text, end + 1
        if end > start:
            spans[start] = end - start + 1
    return Row(0, cells, spans)


def _wrapped_rows(bands: list[_Band], columns: list[_Span], across: list[Rule]) -> list[list[_Band]]:
    """The bands in groups, one for each row of the table."""
    width = columns[-1][1] - columns[0][0]
    heights = [rule.position for rule in across if rule.end - rule.start > 0.9 * width]
    pairs = list(pairwise(bands))
    is_ruled = [
        any(below[0].baseline < height < above[0].baseline for height in heights) for above, below in pairs
    ]
    gaps = [above[0].baseline - below[0].baseline for above, below in pairs]
    groups = [[bands[0]]]
    for (above, band), has_rule, gap in zip(pairs, is_ruled, gaps, strict=True):
        size = band[0].size
        is_worded = not any(is_figure(line.text) for line in band)
        runs_on = all(line.text[0].islower() or line.text[0] == "(" for line in band)
        is_unlabelled = band[0].left > columns[0][1]
        is_tight = gap < 0.8 * size or (
            gap < 1.35 * size and gap < 0.85 * max(median(gaps), min(gaps[1:] or gaps))
        )
        is_wrapped = (sum(is_ruled) > 2 and 3 * sum(is_ruled) > len(pairs)) or (
            is_tight and (is_worded or gap < 0.8 * size)
        )
        is_wrapped = is_wrapped or (
            runs_on
            and gap < 1.5 * size
            and (is_unlabelled or (len(band) < len(above) and not groups[-1][0][0].text[0].islower()))
        )
        if is_wrapped and not has_rule:
            groups[-1].append(band)
        else:
            groups.append([band])
    return groups


def _joined_columns(bands: list[_Band]) -> list[_Span]:
    """A name set to the left and its figures set to the right need not overlap, and are one column."""
    joined: list[tuple[_Span, bool, bool]] = []
    for span in _columns(bands):
        is_named = any(_overlap(span, line) > 0 for line in bands[0])
        is_filled = any(_overlap(span, line) > 0 for band in bands[1:] for line in band)
        if joined and joined[-1][1:] == (True, False) and not is_named:
            joined[-1] = (joined[-1][0][0], span[1]), True, True
        else:
            joined.append((span, is_named, is_filled))
    return [span for span, _, _ in joined]


def _mirrored(row: Row, width: int) -> Row:
    places = {column: width - column - row.spans.get(column, 1) for column in row.cells}
    cells = {places[column]: row.cells[column] for column in reversed(list(row.cells))}
    return Row(row.number, cells, {places[column]: span for column, span in row.spans.items()}, row.is_marked)


def _columns(bands: list[_Band]) -> list[_Span]:
    columns: list[_Span] = []
    for left, right in sorted((line.left, line.right) for band in bands for line in band):
        if columns and left < columns[-1][1]:
            columns[-1] = columns[-1][0], max(right, columns[-1][1])
        else:
            columns.append((left, right))
    return columns


def _extent(lines: list[Line]) -> _Span:
    return min(line.left for line in lines), max(line.right for line in lines)


def _overlap(span: Sequence[float], line: Line) -> float:
    return min(span[1], line.right) - max(span[0], line.left)
