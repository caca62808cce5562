"""A network with its data: all that the trainer is told of a task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from .sequences import Example, Examples


@dataclass(frozen=True)
class Subject:
    network: nn.Module
    """From tokens [rows, time] and the places that are scored, to logits [scored, vocab]."""
    examples: Examples
    held_out: Sequence[Example]
    files: dict[str, bytes]
    """All of a checkpoint but its weights and its manifest."""
    weights: Callable[[], dict[str, Tensor]]
    """The checkpoint's weights, as the network now stands."""
    rows_at_once: int
    pad_to: int = 1
