"""Two runs, compared on the samples that both hold. Pairing takes the samples' difficulty out of the interval."""

import math
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from ...core import SurefootError
from ..log import Log
from ..metrics import measure
from ..statistics import Estimate, Pooled, paired_difference
from ..suite import SampleRecord, Suite


class Comparison(BaseModel, frozen=True):
    suite: str
    n: int
    unpaired: int
    """Samples that only one run holds, or that differ between the two. They are left out."""
    metrics: dict[str, Estimate]
    """The second run's value less the first's."""
    before: dict[str, Estimate]
    after: dict[str, Estimate]
    changed: dict[str, tuple[object, object]]
    """The settings, options and version in which the runs differ."""
    baseline: Path
    log: Path


def compare(suite: Suite, baseline: Log, log: Log) -> Comparison:
    if baseline.provenance.suite != log.provenance.suite:
        raise SurefootError(
            f"The logs are of two suites, {baseline.provenance.suite} and {log.provenance.suite}."
        )
    earlier = {record.sample.id: record for record in baseline.records}
    second = [r for r in log.records if r.sample.id in earlier and _is_same(earlier[r.sample.id], r)]
    if not second:
        raise SurefootError(
            "The logs share no sample, so nothing can be paired. Use the same data and options."
        )
    first = [earlier[record.sample.id] for record in second]
    return Comparison(
        suite=suite.name,
        n=len(second),
        unpaired=len(baseline.records) + len(log.records) - 2 * len(second),
        metrics=_differences(suite, first, second),
        before=measure(suite, first),
        after=measure(suite, second),
        changed=_changed(baseline, log),
        baseline=baseline.path,
        log=log.path,
    )


def rows_of(comparison: Comparison) -> list[list[str]]:
    """Name, before, after, difference, and its interval."""
    rows = []
    for name, before in comparison.before.items():
        if after := comparison.after.get(name):
            change = comparison.metrics.get(name)
            interval = f"{change.low:+.3f} to {change.high:+.3f}" if change else "not paired"
            is_clear = change is not None and (change.low > 0 or change.high < 0)
            values = [f"{before.value:.3f}", f"{after.value:.3f}", f"{after.value - before.value:+.3f}"]
            rows.append([name, *values, interval + (", which excludes 0" if is_clear else "")])
    return rows


COLUMNS = ("Metric", "Before", "After", "Change", "95% interval, paired")


def _is_same(one: SampleRecord, other: SampleRecord) -> bool:
    """A user's suite may be run with other scorers, which leaves its samples the same."""
    first, second = (
        (r.sample.text, r.sample.target | {"scorers": None, "decimal_comma": None}) for r in (one, other)
    )
    return first == second


def _differences(
    suite: Suite, first: Sequence[SampleRecord], second: Sequence[SampleRecord]
) -> dict[str, Estimate]:
    pairs: dict[str, list[tuple[float, float]]] = {}
    for one, other in zip(first, second, strict=True):
        for name in one.scores.keys() & other.scores.keys():
            pairs.setdefault(name, []).append((one.scores[name], other.scores[name]))
    differences = {name: paired_difference(*zip(*pairs[name], strict=True)) for name in sorted(pairs)}
    earlier = suite.summarize(first)
    for name, after in suite.summarize(second).items():
        if isinstance(before := earlier.get(name), Pooled) and isinstance(after, Pooled):
            differences[name] = after.minus(before)
    return {name: change for name, change in differences.items() if math.isfinite(change.value)}


def _changed(baseline: Log, log: Log) -> dict[str, tuple[object, object]]:
    before, after = baseline.provenance.facts(), log.provenance.facts()
    return {
        name: (before[name], after[name]) for name in before if name in after and before[name] != after[name]
    }
