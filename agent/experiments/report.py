"""What the sub-agent hands back. No model writes any of it: each figure is copied from a job's record."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from statistics import fmean
from typing import Any

from pydantic import Field

from ...core import Answer
from ...jobs import Job
from ...jobs.job import duration, figure

SEED = "seed"

# A gap between two single runs counts from this share of the loss. docs/delegation.md has the spread of seeds.
_TELLING_GAP = 0.02
_FALSE_ALARMS = 0.05
_SHORT_RUN_STEPS = 100
_SHOWN_EVAL_METRICS = 4
_SHOWN_DIFFERENCES = 3
_ENDINGS = {"failed": "failed", "cancelled": "was cancelled", "lost": "was lost"}


class Report(Answer, frozen=True):
    jobs: list[Job] = Field(default=[])
    labels: dict[str, str] = Field(default={})
    """By id, what sets each training run apart."""


def label(settings: Mapping[str, Any], names: Sequence[str]) -> str:
    return ", ".join(f"{name} {_shown(settings[name])}" for name in names if name in settings)


def under_way(jobs: Sequence[Job], labels: dict[str, str]) -> Report:
    seconds = sum(job.estimated_seconds or 0 for job in jobs)
    lines = [f"I started {'this job' if len(jobs) == 1 else 'these jobs'}."]
    lines[0] += f" It should take about {duration(seconds)}." if seconds else ""
    lines += [f"- {_name(job, labels)}" for job in jobs]
    return Report(status="answered", answer="\n".join(lines), jobs=list(jobs), labels=labels)


def outcome(jobs: Sequence[Job], labels: dict[str, str], varied: Sequence[str]) -> Report:
    """A job that did not succeed gives no figure, and makes the whole report a failure."""
    trained = [job for job in jobs if job.kind == "training" and job.state == "succeeded"]
    metric = _fair_metric(trained)
    parts = [
        _verdict(trained, varied, metric) if len(trained) > 1 else "",
        "\n".join(f"- {_name(job, labels)}: {_result(job, metric)}" for job in jobs),
        " ".join(_conditions(trained, varied, metric)) if trained else "",
    ]
    text = "\n\n".join(filter(None, parts))
    if all(job.state == "succeeded" for job in jobs):
        return Report(status="answered", answer=text, jobs=list(jobs), labels=labels)
    opening = "Not every job succeeded." if trained else "There is no result."
    return Report(
        status="stopped", reason="job_failed", answer=f"{opening}\n\n{text}", jobs=list(jobs), labels=labels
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
    names = dict.fromkeys([metric, "val_loss", "perplexity", "steps"])
    return ", ".join(f"{name} {figure(job.metrics[name])}" for name in names if name in job.metrics)


def _eval_result(job: Job) -> str:
    parts = []
    for name, value in list(job.metrics.items())[:_SHOWN_EVAL_METRICS]:
        ends = [job.result.get("metrics", {}).get(name, {}).get(end) for end in ("low", "high")]
        interval = "" if None in ends else f" (interval {figure(ends[0])} to {figure(ends[1])})"
        parts += [] if name in ("n", "seconds") else [f"{name} {figure(value)}{interval}"]
    crashed = f", of which {count} crashed" if (count := job.result.get("crashed")) else ""
    return f"{', '.join(parts)} on {job.metrics.get('n')} samples{crashed}"


def _fair_metric(runs: Sequence[Job]) -> str:
    """A loss for each token cannot be compared between vocabularies."""
    has_one_vocabulary = not {"tokenizer", "vocab_size"} & {*differences(runs)}
    return (
        "val_loss"
        if has_one_vocabulary or any("bits_per_char" not in r.metrics for r in runs)
        else "bits_per_char"
    )


def _verdict(runs: Sequence[Job], varied: Sequence[str], metric: str) -> str:
    if {"data", "task"} & {*varied}:
        return "Each run was validated on its own data, so their losses do not rank them."
    arms: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for run in runs:
        arms[label(run.spec, [name for name in varied if name != SEED])][run.spec[SEED]] = run.metrics[metric]
    if len(arms) == 1:
        return "These runs differ only in their seed, so the spread between them is luck."
    best, second, *rest = sorted(arms, key=lambda arm: fmean(arms[arm].values()))
    gaps = [arms[second][seed] - loss for seed, loss in arms[best].items() if seed in arms[second]]
    won = f"Training with {best} did {'best, ahead of' if rest else 'better than with'} {second}"
    unclear = f"There is no clear difference between {'the leaders, ' if rest else ''}{best} and {second}"
    if len(gaps) > 1:
        if _is_beyond_chance(gaps):
            return f"{won}. It did so with every seed, and by more than chance explains."
        if min(gaps) > 0:
            return f"{unclear}. Training with {best} was ahead with every seed, but so few could be luck."
        return f"{unclear}. The gap is within what the seeds alone could cause."
    if fmean(arms[second].values()) >= (1 + _TELLING_GAP) * fmean(arms[best].values()):
        return f"{won}. That rests on a single seed: to rule out luck, ask for the same with several seeds."
    return f"{unclear}. Another seed could close a gap this small: to find out, ask for the same with several seeds."


def _is_beyond_chance(gaps: Sequence[float]) -> bool:
    """Runs with one seed share their first weights and their batches, so the test is paired."""
    from scipy.stats import ttest_1samp

    result: Any = None if len(set(gaps)) == 1 else ttest_1samp(gaps, 0)
    return min(gaps) > 0 and (result is None or result.pvalue < _FALSE_ALARMS)


def _conditions(runs: Sequence[Job], varied: Sequence[str], metric: str) -> list[str]:
    spec = runs[0].spec
    data = f' of "{_shown(spec["data"])}"' if spec["data"] and "data" not in varied else ""
    said = [f"The figures are on a held-out part{data}, and lower is better."]
    if metric != "val_loss":
        said.append(f"The vocabularies differ, so only {metric} compares them.")
        if any(run.spec["tokenizer"] == "word" for run in runs):
            said.append("It flatters word tokens, which need not spell unknown words.")
    if followers := [name for name in differences(runs) if name not in varied]:
        said.append(
            f"The runs also differ in {' and '.join(followers)}, whose defaults follow from the rest."
        )
    if max(run.spec["steps"] for run in runs) < _SHORT_RUN_STEPS:
        said.append("So few steps show only how training starts.")
    elif len(runs) > 1:
        said.append("A larger model or more text may behave differently.")
    if len(runs) == 1:
        said.append(f"The checkpoint is {runs[0].checkpoint}")
    return said


def differences(jobs: Sequence[Job]) -> list[str]:
    """The settings in which the training runs differ."""
    runs = [job for job in jobs if job.kind == "training"]
    return (
        [name for name, value in runs[0].spec.items() if any(r.spec[name] != value for r in runs)]
        if runs
        else []
    )


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " and ".join(PurePath(path).name for path in value)
    return f"{value:.10g}" if isinstance(value, float) else str(value)
