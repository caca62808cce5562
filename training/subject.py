"""A network with its data: all that the trainer is told of a task."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from torch import Tensor, nn

from .data.sequences import Examples, Item
from .objectives import Forward, Objective
from .results import Findings


@dataclass(frozen=True)
class Subject:
    network: nn.Module
    """From tokens [rows, time] and the places that are scored, to logits [scored, vocab]."""
    examples: Examples
    held_out: Sequence[Item]
    files: dict[str, bytes]
    """All of a checkpoint but its weights and its manifest."""
    weights: Callable[[], dict[str, Tensor]]
    """The checkpoint's weights, as the network now stands."""
    objective: Objective
    _: KW_ONLY
    rows_at_once: int = 1
    pad_to: int = 1
    layers: Sequence[nn.Module] = ()
    """Those whose activations and gradients are recorded."""
    conclude: Callable[[Forward], Findings] = lambda forward: Findings()
    """Measures more than the loss, once the kept weights are in place."""
    learner: Any = None
    """What takes the steps in place of a `Learner`, where backpropagation would be too slow."""
