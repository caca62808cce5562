"""Waiting for a job, with its loss curves and latest figures above the progress bar."""

import time

from rich.console import Group
from rich.live import Live
from rich.text import Text

from ..jobs import Job, JobQueue
from ..jobs.job import duration, figure
from .activity import Activity
from .job_views import PLOT_ROWS, drawn_curves
from .screen import Screen, stderr
from .text import line

_REFRESH_SECONDS = 0.5
_OTHER_ROWS = 4
_FEWEST_PLOT_ROWS = 8
_SECONDS_TO_JUDGE_PACE = 3


def watch(queue: JobQueue, job: Job) -> Job:
    """Returns the job once it has ended. Ctrl-C raises `Cancelled`, and leaves it running."""
    screen = stderr()
    if not screen.is_interactive:
        with Activity(screen) as activity:
            return queue.wait(job.id, context=activity.context)
    panel = _Panel(screen)
    live = Live(Group(), console=screen, transient=True, redirect_stdout=False, vertical_overflow="crop")
    with live, Activity(screen) as activity:
        while not (job := queue.wait(job.id, _REFRESH_SECONDS, activity.context)).has_ended:
            live.update(panel.showing(job))
    return job


class _Panel:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._curves = Text()
        self._drawn_for: object = None
        self._first_seen: dict[str, tuple[float, float]] = {}

    def showing(self, job: Job) -> Group:
        rows = min(PLOT_ROWS, self._screen.height - _OTHER_ROWS)
        # Drawing takes the job's CPU, and the curves only grow with a validation.
        if (wanted := (job.metrics.get("val_loss"), rows, self._screen.width)) != self._drawn_for:
            self._drawn_for = wanted
            self._curves = drawn_curves(self._screen, [job], rows) if rows >= _FEWEST_PLOT_ROWS else Text()
        facts = [f"{name} {figure(value)}" for name, value in job.metrics.items()]
        if left := self._seconds_left(job):
            facts.append(f"about {duration(left)} left")
        return Group(*filter(None, [self._curves, line(", ".join(facts))]))

    def _seconds_left(self, job: Job) -> float | None:
        """From the pace seen here, which also holds after a resume and on a cluster."""
        if not (progress := job.progress) or not progress.total:
            return None
        since, done_then = self._first_seen.setdefault(progress.task, (time.monotonic(), progress.done))
        if (seconds := time.monotonic() - since) < _SECONDS_TO_JUDGE_PACE or progress.done <= done_then:
            return None
        return seconds * (progress.total - progress.done) / (progress.done - done_then)
