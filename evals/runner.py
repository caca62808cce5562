"""Running a suite, sample by sample, so that an interrupted run goes on where it stopped."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from ..core import Cancelled, SurefootError
from ..retrieval.walk import find_notes
from .log import Provenance, SampleRecord, append, drop_cut_line, read_records
from .statistics import Estimate, estimate
from .suite import Output, Sample, Setup, Suite


class EvalResult(BaseModel, frozen=True):
    suite: str
    n: int
    resumed: int
    """Samples taken over from an interrupted run."""
    crashed: int
    metrics: dict[str, Estimate]
    log: Path


def run_suite(
    suite: Suite,
    setup: Setup,
    settings: dict[str, Any],
    logs: Path,
    limit: int | None = None,
    fresh: bool = False,
) -> EvalResult:
    """`settings` is all that could change the outputs. Only a run with the same settings and data is resumed."""
    samples = _load(suite, setup.data)[:limit]
    provenance = Provenance(
        suite=suite.name, version=version("surefoot"), data_hash=_hash_inputs(setup), settings=settings
    )
    key = hashlib.sha256(f"{provenance.model_dump_json()}{len(samples)}".encode()).hexdigest()[:12]
    unfinished = logs / f"{suite.name}-{key}.unfinished.jsonl"
    try:
        with FileLock(logs / f".{key}.lock", blocking=False):
            records = _open_log(unfinished, provenance, fresh)
            resumed = len(records)
            with suite.solver(setup) as solve:
                for sample in samples[resumed:]:
                    setup.context.report(suite.name, len(records), len(samples))
                    records.append(_attempt(suite, solve, sample))
                    append(unfinished, records[-1])
            setup.context.report(suite.name, len(records), len(samples))
            log = unfinished.rename(logs / f"{suite.name}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{key}.jsonl")
    except Timeout:
        raise SurefootError("The same eval is already running.") from None
    crashed = sum(record.error is not None for record in records)
    return EvalResult(
        suite=suite.name, n=len(records), resumed=resumed, crashed=crashed, metrics=_metrics(records), log=log
    )


def _load(suite: Suite, data: Path) -> list[Sample]:
    if not data.exists():
        raise SurefootError(f"The data {data} does not exist.")
    if not (samples := suite.load(data)):
        raise SurefootError(f"{data} holds no samples for {suite.name}.")
    return samples


def _open_log(log: Path, provenance: Provenance, fresh: bool) -> list[SampleRecord]:
    if not fresh and log.exists() and (records := read_records(log)):
        drop_cut_line(log)
        return records
    log.unlink(missing_ok=True)
    append(log, provenance)
    return []


def _attempt(suite: Suite, solve: Callable[[dict[str, Any]], Output], sample: Sample) -> SampleRecord:
    started, output, error = time.monotonic(), None, None
    try:
        output = solve(sample.input)
    except Cancelled:
        raise
    except Exception as crash:  # a crashed sample stays in the denominator
        error = f"{type(crash).__name__}: {crash}"
    seconds = time.monotonic() - started
    return SampleRecord(
        sample=sample, output=output, error=error, scores=suite.score(sample, output), seconds=seconds
    )


def _metrics(records: Sequence[SampleRecord]) -> dict[str, Estimate]:
    values: defaultdict[str, list[float]] = defaultdict(list)
    for record in records:
        for name, value in record.scores.items():
            values[name].append(float(value))
    return {name: estimate(values[name]) for name in sorted(values)} | {
        "seconds": estimate([record.seconds for record in records])
    }


def _hash_inputs(setup: Setup) -> str:
    data = sorted(setup.data.rglob("*")) if setup.data.is_dir() else [setup.data]
    digest = hashlib.sha256()
    for file in [*data, *(note for root in setup.notes for note in find_notes(root).files)]:
        if file.is_file():
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()
