"""The plots of one job, or those of several laid over each other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...core.plots import Plot
from ...jobs import Job
from ..curves import loss_plot
from ..results import read_plots, read_rows


def plots_of(jobs: Sequence[Job], labels: Mapping[str, str]) -> list[Plot]:
    runs = {_label(job, jobs, labels): rows for job in jobs if (rows := read_rows(job.output))}
    return [*([loss_plot(runs)] if runs else []), *measured_plots(jobs, labels)]


def measured_plots(jobs: Sequence[Job], labels: Mapping[str, str]) -> list[Plot]:
    """All but the loss curves. Maps of words are kept apart, since each has axes of its own."""
    panels: dict[str, Plot] = {}
    for job in jobs:
        label = _label(job, jobs, labels)
        for plot in read_plots(job.output):
            if any(line.names for line in plot.lines):
                title, lines = _joined(label, plot.title), plot.lines
            else:
                title, lines = (
                    plot.title,
                    [replace(line, label=_joined(label, line.label)) for line in plot.lines],
                )
            panels[title] = replace(
                plot, title=title, lines=[*(panels[title].lines if title in panels else ()), *lines]
            )
    return list(panels.values())


def _label(job: Job, jobs: Sequence[Job], labels: Mapping[str, str]) -> str:
    return labels.get(job.id) or job.id if len(jobs) > 1 else ""


def _joined(*parts: str) -> str:
    return ": ".join(filter(None, parts))
