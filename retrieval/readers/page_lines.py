"""A page's pieces joined into lines and tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from .extract import one_line
from .page_formulas import run_text, with_stacks
from .page_grids import ruled_tables
from .page_layout import Line
from .page_pieces import Piece, Rule, is_gutter
from .page_tables import with_aligned_tables
from .right_to_left import RIGHT_TO_LEFT, as_typed, reads_from_right

_MAX_STRAY_PIECES = 12
_AS_TALL = dict(zip("([{)]}", "⎛⎡⎧⎞⎤⎫", strict=True))


def page_lines(
    pieces: list[Piece],
    rules: Sequence[Rule],
    heights: tuple[float, float],
    answers: Mapping[Piece, str] | None = None,
) -> list[Line]:
    """In the order of drawing. `heights` are the page's edges, and `answers` are what was typed into a form."""
    rows = _rows(with_stacks(pieces, rules))
    for answer, name in (answers or {}).items():
        _place_answer(rows, answer, name)
    tables = ruled_tables(rows, rules, _cell_text)
    lines: list[Line] = []
    for number, row in enumerate(rows):
        for table in (
            {id(tables[piece]): tables[piece] for piece in row if piece in tables}.values() if tables else ()
        ):
            if table not in lines:
                lines.append(table)
        lines += _lines([piece for piece in row if piece not in tables] if tables else row, number, heights)
    return with_aligned_tables(lines, rules)


def _rows(pieces: list[Piece]) -> list[list[Piece]]:
    rows: list[list[Piece]] = []
    main = None
    for piece in pieces:
        if main and _follows_on(rows[-1][-1], main, piece):
            rows[-1].append(piece)
            main = piece if piece.size >= 0.9 * main.size else main
        else:
            rows.append([piece])
            main = piece
    return _with_strays_joined(rows)


def _follows_on(last: Piece, main: Piece, piece: Piece) -> bool:
    if not (piece.is_level and main.is_level):
        return piece.is_level == main.is_level and (
            piece.follows_space or abs(piece.baseline - main.baseline) < piece.size
        )
    size = max(piece.size, main.size)
    is_script = piece.size < 0.9 * main.size and piece.left < last.right + 0.3 * size
    is_level = abs(piece.baseline - main.baseline) < (1.3 if is_script and last.is_tall else 0.62) * size
    is_level = is_level or (
        is_script and last is not main and abs(piece.baseline - last.baseline) < 0.62 * last.size
    )
    return is_level and piece.left > (main if is_script else last).left - 0.5 * size


def _with_strays_joined(rows: list[list[Piece]]) -> list[list[Piece]]:
    """Some programs draw a line's formulas, scripts or words of another direction apart from the rest."""
    by_height: dict[int, list[list[Piece]]] = defaultdict(list)
    for row in rows:
        by_height[round(row[0].baseline / 10)].append(row)
    for row in sorted(rows, key=len):
        if len(row) > _MAX_STRAY_PIECES and not RIGHT_TO_LEFT.search(row[0].text + row[len(row) // 2].text):
            continue
        band = round(row[0].baseline / 10)
        for host in (other for near in (band, band - 1, band + 1) for other in by_height.get(near, [])[:50]):
            if row and host and host is not row and _fits_into(host, row):
                host += row
                host.sort(key=lambda piece: piece.left)
                row.clear()
    return [row for row in rows if row]


def _fits_into(host: list[Piece], row: list[Piece]) -> bool:
    first = max(row, key=lambda piece: piece.size)
    main = max(host, key=lambda piece: piece.size)
    size = max(main.size, first.size)
    reach = 0.55 if min(main.size, first.size) < 0.9 * size else 0.2
    if not (first.is_level and main.is_level) or abs(first.baseline - main.baseline) > reach * size:
        return False
    gap = min(
        max(own.left - piece.right, piece.left - own.right) for own in host for piece in (row[0], row[-1])
    )
    return -0.25 * size < gap < 0.6 * size


def _place_answer(rows: list[list[Piece]], answer: Piece, name: str) -> None:
    """Into the line that it stands on, or else after the nearest line above it. Far from any, it gets its name."""
    level = [
        row for row in rows if abs(row[0].baseline - answer.baseline) < 0.8 * max(row[0].size, answer.size)
    ]
    if level:
        is_box = answer.text in "☒☐"  # A box stands before its label.
        row = min(
            level, key=lambda row: abs(row[0].left - answer.right if is_box else answer.left - row[-1].right)
        )
        answer.baseline, answer.size = row[0].baseline, row[0].size
        row.insert(sum(piece.left < answer.left for piece in row), answer)
        return
    above = [index for index, row in enumerate(rows) if row[0].baseline > answer.baseline]
    nearest = min(
        above,
        key=lambda index: (
            rows[index][0].baseline - answer.baseline + abs(rows[index][0].left - answer.left) / 10
        ),
        default=-1,
    )
    if above:
        answer.size = rows[nearest][0].size
    if name and not (above and rows[nearest][0].baseline - answer.baseline < 4 * answer.size):
        answer.text = f"{name}: {answer.text}"
    rows.insert(nearest + 1, [answer])


def _lines(row: list[Piece], number: int, heights: tuple[float, float]) -> list[Line]:
    """A row, cut at each gap that is wide enough to lie between columns."""
    if not row:
        return []
    runs = [row[:1]]
    for before, piece in pairwise(row):
        if is_gutter(before, piece):
            runs.append([])
        runs[-1].append(piece)
    _mark_open_brackets(row)
    texts = [run_text(run) if run[0].is_level else _turned_text(run) for run in runs]
    if RIGHT_TO_LEFT.search(whole := "".join(texts)):
        from_right = reads_from_right(whole)
        texts = [as_typed(text, from_right) for text in texts]
        if from_right:
            runs, texts = runs[::-1], texts[::-1]
    lines = []
    for run, text in zip(runs, texts, strict=True):
        if text := one_line(text):
            main = max(run, key=lambda piece: len(piece.text) * piece.size**2)
            is_in_margin = not 0.18 < (main.baseline - heights[0]) / (heights[1] - heights[0] or 1) < 0.85
            is_bold = all(piece.is_bold for piece in run)
            lines.append(
                Line(
                    text, run[0].left, run[-1].right, main.baseline, main.size, number, is_in_margin, is_bold
                )
            )
    return lines


def _mark_open_brackets(row: list[Piece]) -> None:
    """A bracket that holds several lines, as a matrix's does, keeps its look to tell that."""
    brackets = [index for index, piece in enumerate(row) if piece.text in _AS_TALL]
    tall = [index for index in brackets if row[index].is_tall]
    for index in brackets:
        inner = row[index + 1 : index + 5] if row[index].text in "([{" else []
        heights = [piece.baseline for piece in inner if piece.size == inner[0].size < 0.9 * row[index].size]
        is_stacked = bool(heights) and max(heights) - min(heights) > 0.8 * inner[0].size
        if is_stacked or (index in tall and len(tall) % 2):
            row[index].text = _AS_TALL[row[index].text]


def _turned_text(run: list[Piece]) -> str:
    return "".join(" " * piece.follows_space + piece.text for piece in run)


def _cell_text(row: list[Piece]) -> str:
    return " ".join(line.text for line in _lines(row, 0, (0, 0)))
