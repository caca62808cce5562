"""A logged chain, judged step by step."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...suite import Output, Sample, SampleRecord
from .chains import Step
from .verdicts import Attempt


@dataclass(frozen=True)
class Outcome:
    sample: Sample
    steps: Sequence[Step]
    attempts: Sequence[Attempt]
    """They end at the first wrong step. A crashed chain has none."""
    survived: int
    """How many steps came out right before the first that did not."""
    probes: dict[str, list[bool]]
    seconds: float

    @staticmethod
    def of(sample: Sample, output: Output | None) -> "Outcome":
        output = output or {}
        steps = [Step.model_validate(step) for step in sample.input["steps"]]
        attempts = [Attempt.model_validate(attempt) for attempt in output.get("steps", [])]
        wrong = (i for i, attempt in enumerate(attempts) if not attempt.is_right(steps[i]))
        probes = _judged(sample.input["probes"], output.get("probes"))
        return Outcome(sample, steps, attempts, next(wrong, len(attempts)), probes, output.get("seconds", 0))

    @property
    def tried(self) -> int:
        """The steps whose prefix was right."""
        return min(self.survived + 1, len(self.steps))

    @property
    def failed(self) -> bool:
        return self.survived < len(self.steps)

    @property
    def cause(self) -> str:
        return self.attempts[self.survived].cause(self.steps[self.survived]) if self.attempts else "crashed"


def _judged(probes: Sequence[dict[str, Any]], logged: Sequence[Any] | None) -> dict[str, list[bool]]:
    judged: dict[str, list[bool]] = defaultdict(list)
    for probe, given in zip(probes, logged or [None] * len(probes), strict=True):
        attempt = given and Attempt.model_validate(given)
        # An agent that called no tool never met the fault.
        if probe["fault"] is None or not attempt or attempt.faulted:
            judged[probe["probe"]].append(
                bool(attempt) and attempt.is_right(Step.model_validate(probe["step"]))
            )
    return dict(judged)


def by_policy(records: Sequence[SampleRecord]) -> dict[str, list[Outcome]]:
    outcomes: dict[str, list[Outcome]] = {}
    for record in records:
        outcomes.setdefault(record.sample.group, []).append(Outcome.of(record.sample, record.output))
    return dict(reversed(outcomes.items()))
