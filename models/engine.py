"""Generation over any back end: prefix reuse, sampling, grammar masks, and drafts checked in one pass."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from llguidance import LLMatcher
from torch import Tensor

from ..core import CallContext, Sampling
from .backends import Backend, SharingBackend
from .drafts import draft

# Prefill runs in pieces of this size, so that it can be cancelled and its activations stay small.
_PREFILL_TOKENS = 384
_SPARE_ROWS = 3
# A branch of a choice that is less likely than this is not read to its end: its options share its weight evenly.
_NEGLIGIBLE = 1e-3


class Engine:
    """One cache, and the tokens that it holds."""

    def __init__(self, backend: Backend, drafts: bool = True) -> None:
        self._backend = backend
        self._drafts = drafts and backend.rewinds
        self._sharing = backend if isinstance(backend, SharingBackend) else None
        self._cache = backend.new_cache()
        self._tokens: list[int] = []

    def count_reusable(self, tokens: Sequence[int], keep: int = 1) -> int:
        """How many leading tokens need no computing, if logits are wanted for the last `keep`."""
        shared = min(common_prefix([self._tokens, tokens]), len(tokens) - keep)
        # A recurrent state cannot go back, and is only sure to continue by one token.
        continues = shared == len(self._tokens) == len(tokens) - 1
        return shared if self._backend.rewinds or continues else 0

    def logits(self, tokens: Sequence[int], context: CallContext, keep: int = 1) -> Tensor:
        """Logits [keep, vocab] after each of the last `keep` tokens."""
        start = self.count_reusable(tokens, keep)
        while self._backend.rewinds and len(tokens) - start >= _PREFILL_TOKENS + keep:
            self._run(tokens[: start + _PREFILL_TOKENS], start, 0, context)
            start += _PREFILL_TOKENS
        return self._run(tokens, start, keep, context)

    def _run(self, tokens: Sequence[int], start: int, keep: int, context: CallContext) -> Tensor:
        context.raise_if_cancelled()
        # An interrupt inside the pass leaves some layers ahead of others, so nothing counts as held till it ends.
        self._tokens = []
        if start == 0:
            self._cache = self._backend.new_cache()
        elif self._backend.rewinds:
            self._backend.rewind(self._cache, start)
        logits = self._backend.forward(tokens[start:], self._cache, keep)
        self._tokens = list(tokens)
        return logits

    def generate(
        self,
        prompt: Sequence[int],
        limit: int,
        sampling: Sampling,
        grammar: LLMatcher | None,
        context: CallContext,
    ) -> Iterator[int]:
        """Up to `limit` tokens, if the caller does not stop first. Drafts change the speed, never what is sampled."""
        tokens = list(prompt)
        generator = torch.Generator().manual_seed(sampling.seed)
        while (room := len(prompt) + limit - len(tokens)) > 0:
            # A draft past the limit could also run past the model's last position.
            spare = self._sharing.spare_rows if self._sharing else _SPARE_ROWS
            guesses = draft(tokens, grammar, spare)[: room - 1] if self._drafts else []
            rows = self.logits(tokens + guesses, context, keep=len(guesses) + 1)
            for row, guess in zip(rows, [*guesses, None], strict=True):
                token = sample(_masked(row, grammar), sampling, generator)
                if grammar is not None and not grammar.consume_token(token):
                    return
                tokens.append(token)
                yield token
                if token != guess:
                    break

    def choose(
        self, sequences: Sequence[Sequence[int]], context: CallContext, mass: float = 1
    ) -> list[float]:
        """The probability of each sequence when only these are allowed. None may be a prefix of another."""
        if mass < _NEGLIGIBLE or all(sequence == sequences[0] for sequence in sequences):
            return [mass / len(sequences)] * len(sequences)
        shared = common_prefix(sequences)
        branches = sorted({sequence[shared] for sequence in sequences})
        weights = self.logits(sequences[0][:shared], context)[0, branches].softmax(-1).tolist()
        probabilities = [0.0] * len(sequences)
        for token, weight in zip(branches, weights, strict=True):
            members = [i for i, sequence in enumerate(sequences) if sequence[shared] == token]
            shares = self.choose([sequences[i] for i in members], context, mass * weight)
            for i, share in zip(members, shares, strict=True):
                probabilities[i] = share
        return probabilities


def common_prefix(sequences: Sequence[Sequence[int]]) -> int:
    # The first and the last in order differ soonest.
    pairs = enumerate(zip(min(map(list, sequences)), max(map(list, sequences)), strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(map(len, sequences)))


def sample(logits: Tensor, sampling: Sampling, generator: torch.Generator) -> int:
    """In numpy, because torch would wake its threads for each row, and they would spin beside the kernel's."""
    row = logits.numpy()
    if sampling.temperature == 0:
        return int(row.argmax())
    weights = np.exp((row - row.max()) / np.float32(max(sampling.temperature, 1e-30)))
    total = float(weights.sum())
    # Tokens below this hold less than 1 - top_p between them, so they need no sorting.
    candidates = np.flatnonzero(weights > total * (1 - sampling.top_p) / (len(row) + 1))
    order = candidates[np.argsort(-weights[candidates], kind="stable")]
    totals = weights[order].cumsum(dtype=np.float64) / total
    nucleus = totals[: totals.searchsorted(sampling.top_p, "right") + 1]
    return int(order[nucleus.searchsorted(float(torch.rand((), generator=generator)) * nucleus[-1])])


def _masked(logits: Tensor, grammar: LLMatcher | None) -> Tensor:
    if grammar is None:
        return logits
    allowed = np.frombuffer(grammar.compute_logit_bias(), np.uint8, len(logits))
    return torch.from_numpy(np.where(allowed, logits.numpy(), -np.inf))
