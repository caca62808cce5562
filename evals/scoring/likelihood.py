"""How likely a local model finds each token of a text."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from ...core import CallContext, Model, SurefootError
from ...models.local import LocalModel

# A row of logits is as wide as the vocabulary, so a long text is read in pieces.
_PIECE_TOKENS = 256


def local(model: Model) -> LocalModel:
    if not isinstance(model, LocalModel):
        raise SurefootError(f"This needs token probabilities, which {model.name} on a server does not give.")
    return model


def encode(model: LocalModel, text: str) -> list[int]:
    """Plain text, with no chat template and no control token."""
    return model.renderer.encode(model.renderer.defuse(text))


def distributions(
    model: LocalModel, tokens: Sequence[int], context: CallContext, start: int = 1
) -> Iterator[tuple[Tensor, Tensor]]:
    """Log-probabilities [n, vocab] and the tokens [n] that came, piece by piece, for `tokens[start:]`.

    Past the model's window, each token is predicted from at least half a window of what precedes it.
    """
    window, position = model.context_window, max(start, 1)
    while position < len(tokens):
        first = 0 if position <= window else position - max(window // 2, 1)
        end, cache = min(len(tokens), first + window + 1), model.backend.new_cache()
        # A recurrent state is only sure to continue by one token, so it reads its window at once.
        size = _PIECE_TOKENS if model.backend.rewinds else window
        for low in range(first, end - 1, size):
            context.raise_if_cancelled()
            high = min(low + size, end - 1)
            wanted = high + 1 - max(position, low + 1)
            logits = model.backend.forward(tokens[low:high], cache, max(wanted, 1))
            if wanted > 0:
                yield logits.log_softmax(-1), torch.tensor(tokens[high + 1 - wanted : high + 1])
        position = end


def log_probabilities(
    model: LocalModel, tokens: Sequence[int], context: CallContext, start: int = 1
) -> Tensor:
    """[len(tokens) - start], in nats. The first token has nothing before it, and so is never scored."""
    pieces = [
        rows.gather(1, came[:, None])[:, 0] for rows, came in distributions(model, tokens, context, start)
    ]
    return torch.cat(pieces) if pieces else torch.zeros(0)
