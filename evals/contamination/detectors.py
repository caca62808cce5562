"""Signs that a model was trained on a benchmark, from its token probabilities alone."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from ...core import CallContext, SurefootError
from ...models.local import LocalModel
from ..scoring.likelihood import distributions, encode, log_probabilities
from ..statistics import estimate
from .report import Detection, Evidence, ModelSummary

Step = TypeVar("Step")

MIN_ITEMS = 12
MAX_ITEM_TOKENS = 256

_LOWEST_SHARE = 0.2
_SHARD_ITEMS = 4
_SHUFFLES = 4
_DRAWS = 100_000
_STRONG_P, _SOME_P = 0.001, 0.05
_CODEC_SKIPPED = 10  # tokens at an item's start, which any context changes much
# Its authors' lower mark is 40%, but a model that makes no use of its context scores 50%.
_CODEC_STRONG, _CODEC_SOME = 0.8, 0.5


class Detectors:
    def __init__(self, model: LocalModel, seed: int, context: CallContext) -> None:
        self._model, self._context = model, context
        self._random = np.random.default_rng(seed)

    def examine(
        self, texts: Sequence[str], reference: Sequence[str] = ()
    ) -> tuple[ModelSummary, dict[int, float]]:
        """The texts come in their published order. Also gives Min-K%++ by position, where a text has one.

        `reference` is of the same kind, and cannot have been trained on.
        """
        items = self._encoded(texts)
        if not items:
            raise SurefootError("No item is longer than one token, so the model cannot be examined.")
        scores = dict(zip(items, self._min_k(list(items.values())), strict=True))
        unseen = self._min_k(list(self._encoded(reference).values()))
        # A repeated item would be its own context, and makes some shuffles equal.
        distinct = [list(tokens) for tokens in dict.fromkeys(map(tuple, items.values()))]
        gap = encode(self._model, "\n\n" if any("\n" in text for text in texts) else "\n")
        is_enough = len(distinct) >= MIN_ITEMS
        summary = ModelSummary(
            name=self._model.name,
            items=len(items),
            min_k_plus_plus=_against(list(scores.values()), unseen),
            exchangeability=self._exchangeability(distinct, gap) if is_enough else None,
            codec=self._codec(distinct, gap) if is_enough else None,
        )
        return summary, scores

    def _encoded(self, texts: Sequence[str]) -> dict[int, list[int]]:
        encoded = (encode(self._model, text)[:MAX_ITEM_TOKENS] for text in texts)
        return {position: tokens for position, tokens in enumerate(encoded) if len(tokens) > 1}

    def _min_k(self, items: list[list[int]]) -> list[float]:
        """Min-K%++ (arXiv 2404.02936): the mean of an item's lowest standardised token log-probabilities."""
        scores = []
        for tokens in self._reporting("Scoring items by Min-K%++", items):
            pieces = distributions(self._model, tokens, self._context)
            standard = torch.cat([standardised(rows, came) for rows, came in pieces])
            lowest = standard.topk(max(1, int(_LOWEST_SHARE * len(standard))), largest=False).values
            scores.append(float(lowest.mean()))
        return scores

    def _exchangeability(self, items: list[list[int]], gap: list[int]) -> Detection:
        """Oren et al. (arXiv 2310.17623): the nats by which a shard's published order beats its shuffles."""
        shards = np.array_split(np.arange(len(items)), len(items) // _SHARD_ITEMS)
        likelihoods = []
        for shard in self._reporting("Testing the order of the items", shards):
            orders = [shard, *(self._random.permutation(shard) for _ in range(_SHUFFLES))]
            texts = ([token for at in order for token in gap + items[at]] for order in orders)
            likelihoods.append([self._likelihood(tokens, len(gap)) for tokens in texts])
        table = np.array(likelihoods)
        p_value = permutation_p_value(table, self._random)
        gains = table[:, 0] - table[:, 1:].mean(1)
        return Detection(estimate=estimate(gains.tolist()), p_value=p_value, evidence=_evidence(p_value))

    def _codec(self, items: list[list[int]], gap: list[int]) -> Detection:
        """CoDeC (arXiv 2510.27055): the share of items that another item in front makes less likely."""
        room, drops = max(2, (self._model.context_window - len(gap)) // 2), []
        for at in self._reporting("Scoring items by CoDeC", range(len(items))):
            other = (at + self._random.integers(1, len(items))) % len(items)
            own, before = items[at][:room], items[other][-room:] + gap
            start = min(_CODEC_SKIPPED, len(own) // 2)
            drops.append(self._likelihood(before + own, len(before) + start) < self._likelihood(own, start))
        share = estimate(drops)
        evidence = "strong" if share.low > _CODEC_STRONG else "some" if share.low > _CODEC_SOME else "none"
        return Detection(estimate=share, evidence=evidence)

    def _likelihood(self, tokens: list[int], start: int) -> float:
        return float(log_probabilities(self._model, tokens, self._context, start).sum())

    def _reporting(self, task: str, steps: Sequence[Step]) -> Iterator[Step]:
        for done, step in enumerate(steps):
            self._context.report(task, done, len(steps))
            yield step


def standardised(rows: torch.Tensor, came: torch.Tensor) -> torch.Tensor:
    """Each token's log-probability, in deviations from the mean that its own distribution expects."""
    rows = rows.clamp(min=-1e4)  # A token that is ruled out would give 0 times infinity.
    weights = rows.exp()
    centred = rows - (weights * rows).sum(1, keepdim=True)
    deviations = (weights * centred**2).sum(1).sqrt().clamp(min=1e-6)
    return centred.gather(1, came[:, None])[:, 0] / deviations


def permutation_p_value(table: NDArray[np.float64], random: np.random.Generator) -> float:
    """For [shards, orders] with the published order first. If order is nothing to the model, any could be first.

    Unlike the paper's t-test, this is exact for few shards and few shuffles.
    """
    centred = table - table.mean(1, keepdims=True)
    standard = centred / centred.std(1, keepdims=True).clip(1e-3)
    drawn = sum(random.choice(row, _DRAWS) for row in standard)
    return float(1 + np.sum(drawn >= standard[:, 0].sum() - 1e-9)) / (1 + _DRAWS)


def _against(scores: list[float], unseen: list[float]) -> Detection:
    if not unseen:
        return Detection(estimate=estimate(scores))
    p_value = float(mannwhitneyu(scores, unseen, alternative="greater").pvalue)
    return Detection(estimate=estimate(scores), p_value=p_value, evidence=_evidence(p_value))


def _evidence(p_value: float) -> Evidence:
    return "strong" if p_value < _STRONG_P else "some" if p_value < _SOME_P else "none"
