"""Running a suite, so that an interrupted run goes on where it stopped."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..core import SurefootError
from ..retrieval.walk import find_notes
from .log import UNFINISHED, Log, Provenance, read_log
from .metrics import EvalResult, result_of
from .solver_pool import solve_all
from .suite import Sample, SampleRecord, Setup, Suite

Screen = Callable[[Sequence[str], list[str]], Mapping[int, str] | None]
"""By position, the texts that are in the model's training data. None if that data is not known.

It adds to the list whatever it could not check.
"""


def run_suite(
    suite: Suite,
    setup: Setup,
    settings: dict[str, Any],
    logs: Path,
    limit: int | None = None,
    fresh: bool = False,
    *,
    parallel: int | None = None,
    screen: Screen | None = None,
) -> EvalResult:
    """`settings` is all that could change the outputs. Only a run with the same settings and data is resumed."""
    samples = load_samples(suite, setup.data, setup.options, limit)
    provenance = Provenance(
        suite=suite.name,
        version=version("surefoot"),
        data_hash=_hash_inputs(setup),
        settings=settings,
        options=dict(setup.options),
        sources=[str(path) for path in (setup.data, *setup.notes) if path],
    )
    ignored = {"flagged", "unchecked", "sources"}
    described = provenance.model_dump_json(exclude=ignored if setup.options else ignored | {"options"})
    key = hashlib.sha256(f"{described}{len(samples)}".encode()).hexdigest()[:12]
    lock = FileLock(logs / f".{key}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise SurefootError("The same eval is already running.") from None
    try:
        log = _open_log(logs / f"{suite.name}-{key}{UNFINISHED}", provenance, fresh)
        log = _screened(log, samples, screen)
        resumed = len(log.records)
        _solve_rest(suite, setup, samples, log, parallel)
        log = _finished(log, samples, f"{suite.name}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{key}.jsonl")
    finally:
        lock.release()
    return result_of(suite, log, resumed)


def load_samples(
    suite: Suite, data: Path | None, options: Mapping[str, Any], limit: int | None
) -> list[Sample]:
    if data is None and suite.needs_data:
        raise SurefootError(f"The suite {suite.name} needs --data.")
    if data is not None and not data.exists():
        raise SurefootError(f"The data {data} does not exist.")
    samples, in_group, uses = [], Counter[str](), Counter[str]()
    for sample in suite.load(data, **options):
        in_group[sample.group] += 1
        uses[sample.id] += 1
        if limit is None or in_group[sample.group] <= limit:
            # Resuming and comparing go by id, so a repeated one is numbered.
            repeat = f"#{uses[sample.id]}" if uses[sample.id] > 1 else ""
            samples.append(sample.model_copy(update={"id": sample.id + repeat}))
    if not samples:
        raise SurefootError(f"{data or 'The task'} holds no samples for {suite.name}.")
    return samples


def _open_log(path: Path, provenance: Provenance, fresh: bool) -> Log:
    return read_log(path) if path.exists() and not fresh else Log(path, provenance, [])


def _screened(log: Log, samples: Sequence[Sample], screen: Screen | None) -> Log:
    if screen is None or log.provenance.flagged is not None:
        return log
    unchecked: list[str] = []
    findings = screen([sample.text for sample in samples], unchecked)
    found = None if findings is None else {samples[at].id: finding for at, finding in findings.items()}
    return replace(
        log, provenance=log.provenance.model_copy(update={"flagged": found, "unchecked": unchecked})
    )


def _solve_rest(
    suite: Suite, setup: Setup, samples: Sequence[Sample], log: Log, parallel: int | None
) -> None:
    task = f"Evaluating {suite.name}"

    def keep(record: SampleRecord) -> None:
        log.append(record)
        setup.context.report(task, len(log.records), len(samples))

    log.write()  # which also drops a line that was cut short
    done = {record.sample.id for record in log.records}
    if rest := [sample for sample in samples if sample.id not in done]:
        threads = (parallel or setup.model.batch_size) if suite.batches else 1
        setup.context.report(task, len(done), len(samples))
        solve_all(suite, setup, rest, min(threads, len(rest)), keep)


def _finished(log: Log, samples: Sequence[Sample], name: str) -> Log:
    """In the data's order, so that seeded intervals do not depend on which thread ended first."""
    by_id = {record.sample.id: record for record in log.records}
    finished = Log(log.path.with_name(name), log.provenance, [by_id[sample.id] for sample in samples])
    finished.write()
    log.path.unlink()
    return finished


def _hash_inputs(setup: Setup) -> str:
    data = (
        [] if setup.data is None else sorted(setup.data.rglob("*")) if setup.data.is_dir() else [setup.data]
    )
    digest = hashlib.sha256()
    for file in [*data, *(note for root in setup.notes for note in find_notes(root).files)]:
        if file.is_file():
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()
