"""What the sub-agent hands back. No model writes any of it: each figure is copied from a job's record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from pydantic import Field

from ...core import Answer, Citation
from ...jobs import Job
from ...jobs.job import duration, figure

_SHOWN_EVAL_METRICS = 8
_SHOWN_DIFFERENCES = 3
_ENDINGS = {"failed": "failed", "cancelled": "was cancelled", "lost": "was lost"}


class Report(Answer, frozen=True):
    jobs: list[Job] = Field(default=[])
    labels: dict[str, str] = Field(default={})
    """By id, what sets each training run apart."""


@dataclass(frozen=True)
class Verdict:
    """What the jobs show together, from the layers that know what they measure."""

    opening: str = ""
    metric: str = "val_loss"
    closing: Sequence[str] = ()
    citations: Sequence[Citation] = ()


def label(settings: Mapping[str, Any], names: Sequence[str]) -> str:
    return ", ".join(f"{name} {shown(settings[name])}" for name in names if name in settings)


def under_way(jobs: Sequence[Job], labels: dict[str, str]) -> Report:
    seconds = sum(job.estimated_seconds or 0 for job in jobs)
    lines = [f"I started {'this job' if len(jobs) == 1 else 'these jobs'}."]
    lines[0] += f" It should take about {duration(seconds)}." if seconds else ""
    lines += [f"- {_name(job, labels)}" for job in jobs]
    return Report(status="answered", answer="\n".join(lines), jobs=list(jobs), labels=labels)


def outcome(jobs: Sequence[Job], labels: dict[str, str], verdict: Verdict) -> Report:
    """A job that did not succeed gives no figure, and makes the whole report a failure."""
    results = "\n".join(f"- {_name(job, labels)}: {_result(job, verdict.metric)}" for job in jobs)
    text = "\n\n".join(filter(None, [verdict.opening, results, *verdict.closing]))
    report = Report(
        status="answered", answer=text, jobs=list(jobs), labels=labels, citations=list(verdict.citations)
    )
    if not (states := {job.state for job in jobs}) - {"succeeded"}:
        return report
    opening = "Not every job succeeded." if "succeeded" in states else "There is no result."
    return report.model_copy(
        update={"status": "stopped", "reason": "job_failed", "answer": f"{opening}\n\n{text}"}
    )


def states(jobs: Sequence[Job], opening: str = "", closing: str = "") -> Report:
    lines = [
        opening,
        *(f"- {_name(job, labels_of(jobs))}: {_result(job, 'val_loss')}" for job in jobs),
        closing,
    ]
    return Report(status="answered", answer="\n".join(filter(None, lines)), jobs=list(jobs))


def stopped(reason: str, cause: str, jobs: Sequence[Job]) -> Report:
    """With no figure, whatever its jobs have reached."""
    left = f"`surefoot jobs show {' '.join(job.id for job in jobs)}` shows what became of its jobs."
    text = f"{cause}\n{left if jobs else 'No job was started.'}"
    return Report(status="stopped", reason=reason, answer=text, jobs=list(jobs))


def labels_of(jobs: Sequence[Job]) -> dict[str, str]:
    runs = [job for job in jobs if job.kind == "training"]
    return {run.id: label(run.spec, differences(runs)[:_SHOWN_DIFFERENCES]) for run in runs}


def _name(job: Job, labels: Mapping[str, str]) -> str:
    what = labels.get(job.id) or (f"{job.spec['suite']} eval" if job.kind == "eval" else job.kind)
    return f"{what} (job {job.id})"


def _result(job: Job, metric: str) -> str:
    if not job.has_ended:
        progress = job.progress
        is_counted = job.state == "running" and progress and progress.total
        return (
            f"running, at {progress.done:.0f} of {progress.total:.0f}"
            if progress and is_counted
            else job.state
        )
    if job.state != "succeeded":
        command = "logs" if job.state == "failed" else "resume"
        cause = f" {job.error.rstrip('.')}." if job.error else ""
        return f"{_ENDINGS[job.state]}.{cause} See `surefoot jobs {command} {job.id}`."
    if job.kind == "eval":
        return _eval_result(job)
    names = dict.fromkeys([job.result.get("main", metric), metric, "val_loss", "perplexity", "steps"])
    lines = "".join(f"\n  - {line}" for line in job.result.get("summary", ()))
    return ", ".join(f"{name} {figure(job.metrics[name])}" for name in names if name in job.metrics) + lines


def _eval_result(job: Job) -> str:
    parts = []
    for name, value in list(job.metrics.items())[:_SHOWN_EVAL_METRICS]:
        ends = [job.result.get("metrics", {}).get(name, {}).get(end) for end in ("low", "high")]
        interval = "" if None in ends else f" (interval {figure(ends[0])} to {figure(ends[1])})"
        parts += [] if name in ("n", "seconds") else [f"{name} {figure(value)}{interval}"]
    crashed = f", of which {count} crashed" if (count := job.result.get("crashed")) else ""
    return f"{', '.join(parts)} on {job.metrics.get('n')} samples{crashed}"


def differences(jobs: Sequence[Job]) -> list[str]:
    """The settings in which the training runs differ."""
    runs = [job for job in jobs if job.kind == "training"]
    return (
        [name for name, value in runs[0].spec.items() if any(r.spec.get(name, value) != value for r in runs)]
        if runs
        else []
    )


def shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " and ".join(PurePath(path).name for path in value)
    return f"{value:.10g}" if isinstance(value, float) else str(value)
