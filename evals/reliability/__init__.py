"""The `reliability` suite: chains of real tool steps, under each policy."""

from ..suite import Suite
from .estimators import score, summarize
from .showing import exhibits
from .solving import solver
from .tasks import load

RELIABILITY = Suite(
    "reliability",
    "Chains of dependent tool steps: how errors compound, and what each policy buys.",
    load,
    solver,
    score,
    needs_data=False,
    options=("seed", "limit", "lengths", "policies", "kinds", "trials", "faults"),
    batches=True,
    summarize=summarize,
    exhibits=exhibits,
)
