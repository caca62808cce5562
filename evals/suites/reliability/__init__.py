"""The `reliability` suite: chains of real tool calls, which the agent plans itself or the user dictates."""

from collections.abc import Sequence

from ...suite import SampleRecord, Suite
from . import estimators, figures, planned
from .solver import solver
from .tasks import load


def _are_planned(records: Sequence[SampleRecord]) -> bool:
    return any(planned.is_planned(record.sample.input) for record in records)


RELIABILITY = Suite(
    "reliability",
    "Chains of dependent tool calls: how errors compound, and what each policy buys.",
    load,
    solver,
    lambda sample, output: (planned if planned.is_planned(sample.input) else estimators).score(
        sample, output
    ),
    needs_data=False,
    options=("seed", "limit", "lengths", "policies", "kinds", "trials", "faults"),
    batches=True,
    summarize=lambda records: (planned if _are_planned(records) else estimators).summarize(records),
    exhibits=lambda records: (planned if _are_planned(records) else figures).exhibits(records),
)
