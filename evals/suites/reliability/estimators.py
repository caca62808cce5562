"""How reliability compounds: the rate of one step, what it predicts for a chain, and what chains really did."""

import math
from collections.abc import Callable, Iterator, Sequence

from ...statistics import Estimate, Pooled, estimate, paired_difference
from ...suite import Output, Sample, SampleRecord
from .outcomes import Outcome, by_policy

_BASELINE = "plain"
_HORIZON_SUCCESS = 0.5

Metrics = Iterator[tuple[str, Estimate]]


def score(sample: Sample, output: Output | None) -> dict[str, float]:
    outcome = Outcome.of(sample, output)
    scores = {f"success_at_{n}": float(outcome.survived >= n) for n in reversed(sample.target["lengths"])}
    if trials := outcome.probes.get("trial"):
        scores |= {f"pass^{k}": pass_k(sum(trials), len(trials), k) for k in range(1, len(trials) + 1)}
        scores["step_after_mistakes"] = float(outcome.probes["after_mistakes"][0])
    if faulted := outcome.probes.get("fault"):
        scores["fault_recovery"] = float(faulted[0])
    return {f"{sample.group}_{name}": value for name, value in scores.items()}


def pass_k(successes: int, trials: int, k: int) -> float:
    """The chance that k of the trials, drawn without putting back, all succeeded."""
    return math.comb(successes, k) / math.comb(trials, k)


def step_rate(counts: Sequence[tuple[int, int]]) -> Estimate:
    """Of (right, tried) for each chain.

    Steps of one chain may be correlated, so whole chains are resampled. That gives no width when no step failed,
    so the interval is never narrower than Wilson's.
    """
    resampled = Pooled(counts, lambda sums: sums[0] / sums[1]).estimate()
    wilson = estimate([step < right for right, tried in counts for step in range(tried)])
    return wilson.model_copy(
        update={"low": min(resampled.low, wilson.low), "high": max(resampled.high, wilson.high)}
    )


def step_success(outcomes: Sequence[Outcome]) -> Estimate:
    return step_rate([(outcome.survived, outcome.tried) for outcome in outcomes])


def summarize(records: Sequence[SampleRecord]) -> dict[str, Estimate]:
    policies, metrics = by_policy(records), {}
    for policy, outcomes in policies.items():
        found = [*_compounding(outcomes), *_costs(outcomes), *_self_conditioning(outcomes)]
        if policy != _BASELINE:
            found += _against(policies.get(_BASELINE, []), outcomes)
        metrics |= {f"{policy}_{name}": value for name, value in found}
    return metrics


def _compounding(outcomes: Sequence[Outcome]) -> Metrics:
    rate = step_success(outcomes)
    yield "step_success", rate
    at_once = [(sum(a.first_try for a in o.attempts[: o.survived]), o.tried) for o in outcomes]
    yield "step_first_try", step_rate(at_once)
    for length in outcomes[0].sample.target["lengths"]:
        yield f"predicted_at_{length}", _rising(rate, lambda p, n=length: p**n)
    if math.isfinite((horizon := _rising(rate, _horizon)).high):
        yield "horizon", horizon


def _horizon(rate: float) -> float:
    return math.inf if rate >= 1 else math.log(_HORIZON_SUCCESS) / math.log(rate) if rate > 0 else 0


def _rising(rate: Estimate, function: Callable[[float], float]) -> Estimate:
    """A rising function carries an interval's ends to its own."""
    return Estimate(value=function(rate.value), low=function(rate.low), high=function(rate.high), n=rate.n)


def _costs(outcomes: Sequence[Outcome]) -> Metrics:
    tokens = [(sum(attempt.tokens for attempt in o.attempts), len(o.attempts)) for o in outcomes]
    seconds = [(o.seconds, len(o.attempts)) for o in outcomes]
    for name, rows in (("tokens_per_step", tokens), ("seconds_per_step", seconds)):
        yield name, Pooled(rows, lambda sums: sums[0] / sums[1]).estimate()


def _self_conditioning(outcomes: Sequence[Outcome]) -> Metrics:
    """How much mistakes in the history lower the success of the same step in the same words."""
    if pairs := [(o.probes["after_mistakes"][0], o.probes["trial"][0]) for o in outcomes if o.probes]:
        yield "self_conditioning", paired_difference(*zip(*pairs, strict=True))


def _against(baseline: Sequence[Outcome], outcomes: Sequence[Outcome]) -> Metrics:
    chains = {outcome.sample.target["chain"]: outcome for outcome in baseline}
    pairs = [(chains[chain], o) for o in outcomes if (chain := o.sample.target["chain"]) in chains]
    if not pairs:
        return
    finished = [(not before.failed, not after.failed) for before, after in pairs]
    yield f"gain_at_{len(outcomes[0].steps)}", paired_difference(*zip(*finished, strict=True))
    rows = [(after.failed, after.tried, before.failed, before.tried) for before, after in pairs]
    if any(after.failed for _, after in pairs):  # with no error at all, resampling would claim certainty
        yield "error_ratio", Pooled(rows, lambda sums: sums[0] / sums[1] / (sums[2] / sums[3])).estimate()
