"""What a step minimises."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .data.sequences import Example

Forward = Callable[[Sequence[Example]], tuple[Tensor, Tensor]]
"""Runs the network on some sequences, and gives its outputs and the targets at their scored places."""
Objective = Callable[[Forward, Sequence[Any]], tuple[Tensor, Tensor]]
"""For some items of a batch, two sums: the loss to report, and what to differentiate."""


@dataclass(frozen=True)
class NextToken:
    smoothing: float

    def __call__(self, forward: Forward, rows: Sequence[Example]) -> tuple[Tensor, Tensor]:
        logits, targets = forward(rows)
        chances, smoothing = logits.log_softmax(-1), self.smoothing
        loss = functional.nll_loss(chances, targets, reduction="sum")
        return loss, (1 - smoothing) * loss - smoothing * chances.mean(-1).sum() if smoothing else loss


def log_likelihoods(forward: Forward, rows: Sequence[Example], temperature: float = 1) -> Tensor:
    """Of each row's scored tokens."""
    logits, targets = forward(rows)
    surprises = functional.cross_entropy(logits / temperature, targets, reduction="none")
    return -torch.stack([each.sum() for each in surprises.split([row.scored for row in rows])])
