"""Generation over any back end: prefix reuse, sampling, grammar masks, and drafts checked in one pass."""

from collections.abc import Iterator, Sequence

import torch
from llguidance import LLMatcher
from torch import Tensor

from ..core import CallContext, Sampling
from .backends import Backend

# Prefill runs in pieces of this size, so that it can be cancelled and its activations stay small.
_PREFILL_TOKENS = 384
_DRAFT_TOKENS = 5
_LOOKUP_LENGTHS = (3, 2)


class Engine:
    """One cache, and the tokens that it holds."""

    def __init__(self, backend: Backend, drafts: bool = True) -> None:
        self._backend = backend
        self._drafts = drafts and backend.rewinds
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
            self._run(tokens[: start + _PREFILL_TOKENS], start, 1, context)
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
            draft = _draft(tokens, grammar)[: room - 1] if self._drafts else []
            rows = self.logits(tokens + draft, context, keep=len(draft) + 1)
            for row, guess in zip(rows, [*draft, None], strict=True):
                token = sample(_masked(row, grammar), sampling, generator)
                if grammar is not None and not grammar.consume_token(token):
                    return
                tokens.append(token)
                yield token
                if token != guess:
                    break

    def choose(self, sequences: Sequence[Sequence[int]], context: CallContext) -> list[float]:
        """The probability of each sequence when only these are allowed. None may be a prefix of another."""
        if all(sequence == sequences[0] for sequence in sequences):
            return [1 / len(sequences)] * len(sequences)
        shared = common_prefix(sequences)
        branches = sorted({sequence[shared] for sequence in sequences})
        weights = self.logits(sequences[0][:shared], context)[0, branches].softmax(-1).tolist()
        probabilities = [0.0] * len(sequences)
        for token, weight in zip(branches, weights, strict=True):
            members = [i for i, sequence in enumerate(sequences) if sequence[shared] == token]
            for i, within in zip(members, self.choose([sequences[i] for i in members], context), strict=True):
                probabilities[i] = weight * within
        return probabilities


def common_prefix(sequences: Sequence[Sequence[int]]) -> int:
    columns = enumerate(zip(*sequences, strict=False))
    return next((i for i, column in columns if len(set(column)) > 1), min(map(len, sequences)))


def sample(logits: Tensor, sampling: Sampling, generator: torch.Generator) -> int:
    if sampling.temperature == 0:
        return int(logits.argmax())
    probabilities, order = (logits / sampling.temperature).softmax(-1).sort(descending=True)
    probabilities[probabilities.cumsum(-1) - probabilities > sampling.top_p] = 0
    return int(order[torch.multinomial(probabilities, 1, generator=generator)])


def _masked(logits: Tensor, grammar: LLMatcher | None) -> Tensor:
    if grammar is None:
        return logits
    allowed = torch.frombuffer(bytearray(grammar.compute_logit_bias()), dtype=torch.uint8)
    return logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)


def _draft(tokens: list[int], grammar: LLMatcher | None) -> list[int]:
    """A guess at what follows: what the grammar forces, or else what followed the same words earlier."""
    if grammar is not None and (forced := grammar.compute_ff_tokens()):
        return forced
    for length in _LOOKUP_LENGTHS:
        tail = tokens[-length:]
        for end in range(len(tokens) - 1, length - 1, -1):
            if tokens[end - 1] == tail[-1] and tokens[end - length : end] == tail:
                return tokens[end : end + _DRAFT_TOKENS]
    return []
