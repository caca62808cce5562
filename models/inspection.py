"""What a network makes of a text: its tokens, the likeliest next ones, and where each token attends."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ..core import CallContext, Sampling, SurefootError, UserMessage
from .engine import Engine
from .local import LocalModel

MAX_TOKENS = 256


@dataclass(frozen=True)
class Inspection:
    tokens: list[int]
    chances: list[float | None]
    """Of each token, given those before it."""
    next: dict[int, float]
    attention: Tensor
    """[layer, head, token, attended token]. A recurrent model has no layer here."""
    attended: list[int]
    """The same tokens, or an encoder-decoder's source."""


class _Attention(TorchFunctionMode):
    """Keeps the weights of each attention inside it. With the identity as its values, attention gives its weights."""

    def __init__(self) -> None:
        super().__init__()
        self.maps: list[Tensor] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is functional.scaled_dot_product_attention:
            queries, keys, _ = args
            identity = torch.eye(keys.shape[2]).to(keys).expand(*keys.shape[:2], -1, -1)
            self.maps.append(func(queries, keys, identity, **kwargs)[0].float().cpu())
        return func(*args, **kwargs or {})


@torch.inference_mode()
def inspect_text(model: LocalModel, text: str, top: int, context: CallContext) -> Inspection:
    if (decoder := getattr(model.backend, "decoder", None)) is None:
        raise SurefootError(
            "Only a model on the built-in decoder can be inspected. Leave out the hf: in its name."
        )
    renderer, limit = model.renderer, min(MAX_TOKENS, model.context_window)
    tokens = source = renderer.encode(
        renderer.render([UserMessage(text)]) if model.is_encoder_decoder else renderer.defuse(text)
    )
    if not 0 < len(tokens) <= limit:
        raise SurefootError(
            f"The text has {len(tokens):,} tokens, and this model can be inspected on 1 to {limit}."
        )
    first = len(source) - 1 if model.is_encoder_decoder else 0
    if model.is_encoder_decoder:
        tokens = list(source)
        for token in Engine(model.backend).generate(source, limit - len(source), Sampling(), None, context):
            if token in model.end_tokens:
                break
            tokens.append(token)
    with _Attention() as seen:
        logits = decoder(torch.tensor([tokens], device=next(decoder.parameters(), torch.empty(0)).device))
    odds = logits[0, first:].float().softmax(-1).cpu()
    likeliest, shown = odds[-1].topk(min(top, odds.shape[1])), tokens[first:]
    # After the encoder's come each layer's own attention and its cross-attention.
    maps = seen.maps[decoder.config.layers + 1 :: 2] if model.is_encoder_decoder else seen.maps
    return Inspection(
        shown,
        [None, *(float(row[token]) for row, token in zip(odds, shown[1:], strict=False))],
        dict(zip(likeliest.indices.tolist(), likeliest.values.tolist(), strict=True)),
        torch.stack(maps) if maps else torch.empty(0, 0, 0, 0),
        source,
    )
