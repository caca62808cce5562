"""What a printed page says by position alone: fractions, roots, limits, powers and indices."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from .page_pieces import Piece, Rule
from .raised_text import lowered, raised, with_notation

_OPERATORS = ("∑", "∏", "⋃", "⋂", "∫", "lim", "max", "min")
_ONE_TERM = re.compile(r"[\d.,]+|[^\W\d_]+|[∂d]\w|[\w.]\^\w+|\w[₀-₉]+|√?\([^()]*\)|√\w+|\w!")
_LONG_WORD = re.compile(r"[A-Za-z]{4}")
_MAX_BAR = 400
_MAX_DEPTH = 3


def with_stacks(pieces: list[Piece], rules: Sequence[Rule]) -> list[Piece]:
    """Each fraction, root and sum with limits becomes one piece on its line's baseline."""
    bars = [rule for rule in rules if rule.is_horizontal and rule.end - rule.start < _MAX_BAR]
    corners = {
        (round(rule.position), round(end)) for rule in rules if not rule.is_horizontal for end in rule[2:]
    }
    bars = [bar for bar in bars if not _meets_a_corner(bar, corners)] if corners else bars
    operators = [piece for piece in pieces if piece.text in _OPERATORS]
    if not (bars or operators):
        return pieces
    page = _Page(pieces)
    for operator in operators:
        page.join_limits(operator)
    for bar in sorted(bars, key=lambda rule: rule.end - rule.start):  # Inner ones first.
        near = page.around(bar.position, bar.start, bar.end)
        inside = [
            piece
            for piece in near
            if bar.start - 0.25 * piece.size < piece.left and piece.right < bar.end + 0.25 * piece.size
        ]
        if inside and not page.join_root(bar, near, inside):
            page.join_fraction(bar, near, inside)
    return [piece for piece in pieces if piece not in page.absorbed]


def _meets_a_corner(bar: Rule, corners: set[tuple[int, int]]) -> bool:
    """As a cell's border does."""
    x, y = round(bar.start), round(bar.position)
    return any((x + dx, y + dy) in corners for dx in (0, -1, 1) for dy in (0, -1, 1))


class _Page:
    def __init__(self, pieces: list[Piece]) -> None:
        self._ordered = sorted(
            (piece for piece in pieces if piece.is_level), key=lambda piece: piece.baseline
        )
        self._heights = [piece.baseline for piece in self._ordered]
        self.absorbed: set[Piece] = set()

    def around(self, height: float, left: float, right: float) -> list[Piece]:
        band = self._ordered[
            bisect_left(self._heights, height - 45) : bisect_left(self._heights, height + 45)
        ]
        return [
            piece
            for piece in band
            if left - 1.5 * piece.size < piece.right
            and piece.left < right + 1.5 * piece.size
            and piece not in self.absorbed
        ]

    def join_limits(self, operator: Piece) -> None:
        size = operator.size
        small = [
            own
            for own in self.around(operator.baseline, operator.left, operator.right)
            if own.size < 0.85 * size
        ]
        limits = []
        for side, mark in ((-1, lowered), (1, raised)):
            limit = [
                own for own in small if 0.5 * size < side * (own.baseline - operator.baseline) < 1.7 * size
            ]
            left, right = _extent(limit or [operator])
            is_beside = operator.is_tall and operator.left < left < operator.right + 0.2 * size
            if limit and (is_beside or abs((left + right) / 2 - operator.middle) < 0.25 * size):
                operator.text += mark(run_text(sorted(limit, key=lambda piece: piece.left)).replace(" ", ""))
                limits += limit
        if limits:
            operator.left, operator.right = _extent([operator, *limits])
            operator.text += " "
            self.absorbed.update(limits)

    def join_root(self, bar: Rule, near: list[Piece], inside: list[Piece]) -> bool:
        signs = [
            own for own in near if own.text.endswith("√") and abs(own.right - bar.start) < 0.3 * own.size
        ]
        sign = min(signs, key=lambda own: abs(own.baseline - bar.position), default=None)
        if sign is None or not -0.3 * sign.size < bar.position - sign.baseline < 2.2 * sign.size:
            return False
        if under := _term([piece for piece in inside if piece is not sign], bar, -1):
            main = _largest(under)
            degree = [
                own
                for own in near
                if own.size < 0.8 * main.size
                and sign.left < own.right < sign.right
                and main.baseline < own.baseline < bar.position
            ]
            text = sign.text + _bracketed(under)
            if degree:
                text = f"({run_text(under)})^(1/{run_text(degree)})"
            self._replace([sign, *under, *degree], text, main.baseline, main.size)
        return bool(under)

    def join_fraction(self, bar: Rule, near: list[Piece], inside: list[Piece]) -> None:
        above, below = _term(inside, bar, 1), _term(inside, bar, -1)
        if not (above and below):
            return
        top, size, middle = _largest(above), _largest(above + below).size, (bar.start + bar.end) / 2
        extents = _extent(above), _extent(below)
        is_centred = all(abs(sum(extent) / 2 - middle) < 0.3 * size for extent in extents)
        if not is_centred or max(right - left for left, right in extents) < bar.end - bar.start - 0.8 * size:
            return
        others = [piece for piece in near if piece not in above and piece not in below]
        beside = [piece for piece in others if 0.1 < (bar.position - piece.baseline) / piece.size < 0.45]
        if not beside:  # It may be an underline, or the line above a column's total.
            is_wordy = any(_LONG_WORD.search(piece.text) for piece in above + below)
            is_crowded = any(-0.2 * size < piece.baseline - top.baseline < 1.5 * size for piece in others)
            if is_wordy or is_crowded or top.baseline - bar.position < 0.15 * size:
                return
        text = f"{_bracketed(above)}/{_bracketed(below)}"
        before = [piece.text for piece in beside if -1 < bar.start - piece.right < 0.3 * size]
        if any(
            -1 < piece.left - bar.end < 0.3 * size
            and re.match(r"[\w(]", piece.text)
            and not piece.follows_space
            for piece in beside
        ):
            text = f"({text})"
        elif any(own[-1:].isalnum() for own in before):
            text = f" {text}"  # Two and a half is not 21/2.
        line = _largest(beside) if beside else None
        whole = self._replace(
            above + below,
            text,
            line.baseline if line else bar.position - 0.25 * size,
            line.size if line else size,
        )
        whole.left, whole.right = bar.start, bar.end

    def _replace(self, parts: list[Piece], text: str, baseline: float, size: float) -> Piece:
        whole = parts[0]
        whole.left, whole.right = _extent(parts)
        whole.text, whole.baseline, whole.size = text, baseline, size
        self.absorbed.update(parts[1:])
        return whole


def _term(pieces: list[Piece], bar: Rule, side: int) -> list[Piece]:
    """The line of pieces next to a bar, above it or below."""
    reach = 1.1 if side > 0 else 1.7
    own = [
        piece
        for piece in pieces
        if 0 < side * (piece.baseline - bar.position) < reach * piece.size + 4 * (side > 0)
    ]
    if not own:
        return []
    nearest = min(own, key=lambda piece: abs(piece.baseline - bar.position))
    line = [
        piece
        for piece in own
        if abs(piece.baseline - nearest.baseline) < 0.62 * max(piece.size, nearest.size)
    ]
    main = _largest(line)
    scripts = [
        piece
        for piece in pieces
        if piece not in line
        and piece.size < 0.85 * main.size
        and 0 < piece.baseline - main.baseline < 0.6 * main.size
    ]
    return sorted(line + scripts * (side > 0), key=lambda piece: piece.left)


def _largest(pieces: Sequence[Piece]) -> Piece:
    return max(pieces, key=lambda piece: (piece.size, len(piece.text)))


def _extent(pieces: Sequence[Piece]) -> tuple[float, float]:
    return min(piece.left for piece in pieces), max(piece.right for piece in pieces)


def _bracketed(pieces: list[Piece]) -> str:
    text = with_notation(run_text(pieces)).strip()
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def run_text(pieces: Sequence[Piece], depth: int = 0) -> str:
    """Neighbouring pieces as text, with those marked that stand higher or lower than the rest."""
    parts: list[str] = []
    base = (
        pieces[0]
        if len(pieces) < 2 or not _shift(pieces[0], pieces[1]) or pieces[0].size >= pieces[1].size
        else pieces[1]
    )
    edge, index = None, 0
    while index < len(pieces):
        piece, end = pieces[index], index + 1
        gap = 0 if edge is None else (piece.left - edge) / base.size
        if piece.baseline != base.baseline and depth < _MAX_DEPTH and _shift(piece, base):
            while end < len(pieces) and _shift(pieces[end], base):
                end += 1
            parts += [" " * (gap > 0.25), _scripts(pieces[index:end], base, depth)]
            edge = max(own.right for own in pieces[index:end])
        else:
            parts += [" " * (edge is not None and (gap > 0.18 or piece.follows_space)), piece.text]
            base, edge = piece, piece.right
        index = end
    return "".join(parts)


def _scripts(pieces: Sequence[Piece], base: Piece, depth: int) -> str:
    """A smaller piece belongs to the script before it, as the 2 does in e^(x^2)."""
    sides: dict[int, list[Piece]] = {-1: [], 1: []}
    side, size = 1, 0.0
    for piece in pieces:
        if piece.size > 0.85 * size:
            side, size = _shift(piece, base), piece.size
        sides[side].append(piece)
    return "".join(
        mark(re.sub(r" ?([-−+=]) ?", r"\1", run_text(sides[side], depth + 1)))
        for side, mark in ((-1, lowered), (1, raised))
        if sides[side]
    )


def _shift(piece: Piece, base: Piece) -> int:
    """1 for a superscript, -1 for a subscript."""
    rise = (piece.baseline - base.baseline) / base.size
    if piece.size < 0.9 * base.size:
        return 1 if rise > 0.15 else -1 if rise < -0.07 else 0
    is_short = len(piece.text) <= 3 and piece.text.strip("-−+").isalnum() and piece.size < 1.05 * base.size
    return 1 if is_short and 0.27 < rise < 0.6 and not piece.follows_space else 0
