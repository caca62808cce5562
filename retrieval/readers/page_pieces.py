"""What stands on a printed page. Lengths are in points, and heights rise up the page."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

_GUTTER_EMS = 0.9


@dataclass(slots=True, eq=False)
class Piece:
    """A word, or the part of one that shares a size and a baseline."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    follows_space: bool
    is_bold: bool = False
    is_level: bool = True
    """Not turned against the rest of the page."""
    is_tall: bool = False
    """A bracket or integral that is drawn larger than its type."""

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


def is_gutter(before: Piece, piece: Piece) -> bool:
    """Whether the gap between two pieces is wide enough to lie between columns."""
    return piece.is_level and piece.left - before.right > _GUTTER_EMS * max(piece.size, before.size)


class Rule(NamedTuple):
    """A thin line. A horizontal one lies at the height `position`, and a vertical one that far from the left."""

    is_horizontal: bool
    position: float
    start: float
    end: float


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, points: Iterable[tuple[float, float]]) -> "Box":
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def area(self) -> float:
        return max(0, self.right - self.left) * max(0, self.top - self.bottom)

    def holds(self, piece: Piece) -> bool:
        return (
            self.left <= piece.middle <= self.right
            and self.bottom <= piece.baseline + 0.3 * piece.size <= self.top
        )

    def turned(self, quarters: int) -> "Box":
        """As seen by one who reads text that is turned so many quarters anticlockwise."""
        box = self
        for _ in range(quarters % 4):
            box = Box(box.bottom, -box.right, box.top, -box.left)
        return box
