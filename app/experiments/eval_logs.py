"""What is done with an eval's log afterwards. None of it loads a model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...core import SurefootError
from ...evals.custom import CUSTOM, with_scorers
from ...evals.log import Log, read_log
from ...evals.metrics import EvalResult, result_of
from ...evals.reports.comparison import Comparison, compare
from ...evals.reports.page import as_csv, as_html
from ...evals.suite import Suite
from ...evals.sweeps import Sweep
from ...evals.tasks import load_task
from ..erasure.redaction import REMOVED
from ..job_queue import open_jobs
from ..outputs import Output
from ..settings import Settings
from ..state import absolute
from .suites import SUITES


class Reported(EvalResult, frozen=True):
    report: Path
    csv: Path | None


def saved_logs(settings: Settings) -> list[Path]:
    """The newest first."""
    return sorted((settings.home / "evals").glob("*.jsonl"), key=lambda log: -log.stat().st_mtime_ns)


def open_log(settings: Settings, name: str | None) -> Log:
    """A path, the name of a log in the state folder, a job's id, or with None the newest log."""
    if name is None:
        if not (logs := saved_logs(settings)):
            raise SurefootError("No eval has run yet. Start with `surefoot eval run`.")
        return read_log(logs[0])
    if not Path(name).suffix and not absolute(name).exists():
        job = open_jobs(settings).store.named(name)
        if not (job.result and "log" in job.result):
            raise SurefootError(f"The job {job.id} is not an eval that has finished.")
        return read_log(Path(job.result["log"]))
    saved = settings.home / "evals" / name
    return read_log(saved if saved.is_file() and not absolute(name).exists() else absolute(name))


def score_again(log: Log, task: str | None = None, scorers: Sequence[str] = ()) -> EvalResult:
    """By today's rules, or by other scorers. The log stays as it is."""
    suite, samples = _suite_of(log, task, must_score=True), [record.sample for record in log.records]
    if scorers:  # A sweep keeps more in a target than the scorers need.
        fitted = zip(samples, with_scorers(samples, scorers), strict=True)
        samples = [new.model_copy(update={"target": old.target | new.target}) for old, new in fitted]
    records, blanked = [], []
    for record, sample in zip(log.records, samples, strict=True):
        if REMOVED not in repr([record.sample, record.output]):
            record = record.model_copy(
                update={"sample": sample, "scores": suite.score(sample, record.output)}
            )
        else:
            blanked.append(f"Sample {sample.id} keeps its old scores, as text in it has left the notes.")
        records.append(record)
    result = result_of(suite, replace(log, records=records))
    return result.model_copy(update={"warnings": [*result.warnings, *blanked]})


def compare_logs(baseline: Log, log: Log, task: str | None = None) -> Comparison:
    return compare(_suite_of(log, task), baseline, log)


def report_page(log: Log) -> str:
    suite = _suite_of(log, None)
    return as_html(suite, log, result_of(suite, log))


def write_report(
    settings: Settings,
    log: Log,
    out: str | None = None,
    csv: str | None = None,
    baseline: Log | None = None,
    task: str | None = None,
    overwrite: bool = False,
) -> Reported:
    suite = _suite_of(log, task)
    result, comparison = result_of(suite, log), compare(suite, baseline, log) if baseline else None
    logs = [log, *([baseline] if baseline else [])]
    inputs = [Path(path) for each in logs for path in (each.path, *each.provenance.sources)]

    def claim(name: str | Path, suffixes: Sequence[str], may_replace: bool) -> Output:
        if absolute(name).suffix.lower() not in suffixes:
            raise SurefootError(f"{name} must be a file whose name ends in {suffixes[0]}.")
        absolute(name).parent.mkdir(parents=True, exist_ok=True)
        return Output.claim(settings.home, name, inputs, may_replace)

    is_own_page = out is None and log.path.is_relative_to(settings.home)
    page = claim(out or log.path.with_suffix(".html"), (".html", ".htm"), overwrite or is_own_page)
    table = claim(csv, (".csv",), overwrite) if csv else None
    page.write(as_html(suite, log, result, comparison))
    if table:
        table.write(as_csv(log))
    return Reported(**dict(result), report=page.path, csv=table and table.path)


def _suite_of(log: Log, task: str | None, must_score: bool = False) -> Suite:
    suite = _unswept(log, task, must_score)
    return sweep.over(suite) if (sweep := Sweep.of(log.provenance.options)) else suite


def _unswept(log: Log, task: str | None, must_score: bool) -> Suite:
    """A log may come from anyone, so a task's code runs only when the user names its file."""
    name = log.provenance.suite
    if task is not None:
        if (suite := load_task(absolute(task))).name != name:
            raise SurefootError(f"The log is of {name}, and {task} holds {suite.name}.")
        return suite
    if all(record.sample.target.keys() >= {"accepted", "scorers"} for record in log.records):
        return replace(CUSTOM, name=name)
    if built_in := next((suite for suite in SUITES if suite.name == name), None):
        return built_in
    if must_score:
        raise SurefootError(f"The suite {name} is not built in. Name its Python file with --task.")
    return replace(CUSTOM, name=name, summarize=lambda records: {})
