"""Jobs on the screen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.text import Text

from ..core import SurefootError
from ..jobs import Job
from ..jobs.job import duration, figure
from .screen import Screen, stderr
from .text import brief, line, plain, short_path

if TYPE_CHECKING:
    from ..training.curves import Runs

PLOT_ROWS = 18

_STYLES = {"succeeded": "green", "failed": "red", "lost": "red", "cancelled": "yellow"}
_WIDEST_PLOT = 100


def show_jobs(screen: Screen, jobs: Sequence[Job]) -> None:
    if not jobs:
        screen.print("There are no jobs. Start one with `surefoot train`.")
        return
    rows = [
        [
            job.id,
            job.kind,
            job.state,
            f"{job.created.astimezone():%b %d %H:%M}",
            duration(job.seconds),
            _gist(job),
        ]
        for job in jobs
    ]
    screen.table(["Job", "Kind", "State", "Started", "Ran", "Outcome"], rows)


def show_start(screen: Screen, job: Job) -> None:
    estimate = f", about {duration(job.estimated_seconds)}" if job.estimated_seconds else ""
    screen.print(line(f"Job {job.id}{estimate}. Ctrl-C stops it, and closing the terminal does not.", "dim"))


def show_state(screen: Screen, job: Job) -> None:
    state = line(job.state, _STYLES.get(job.state, ""))
    if job.state == "queued":
        detail = f", and should take about {duration(job.estimated_seconds)}" if job.estimated_seconds else ""
    else:
        detail = f" {'after' if job.has_ended else 'for'} {duration(job.seconds)}"
    if progress := _progress(job):
        detail += f" ({progress})"
    screen.unbroken(line(f"{job.kind.capitalize()} job {job.id}: "), state, line(f"{detail}."))
    if job.error:
        screen.error(job.error)


def show_job(screen: Screen, job: Job) -> None:
    _show_curves(screen, [job])
    show_state(screen, job)
    intervals = job.result.get("metrics", {})
    rows = [[name, figure(value) + _interval(intervals.get(name))] for name, value in job.metrics.items()]
    screen.table([], rows)
    for sentence in job.result.get("summary", ()):
        screen.print(line(sentence))
    picture = job.result.get("picture") or job.result.get("plot")
    places = {"Checkpoint": job.checkpoint, "Plot": picture, "Log": job.result.get("log")}
    screen.print(line(", ".join(f"{name} {_word(value)}" for name, value in _chosen(job).items()), "dim"))
    for title, path in places.items():
        if path:
            screen.unbroken(line(f"{title}: {short_path(path)}"))


def show_comparison(screen: Screen, jobs: Sequence[Job]) -> None:
    from ..agent.experiments.report import differences
    from ..training.reports.comparison import compare

    _show_curves(screen, jobs)
    rows = [["state", *(job.state for job in jobs)]]
    rows += [[name, *(_word(job.spec.get(name, "")) for job in jobs)] for name in _differences(jobs)]
    for name in dict.fromkeys(name for job in jobs for name in job.metrics):
        rows.append([name, *(figure(job.metrics[name]) if name in job.metrics else "" for job in jobs)])
    screen.table(["", *(job.id for job in jobs)], rows)
    verdict = compare(jobs, differences(jobs))
    for paragraph in filter(None, [verdict.opening, *verdict.closing]):
        screen.print()
        screen.print(plain(paragraph))


def show_next_step(screen: Screen, job: Job) -> None:
    if not job.has_ended:
        advice = f"To watch it: surefoot jobs show {job.id} --wait"
    elif job.state == "failed":
        advice = f"For its log: surefoot jobs logs {job.id}"
    elif job.state != "succeeded":
        advice = f"To go on: surefoot jobs resume {job.id} --wait"
    elif job.spec.get("architecture") in ("skip-gram", "cbow"):
        advice = f'For nearest words and analogies: surefoot inspect "WORD - WORD + WORD" --model {job.id}'
    elif job.spec.get("architecture") == "encoder-decoder":
        advice = f"To try it: surefoot generate SOURCE --model {job.id}"
    elif job.spec.get("task") == "pretrain":
        advice = f"To sample from it: surefoot generate --model {job.id}"
    else:
        return
    screen.unbroken(line(advice, "dim"))


def save_curves(jobs: Sequence[Job], name: str, overwrite: bool) -> None:
    from ..app.outputs import claim_image
    from ..core.plots import draw
    from ..core.storage import default_home
    from ..training.reports.pictures import plots_of

    image = claim_image(default_home(), name, overwrite)
    if not (plots := plots_of(jobs, _labels(jobs))):
        raise SurefootError("There is no loss to plot: no training has been saved yet.")
    image.write(draw(plots, image.path.suffix[1:].lower()))
    stderr().unbroken(line(f"Saved {short_path(image.path)}"))


def drawn_curves(screen: Screen, jobs: Sequence[Job], height: int = PLOT_ROWS) -> Text:
    """Empty if there is no loss yet, or if the screen's encoding lacks the characters."""
    from ..training.curves import as_text

    if not (runs := _runs(jobs)):
        return Text()
    drawn = as_text(runs, min(screen.width, _WIDEST_PLOT), height, colour=screen.is_terminal)
    is_shown_whole = drawn.encode(screen.encoding, "ignore").decode(screen.encoding) == drawn
    return Text.from_ansi(drawn if is_shown_whole else "", no_wrap=True)


def _show_curves(screen: Screen, jobs: Sequence[Job]) -> None:
    if curves := drawn_curves(screen, jobs):
        screen.unbroken(curves)


def _runs(jobs: Sequence[Job]) -> "Runs":
    from ..training import read_rows

    labels = _labels(jobs)
    return {labels[job.id] if len(jobs) > 1 else "": rows for job in jobs if (rows := read_rows(job.output))}


def _labels(jobs: Sequence[Job]) -> dict[str, str]:
    differing = _differences(jobs)[:2]
    return {
        job.id: " ".join(
            [job.id[:6], *(f"{name} {brief(_word(job.spec.get(name)), 20)}" for name in differing)]
        )
        for job in jobs
    }


def _chosen(job: Job) -> dict[str, Any]:
    """A training spec's defaults include fields that do not apply to its task."""
    from ..training import TrainSpec

    defaults = TrainSpec().model_dump(mode="json") if job.kind == "training" else {}
    return {name: value for name, value in job.spec.items() if value not in (None, defaults.get(name))}


def _differences(jobs: Sequence[Job]) -> list[str]:
    return [name for name, value in jobs[0].spec.items() if any(job.spec.get(name) != value for job in jobs)]


def _gist(job: Job) -> str:
    if job.state != "succeeded":
        return brief(job.error, 60) if job.error else _progress(job)
    return next((f"{name} {figure(value)}" for name, value in job.metrics.items()), "")


def _progress(job: Job) -> str:
    if not (progress := job.progress):
        return ""
    count = f" {progress.done:,.0f} of {progress.total:,.0f}" if progress.total else ""
    return brief(progress.task, 60) + count


def _interval(estimate: dict[str, Any] | None) -> str:
    if not estimate or None in (estimate["low"], estimate["high"]):
        return ""
    return f" (95% interval {figure(estimate['low'])} to {figure(estimate['high'])})"


def _word(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_word, value))
    return (
        figure(value)
        if isinstance(value, float)
        else short_path(value)
        if str(value).startswith("/")
        else str(value)
    )
