"""The size of activations and gradients, layer by layer."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from ..core.plots import Line, Plot
from .reports.signals import MEASURES
from .results import Findings

Readings = dict[str, list[float]]
"""For each of `MEASURES` that the network has, its value in each layer."""


class LayerProbe:
    """Put it around a forward and a backward pass. It changes neither."""

    def __init__(self, layers: Sequence[nn.Module]) -> None:
        self._layers, self._hooks = layers, ExitStack()
        self._seen: defaultdict[str, dict[int, float]] = defaultdict(dict)

    @property
    def readings(self) -> Readings:
        return {name: [seen[layer] for layer in sorted(seen)] for name, seen in self._seen.items()}

    def __enter__(self) -> None:
        for number, layer in enumerate(self._layers):
            self._hooks.enter_context(layer.register_forward_hook(partial(self._on_layer, number)))
            if activation := getattr(getattr(layer, "mlp", None), "activation", None):
                self._hooks.enter_context(activation.register_forward_hook(partial(self._on_units, number)))

    def __exit__(self, *_: object) -> None:
        self._hooks.close()
        for number, layer in enumerate(self._layers):
            norms = [p.grad.norm() for p in layer.parameters() if p.grad is not None]
            self._note("gradient", number, torch.stack(norms).norm() if norms else torch.zeros(()))

    def _on_layer(self, number: int, _: nn.Module, __: Any, output: Any) -> None:
        if torch.is_grad_enabled():
            self._note("output", number, _size(output if isinstance(output, Tensor) else output[0]))

    def _on_units(self, number: int, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        if not output.requires_grad:
            return
        units, arriving = output.detach().float().flatten(0, -2), []
        self._note("spread", number, _size(units - units.mean(0)))
        output.register_hook(lambda gradient: arriving.append(gradient.float().norm()))
        inputs[0].register_hook(
            lambda gradient: self._note("slope", number, gradient.float().norm() / arriving[0])
        )

    def _note(self, name: str, number: int, value: Tensor) -> None:
        self._seen[name][number] = float(value) if math.isfinite(value) else 0


def _size(x: Tensor) -> Tensor:
    return x.detach().float().square().mean().sqrt()


def layer_findings(by_step: Mapping[int, Readings]) -> Findings:
    """From the first and the last readings."""
    if not by_step:
        return Findings()
    ends = {f"step {step}": by_step[step] for step in (min(by_step), max(by_step))}
    first, last = by_step[min(by_step)], by_step[max(by_step)]
    names = [name for name in MEASURES if name in first and name in last]
    plots = []
    for name in names:
        lines = [
            Line(when, [*range(1, len(r[name]) + 1)], r[name], is_faint=r is not last)
            for when, r in ends.items()
        ]
        plots.append(Plot(MEASURES[name].title, "layer", MEASURES[name].unit, lines, is_log_y=True))
    return Findings(signals={name: (fmean(first[name]), fmean(last[name])) for name in names}, plots=plots)
