"""Sampling plain text, for as long as is asked, whatever the model's window."""

import codecs
from collections.abc import Iterator
from dataclasses import replace

from ..core import CallContext, Sampling
from .engine import Engine
from .local import LocalModel


def continue_text(
    model: LocalModel, prompt: str, limit: int, sampling: Sampling, context: CallContext
) -> Iterator[str]:
    """Up to `limit` tokens or an end token. When the window is full, its oldest quarter is forgotten."""
    engine, window = Engine(model.backend), model.context_window
    tokens = model.renderer.encode(prompt or "\n")
    decoder = codecs.getincrementaldecoder("utf-8")("replace")  # a character may span tokens
    while limit > 0:
        if len(tokens) >= window:
            tokens = tokens[-max(1, window * 3 // 4) :]
        room = min(limit, max(1, window - len(tokens)))
        for token in engine.generate(tuple(tokens), room, sampling, None, context):
            if token in model.end_tokens:
                return
            tokens.append(token)
            yield decoder.decode(model.spell(token))
        # The engine starts its random numbers anew at each call.
        limit, sampling = limit - room, replace(sampling, seed=hash((sampling.seed, limit)))
