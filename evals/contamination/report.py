"""What a contamination check gives back."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from ...core import Passage
from ..statistics import Estimate

Verdict = Literal["verbatim", "near", "paraphrase", "no_evidence"]
Evidence = Literal["strong", "some", "none"]

_MOST_LISTED = 10


class Finding(BaseModel, frozen=True):
    index: int
    text: str
    verdict: Verdict = "no_evidence"
    checked: bool = True
    """If not, it was never looked for, and its verdict says nothing."""
    score: float | None = None
    """1 for a verbatim copy, the share of the item that a near copy holds, and a paraphrase's likeness."""
    source: Passage | None = None
    shares_13_words: bool | None = None
    """What the usual 13-gram check would say. It plays no part in the verdict."""
    min_k_plus_plus: float | None = None
    """With a model. Higher means more familiar, and one item's figure proves nothing."""

    @property
    def is_flagged(self) -> bool:
        return self.verdict != "no_evidence"


class CorpusSummary(BaseModel, frozen=True):
    files: int
    characters: int
    paraphrases: bool
    """Whether they were looked for."""


class Detection(BaseModel, frozen=True):
    """One detector's reading of the benchmark as a whole."""

    estimate: Estimate
    p_value: float | None = None
    evidence: Evidence | None = None
    """None where the figure has nothing to be held against."""


class ModelSummary(BaseModel, frozen=True):
    name: str
    items: int
    min_k_plus_plus: Detection
    exchangeability: Detection | None
    codec: Detection | None
    """Both are None for too few items."""


class Report(BaseModel, frozen=True):
    items: list[Finding]
    counts: dict[Verdict, int]
    corpus: CorpusSummary | None = None
    """None if no corpus was scanned, in which case the verdicts say nothing."""
    model: ModelSummary | None = None
    warnings: list[str] = []
    """All that was not checked, and why."""
    unflagged_file: str | None = None


def listed(indexes: Sequence[int]) -> str:
    more = f" and {len(indexes) - _MOST_LISTED:,} more" if len(indexes) > _MOST_LISTED else ""
    return f"item{'s' * (len(indexes) > 1)} {', '.join(map(str, indexes[:_MOST_LISTED]))}{more}"
