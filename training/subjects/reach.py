"""How far back the gradient of one prediction reaches."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from ...core.plots import Line, Plot
from ...models.decoder import Decoder
from ..data.sequences import Example, padded

_LEAST = 1e-30  # for a logarithmic axis


def gradient_reach(decoder: Decoder, rows: Sequence[Example]) -> list[float]:
    """The size of the last token's gradient at each earlier embedding, the nearest first, against that at its own."""
    inputs, targets = (torch.from_numpy(x).to(decoder.embedding.weight.device) for x in padded(rows, 1))
    embedded: list[Any] = []
    hook = decoder.embedding.register_forward_hook(lambda _, __, output: embedded.append(output))
    # cuDNN's recurrent layers have no backward pass outside training.
    with hook, torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
        loss = functional.cross_entropy(decoder.eval()(inputs, kept=[-1])[:, 0], targets[:, -1])
        [gradient] = torch.autograd.grad(loss, embedded)
    sizes = gradient.cpu().double().norm(dim=-1).mean(0).flip(0)
    return (sizes / sizes[0].clamp(min=_LEAST)).clamp(min=_LEAST).tolist()


def reach_plot(when: str, reach: Sequence[float]) -> Plot:
    line = Line("", [*range(len(reach))], reach)
    return Plot(f"Gradient against distance, {when}", "tokens back", "relative size", [line], is_log_y=True)
