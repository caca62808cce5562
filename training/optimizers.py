"""The optimizers. None has a rate or a weight decay of its own, since the learner applies both."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import SGD, AdamW, Optimizer, RMSprop

from .recipe import Recipe

# Five rounds of this odd polynomial bring all but the least singular values near 1 (Keller Jordan, 2024).
_NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)] * 5
# The usual size of AdamW's update, so that one learning rate serves both (Liu et al., arXiv 2502.16982).
_UPDATE_RMS = 0.2


def new_optimizers(
    recipe: Recipe, parameters: Mapping[str, nn.Parameter], dtype: torch.dtype
) -> list[Optimizer]:
    """Between them, they hold each parameter once."""
    match recipe.optimizer:
        case "sgd":
            return [SGD(parameters.values(), momentum=recipe.momentum)]
        case "rmsprop":
            return [RMSprop(parameters.values())]
    is_muon = recipe.optimizer == "muon"
    matrices = {
        name: p for name, p in parameters.items() if is_muon and p.ndim == 2 and "embedding" not in name
    }
    rest = [p for name, p in parameters.items() if name not in matrices]
    return [
        *([AdamW(rest, betas=(recipe.momentum, 0.99), weight_decay=0, fused=True)] if rest else []),
        *([Muon(list(matrices.values()), recipe.momentum, dtype)] if matrices else []),
    ]


class Muon(Optimizer):
    """Nesterov momentum with each matrix's update made orthogonal.

    torch's own takes one matrix at a time and always in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, matrices: Sequence[nn.Parameter], momentum: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0})
        self._momentum, self._dtype = momentum, dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        [group], by_shape = self.param_groups, defaultdict(list)
        for matrix in group["params"]:
            by_shape[matrix.shape].append(matrix)
        for shape, matrices in by_shape.items():
            updates = _orthogonal(torch.stack([self._direction(matrix) for matrix in matrices]))
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.sub_(update, alpha=group["lr"] * _UPDATE_RMS * math.sqrt(max(shape)))

    def _direction(self, matrix: Any) -> Tensor:
        if not (state := self.state[matrix]):
            state["momentum"] = torch.zeros_like(matrix)
        state["momentum"].lerp_(matrix.grad, 1 - self._momentum)
        return matrix.grad.lerp(state["momentum"], self._momentum).to(self._dtype)


def _orthogonal(x: Tensor) -> Tensor:
    """For [count, rows, columns]."""
    if x.shape[1] > x.shape[2]:
        return _orthogonal(x.mT.contiguous()).mT
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for a, b, c in _NEWTON_SCHULZ:
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
