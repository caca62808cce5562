"""A log's metrics: the means of its scores, and what its suite adds."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from .log import Log
from .statistics import Estimate, Pooled, estimate
from .suite import SampleRecord, Suite


class EvalResult(BaseModel, frozen=True):
    suite: str
    n: int
    resumed: int
    """Samples taken over from an interrupted run."""
    crashed: int
    first_crash: str | None
    finished: bool
    flagged: int | None
    """Samples found in the model's training data, if that was searched."""
    metrics: dict[str, Estimate]
    """After a search of the training data, `NAME_unflagged` follows each `NAME`."""
    main: str
    """The metric that sums the run up: the suite's first score."""
    log: Path
    warnings: list[str] = []
    """Samples that were scored otherwise than the rest, and all that could not be checked."""
    picture: Path | None = None
    """The curves of a sweep over examples or samples."""


def result_of(suite: Suite, log: Log, resumed: int = 0) -> EvalResult:
    records, flagged = log.records, log.provenance.flagged
    unflagged = [record for record in records if record.sample.id not in (flagged or ())]
    whole = measure(suite, records)
    rest = {} if flagged is None else measure(suite, unflagged) if flagged else whole
    metrics = {}
    for name, value in whole.items():
        metrics |= {name: value} | ({f"{name}_unflagged": rest[name]} if name in rest else {})
    if records:
        metrics["seconds"] = estimate([record.seconds for record in records])
    crashes = [f"sample {record.sample.id}: {record.error}" for record in records if record.error is not None]
    usual = [record for record in records if not record.sample.warning] or records
    firsts = Counter(
        next(iter(record.scores if suite.averages and record.scores else whole), "") for record in usual
    )
    return EvalResult(
        suite=suite.name,
        n=len(records),
        resumed=resumed,
        crashed=len(crashes),
        first_crash=next(iter(crashes), None),
        finished=log.is_finished,
        main=max(firsts, key=firsts.__getitem__, default=""),
        flagged=None if flagged is None else len(records) - len(unflagged),
        metrics=metrics,
        log=log.path,
        warnings=[*(r.sample.warning for r in records if r.sample.warning), *log.provenance.unchecked],
    )


def measure(suite: Suite, records: Sequence[SampleRecord]) -> dict[str, Estimate]:
    """A metric that these records leave undefined, such as a share of nothing, is left out."""
    values: defaultdict[str, list[float]] = defaultdict(list)
    for record in records if suite.averages else ():
        for name, value in record.scores.items():
            values[name].append(value)
    metrics = {name: estimate(values[name]) for name in sorted(values, key=_numbers_in_order)}
    for name, summary in suite.summarize(records).items() if records else ():
        metrics[name] = summary.estimate() if isinstance(summary, Pooled) else summary
    return {name: metric for name, metric in metrics.items() if math.isfinite(metric.value)}


def _numbers_in_order(name: str) -> str:
    """So that success_at_2 comes before success_at_10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name)
