"""Many replies of a small network at once. The engine writes one at a time, which would take most of a run."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ...models.cache import KVCache
from ...models.decoder import Decoder

_WORTH_DROPPING = 0.8  # the share of rows still going, below which the rest leave the cache


@dataclass
class Rollout:
    given: deque[int]
    """Tokens that it has still to read."""
    go_on: Callable[[list[int]], Sequence[int]] = lambda reply: ()
    """What it reads after each reply, such as a tool's result. With nothing, it has ended."""
    tokens: list[int] = field(default_factory=list)
    written: list[bool] = field(default_factory=list)
    replies: list[list[int]] = field(default_factory=lambda: [[]])
    """Without their end tokens. The last is unfinished, or empty."""
    has_ended: bool = False

    def take(self, sampled: int, end: int) -> int:
        """Its next token, which is the sampled one unless it has something to read."""
        if self.has_ended:
            return end
        self.written.append(not self.given)
        self.tokens.append(self.given.popleft() if self.given else sampled)
        if self.written[-1] and sampled == end:
            self.given += self.go_on(self.replies[-1])
            self.replies.append([])
            self.has_ended = not self.given
        elif self.written[-1]:
            self.replies[-1].append(sampled)
        return self.tokens[-1]


@torch.no_grad()
def roll_out(
    decoder: Decoder,
    rollouts: Sequence[Rollout],
    end: int,
    length: int,
    temperature: float,
    cache: KVCache | None = None,
) -> None:
    """All advance in step, to `length` tokens at most, so that they need no padding. Some read while others write."""
    cache, device, was_training = cache or KVCache(), decoder.embedding.weight.device, decoder.training
    decoder.eval()
    shortest = min(len(each.given) for each in rollouts)
    tokens = [[each.take(end, end) for _ in range(shortest)] for each in rollouts]
    while cache.length + len(tokens[0]) < length and not all(each.has_ended for each in rollouts):
        going = [row for row, each in enumerate(rollouts) if not each.has_ended]
        if len(going) < _WORTH_DROPPING * len(rollouts) and not cache.states:
            cache.keep_rows(going)
            rollouts, tokens = [rollouts[row] for row in going], [tokens[row] for row in going]
        logits = decoder(torch.tensor(tokens, device=device), cache, [-1])[:, 0]
        sampled = _sampled(logits / temperature) if temperature else logits.argmax(-1)
        tokens = [[each.take(token, end)] for each, token in zip(rollouts, sampled.tolist(), strict=True)]
    decoder.train(was_training)


def _sampled(logits: Tensor) -> Tensor:
    """torch's multinomial draws a number for every token of the vocabulary."""
    totals = logits.softmax(-1).cumsum(-1)
    return (totals < torch.rand_like(totals[:, :1]) * totals[:, -1:]).sum(-1)
