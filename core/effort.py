"""How much time the planner may spend on being right."""

from typing import Literal, NamedTuple

Effort = Literal["low", "medium", "high"]
DEFAULT_EFFORT: Effort = "medium"


class Rounds(NamedTuple):
    sizes: tuple[int, ...]
    """How many programs each round samples."""
    lead: int
    """By how many votes a result must be ahead of the next, for sampling to stop."""


ROUNDS: dict[Effort, Rounds] = {
    "low": Rounds((1, 2), lead=1),
    "medium": Rounds((3, 4, 4, 4), lead=2),
    "high": Rounds((4, 4, 4, 6, 6), lead=4),
}
