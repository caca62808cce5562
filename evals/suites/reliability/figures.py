"""The suite's plot and tables."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...exhibits import Exhibit, Line, Plot, Table
from ...statistics import Estimate, estimate
from ...suite import SampleRecord
from .estimators import step_rate, step_success
from .operations import TOOLS
from .outcomes import Outcome, by_policy
from .verdicts import CAUSES

Policies = Mapping[str, Sequence[Outcome]]


def exhibits(records: Sequence[SampleRecord]) -> list[Exhibit]:
    if not (policies := by_policy(records)):
        return []
    lines = [_survival(policy, outcomes) for policy, outcomes in policies.items()]
    plot = Plot("Chains finished, beside the pⁿ prediction", "Steps in the chain", "Share finished", lines)
    return [plot, _by_kind(policies), _causes(policies), _positions(policies)]


def _survival(policy: str, outcomes: Sequence[Outcome]) -> Line:
    lengths, rate = range(1, len(outcomes[0].steps) + 1), step_success(outcomes).value
    shares = [estimate([outcome.survived >= length for outcome in outcomes]) for length in lengths]
    values, lows, highs = zip(*((share.value, share.low, share.high) for share in shares), strict=True)
    return Line(policy, lengths, values, lows, highs, [rate**length for length in lengths])


def _by_kind(policies: Policies) -> Table:
    def cell(kind: str, outcomes: Sequence[Outcome]) -> str:
        counts = [
            (
                sum(s.kind == kind for s in o.steps[: o.survived]),
                sum(s.kind == kind for s in o.steps[: o.tried]),
            )
            for o in outcomes
        ]
        return _shown(step_rate(counts)) if any(tried for _, tried in counts) else ""

    rows = [[kind, *(cell(kind, outcomes) for outcomes in policies.values())] for kind in TOOLS]
    return Table("Step success, by kind", ["Step", *policies], [row for row in rows if any(row[1:])])


def _shown(rate: Estimate) -> str:
    return f"{rate.value:.3f} ({rate.low:.3f} to {rate.high:.3f}, of {rate.n})"


def _causes(policies: Policies) -> Table:
    counts = [Counter(o.cause for o in outcomes if o.failed) for outcomes in policies.values()]
    rows = [
        [words, *(str(count[cause]) for count in counts)]
        for cause, words in CAUSES.items()
        if any(count[cause] for count in counts)
    ]
    return Table("Why chains first failed", ["The agent", *policies], rows)


def _positions(policies: Policies) -> Table:
    def cell(position: int, outcomes: Sequence[Outcome]) -> str:
        reached = [outcome for outcome in outcomes if outcome.survived >= position]
        return f"{sum(outcome.survived == position for outcome in reached)} of {len(reached)}"

    positions = sorted({o.survived for outcomes in policies.values() for o in outcomes if o.failed})
    rows = [[str(p + 1), *(cell(p, outcomes) for outcomes in policies.values())] for p in positions]
    return Table("Where chains first failed, of those that got there", ["Step", *policies], rows)
