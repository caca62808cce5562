"""Jobs and evals as the page shows them: curves, logs, comparisons and reports."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel

from ...agent.experiments import report
from ...core import SurefootError
from ...core.plots import draw
from ...jobs import Job
from ...training.reports.comparison import compare
from ...training.reports.pictures import measured_plots
from ...training.results import Row, read_plots, read_rows
from ..job_queue import open_jobs
from ..settings import Settings

_LISTED = 100
_LOG_LINES = 300
_MAX_POINTS = 500


class SavedEval(BaseModel, frozen=True):
    name: str
    updated: datetime


class Overview(BaseModel, frozen=True):
    jobs: list[Job]
    labels: dict[str, str]
    """By id, what sets each training run apart."""
    evals: list[SavedEval]
    """The logs of evals that ran outside any job."""


class JobView(BaseModel, frozen=True):
    job: Job
    label: str
    rows: list[Row]
    log: list[str]


class Experiment(BaseModel, frozen=True):
    jobs: list[JobView]
    report: str
    """The sub-agent's own comparison, once the jobs have ended."""
    has_picture: bool


def overview(settings: Settings) -> Overview:
    from ..experiments.eval_logs import saved_logs

    evals = []
    for log in saved_logs(settings)[:_LISTED]:
        with suppress(OSError):  # An eval's log is renamed when it finishes.
            evals.append(SavedEval(name=log.name, updated=datetime.fromtimestamp(log.stat().st_mtime, UTC)))
    jobs = open_jobs(settings).store.newest_first(_LISTED)
    return Overview(jobs=jobs, labels=report.labels_of(jobs), evals=evals)


def experiment(settings: Settings, ids: Sequence[str]) -> Experiment:
    queue = open_jobs(settings)
    jobs = [queue.store.get(id) for id in ids]
    labels = report.labels_of(jobs)
    views = [
        JobView(
            job=job,
            label=labels.get(job.id, ""),
            rows=_rows(job),
            log=queue.log(job.id).lines()[-_LOG_LINES:],
        )
        for job in jobs
    ]
    is_ready = all(job.has_ended for job in jobs) and (len(jobs) > 1 or bool(jobs[0].result.get("summary")))
    text = report.outcome(jobs, labels, compare(jobs, report.differences(jobs))).answer if is_ready else ""
    return Experiment(jobs=views, report=text, has_picture=any(read_plots(job.output) for job in jobs))


def picture(settings: Settings, ids: Sequence[str]) -> bytes:
    """All but the loss curves, which the page draws itself."""
    jobs = [open_jobs(settings).store.get(id) for id in ids]
    if not (plots := measured_plots(jobs, report.labels_of(jobs))):
        raise SurefootError("These jobs have drawn nothing.")
    return draw(plots)


def eval_report(settings: Settings, name: str) -> str:
    """`name` is a job's id or the name of a saved log, and never a path."""
    from ..experiments.eval_logs import open_log, report_page, saved_logs

    if saved := next((log for log in saved_logs(settings) if log.name == name), None):
        return report_page(open_log(settings, str(saved)))
    return report_page(open_log(settings, open_jobs(settings).store.get(name).id))


def _rows(job: Job) -> list[Row]:
    rows = read_rows(job.output)
    every = len(rows) // _MAX_POINTS + 1
    return [row for number, row in enumerate(rows) if number % every == 0 or row.val_loss is not None]
