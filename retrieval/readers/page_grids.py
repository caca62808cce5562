"""Printed tables whose cells have borders."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

from .page_layout import Line, table_line
from .page_pieces import Piece, Rule, is_gutter
from .right_to_left import reads_from_right
from .table_headers import Row

_SNAP = 3.0
_MAX_RULES = 400
_MAX_SLOTS = 10_000

_Slot = tuple[int, int]
"""A row, counted from the top, and a column."""


def joined_rules(rules: Sequence[Rule], is_horizontal: bool) -> list[Rule]:
    """Borders are often drawn cell by cell, or doubled."""
    levels: list[list[Rule]] = []
    for rule in sorted(rule for rule in rules if rule.is_horizontal == is_horizontal):
        if not levels or rule.position - levels[-1][0].position > _SNAP:
            levels.append([])
        levels[-1].append(rule)
    joined: list[Rule] = []
    for level in levels:
        position = level[0].position
        for rule in sorted(level, key=lambda rule: rule.start):
            if joined and joined[-1].position == position and rule.start <= joined[-1].end + _SNAP:
                joined[-1] = joined[-1]._replace(end=max(rule.end, joined[-1].end))
            else:
                joined.append(rule._replace(position=position))
    return joined


def ruled_tables(
    rows: list[list[Piece]], rules: Sequence[Rule], text_of: Callable[[list[Piece]], str]
) -> dict[Piece, Line]:
    """For each piece that stands in such a table, the whole table."""
    tables: dict[Piece, Line] = {}
    for number, (across, down) in enumerate(_networks(rules), 1):
        grid = _Grid(across, down)
        if len(grid.xs) < 3 or len(grid.ys) < 3 or len(grid.xs) * len(grid.ys) > _MAX_SLOTS:
            continue
        lines: dict[_Slot, list[list[Piece]]] = defaultdict(list)
        for row in rows:
            for slot, pieces in groupby(row, grid.cell_of):
                if slot:
                    lines[slot].append(list(pieces))
        pieces = [piece for cell in lines.values() for line in cell for piece in line]
        if _holds_further_columns([line for cell in lines.values() for line in cell]):
            continue
        table_rows = list(grid.rows(lines, text_of))
        if sum(len(row.cells) > 1 for row in table_rows) >= 2 and not tables.keys() & set(pieces):
            table = table_line(table_rows, grid.xs[0], grid.xs[-1], -grid.ys[0], pieces[0].size, -number)
            tables |= dict.fromkeys(pieces, table)
    return tables


def _holds_further_columns(lines: list[list[Piece]]) -> bool:
    """As where only the first column is ruled off. Such a table is read by its alignment."""
    gapped = {line[0].baseline for line in lines if any(is_gutter(*pair) for pair in pairwise(line))}
    return len(gapped) > 1 and 2 * len(gapped) >= len({line[0].baseline for line in lines})


def _networks(rules: Sequence[Rule]) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """The groups of horizontal and vertical rules that touch."""
    down = joined_rules(rules, is_horizontal=False)
    across = joined_rules(rules, is_horizontal=True) if down else []
    if len(down) > _MAX_RULES or len(across) > _MAX_RULES:
        return
    networks: list[tuple[set[Rule], list[Rule]]] = []
    for rule in down:
        crossed = {own for own in across if _reaches(own, rule.position) and _reaches(rule, own.position)}
        touched = [network for network in networks if network[0] & crossed]
        networks = [network for network in networks if not network[0] & crossed]
        networks.append(
            (crossed.union(*(own for own, _ in touched)), [rule, *(r for _, own in touched for r in own)])
        )
    yield from ((list(own), vertical) for own, vertical in networks if own)


def _reaches(rule: Rule, position: float) -> bool:
    return rule.start - _SNAP <= position <= rule.end + _SNAP


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """With the ends of the crossing rules, for a table that has no outer border."""
    edges = sorted({rule.position for rule in rules})
    start, end = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    return (
        [start] * (start < edges[0] - 2 * _SNAP) + edges + [end + 2 * _SNAP] * (end > edges[-1] + 2 * _SNAP)
    )


class _Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self.xs = _edges(down, across)
        self.ys = [-height for height in reversed(_edges(across, down))]
        """Heights negated, so that they rise with the row."""
        self._across, self._down = across, down
        self._origins: dict[_Slot, _Slot] = {}

    def cell_of(self, piece: Piece) -> _Slot | None:
        row, column = (
            bisect(self.ys, -piece.baseline - 0.3 * piece.size) - 1,
            bisect(self.xs, piece.middle) - 1,
        )
        is_inside = 0 <= row < len(self.ys) - 1 and 0 <= column < len(self.xs) - 1
        return self._cells()[row, column] if is_inside else None

    def _cells(self) -> dict[_Slot, _Slot]:
        """The first slot of the cell that covers each slot. Where a border is missing, cells are merged."""
        if not self._origins:
            tops = [[rule for rule in self._across if rule.position == -y] for y in self.ys]
            sides = [[rule for rule in self._down if rule.position == x] for x in self.xs]
            for row in range(len(self.ys) - 1):
                for column in range(len(self.xs) - 1):
                    x, y = sum(self.xs[column : column + 2]) / 2, -sum(self.ys[row : row + 2]) / 2
                    if column and not any(rule.start < y < rule.end for rule in sides[column]):
                        self._origins[row, column] = self._origins[row, column - 1]
                    elif row and not any(rule.start < x < rule.end for rule in tops[row]):
                        self._origins[row, column] = self._origins[row - 1, column]
                    else:
                        self._origins[row, column] = row, column
        return self._origins

    def rows(
        self, lines: dict[_Slot, list[list[Piece]]], text_of: Callable[[list[Piece]], str]
    ) -> Iterator[Row]:
        texts = {slot: [(line[0], text_of(line)) for line in cell] for slot, cell in lines.items()}
        width, number = len(self.xs) - 1, 0
        from_right = reads_from_right("".join(text for cell in texts.values() for _, text in cell))
        for row in range(len(self.ys) - 1 if texts else 0):
            origins = [self._cells()[row, column] for column in range(width)][:: -1 if from_right else 1]
            cells = {
                origins.index(origin): texts[origin] for origin in dict.fromkeys(origins) if origin in texts
            }
            spans = {column: span for column in cells if (span := origins.count(origins[column])) > 1}
            is_bold = all(piece.is_bold for cell in cells.values() for piece, _ in cell)
            for own in self._unruled_rows(cells):
                number += 1
                yield Row(
                    number,
                    {column: text for column, cell in own.items() if (text := joined_lines(cell))},
                    spans,
                    is_bold,
                )

    def _unruled_rows(self, cells: dict[int, list[tuple[Piece, str]]]) -> list[dict[int, list[str]]]:
        """A table may have borders between its columns and around its header, but none between its rows."""
        labels = cells[min(cells)] if cells else []
        starts = [piece.baseline for piece, text in labels if not text[:1].islower()]
        starts = (
            starts if len(starts) > 1 else [piece.baseline for piece, _ in labels] if len(labels) > 3 else []
        )
        beside = [
            text
            for column, cell in cells.items()
            for piece, text in cell
            if column > min(cells) and any(abs(piece.baseline - start) < 2 for start in starts[1:])
        ]
        is_split = len(self.ys) <= 5 and any(not text[:1].islower() and text[:1] != "(" for text in beside)
        rows: dict[int, dict[int, list[str]]] = defaultdict(dict)
        for column, cell in cells.items():
            for piece, text in cell:
                index = sum(start > piece.baseline - 2 for start in starts[1:]) if is_split else 0
                rows[index].setdefault(column, []).append(text)
        return [rows[index] for index in sorted(rows)]


def joined_lines(lines: list[str]) -> str:
    return "".join(line if line.endswith("-") and len(line) > 1 else f"{line} " for line in lines).strip()
