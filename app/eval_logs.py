"""What is done with an eval's log afterwards. None of it loads a model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core import SurefootError
from ..core.storage import write_atomically
from ..evals.comparing import Comparison, compare
from ..evals.custom import CUSTOM, with_scorers
from ..evals.log import Log, read_log
from ..evals.metrics import EvalResult, result_of
from ..evals.report import as_csv, as_html
from ..evals.suite import Suite
from ..evals.tasks import load_task
from .evaluating import SUITES
from .jobs import open_jobs
from .settings import Settings
from .state import absolute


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
    suite, records = _suite_of(log, task, must_score=True), []
    for record in log.records:
        sample = with_scorers(record.sample, scorers) if scorers else record.sample
        records.append(
            record.model_copy(update={"sample": sample, "scores": suite.score(sample, record.output)})
        )
    return result_of(suite, replace(log, records=records))


def compare_logs(baseline: Log, log: Log, task: str | None = None) -> Comparison:
    return compare(_suite_of(log, task), baseline, log)


def write_report(
    log: Log,
    out: str | None = None,
    csv: str | None = None,
    baseline: Log | None = None,
    task: str | None = None,
) -> Reported:
    suite = _suite_of(log, task)
    result, comparison = result_of(suite, log), compare(suite, baseline, log) if baseline else None
    page = _output(out or log.path.with_suffix(".html"), (".html", ".htm"))
    table = _output(csv, (".csv",)) if csv else None
    write_atomically(page, as_html(suite, log, result, comparison))
    if table:
        write_atomically(table, as_csv(log))
    return Reported(**dict(result), report=page, csv=table)


def _output(name: str | Path, suffixes: Sequence[str]) -> Path:
    """The suffix is required so that a slip cannot overwrite a log or a note."""
    if (path := absolute(name)).suffix.lower() not in suffixes or path.is_dir():
        raise SurefootError(f"{name} must be a file whose name ends in {suffixes[0]}.")
    return path


def _suite_of(log: Log, task: str | None, must_score: bool = False) -> Suite:
    """A log may come from anyone, so a task's code runs only when the user names its file."""
    name = log.provenance.suite
    if task is not None:
        if (suite := load_task(absolute(task))).name != name:
            raise SurefootError(f"The log is of {name}, and {task} holds {suite.name}.")
        return suite
    if all(record.sample.target.keys() == {"accepted", "scorers"} for record in log.records):
        return replace(CUSTOM, name=name)
    if built_in := next((suite for suite in SUITES if suite.name == name), None):
        return built_in
    if must_score:
        raise SurefootError(f"The suite {name} is not built in. Name its Python file with --task.")
    return replace(CUSTOM, name=name, summarize=lambda records: {})
