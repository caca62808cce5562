"""`jobs`, and starting a job for `train` and `eval run`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from .options import Json, Overwrite

if TYPE_CHECKING:
    from ..app.settings import Settings
    from ..jobs import Job, JobQueue

jobs_app = Typer(help="Watch, stop and resume training and eval jobs.", rich_markup_mode=None)

_NAMING = "A job's id, the start of it, or `last`."
_INTERRUPTED = 130
JobName = Annotated[str, Argument(metavar="JOB", help=_NAMING)]
Wait = Annotated[bool, Option("--wait", help="Show its progress until it ends.")]


@jobs_app.command("list")
def list_jobs(
    limit: Annotated[int, Option(metavar="N", min=1, max=10**6, help="How many jobs to list.")] = 50,
    as_json: Json = False,
) -> None:
    """List the latest jobs, newest first."""
    from .job_views import show_jobs
    from .screen import print_json, stdout

    jobs = _queue().store.newest_first(limit)
    if as_json:
        print_json({"jobs": jobs})
    else:
        show_jobs(stdout(), jobs)


@jobs_app.command()
def show(
    names: Annotated[list[str], Argument(metavar="JOB...", help=f"{_NAMING} Name several to compare them.")],
    wait: Wait = False,
    plot: Annotated[
        str | None,
        Option(metavar="FILE", help="Save the loss curves and the other plots as a .png, .svg or .pdf."),
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Show a job's state, metrics, loss curves and checkpoint."""
    from .job_monitor import watch
    from .job_views import save_curves, show_comparison
    from .screen import print_json, stdout

    queue = _queue()
    jobs = [queue.store.named(name) for name in names]
    if wait:
        jobs = [watch(queue, job) for job in jobs]
    if plot:
        save_curves(jobs, plot, overwrite)
    if len(jobs) == 1:
        _print(jobs[0], as_json)
    elif as_json:
        print_json({"jobs": jobs})
    else:
        show_comparison(stdout(), jobs)


@jobs_app.command()
def logs(
    name: JobName,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on printing until the job ends.")] = False,
    as_json: Json = False,
) -> None:
    """Print a job's log."""
    from .screen import print_json, stdout
    from .text import line

    queue, screen = _queue(), stdout()
    id = queue.store.named(name).id
    lines = queue.log(id).follow(until=lambda: not follow or queue.store.get(id).has_ended)
    if as_json:
        log = "\n".join(lines)
        print_json(queue.store.get(id).model_dump() | {"log": log})
        return
    for text in lines:
        screen.unbroken(line(text))


@jobs_app.command()
def cancel(name: JobName, as_json: Json = False) -> None:
    """Stop a queued or running job. Its work so far is kept, and it can be resumed."""
    queue = _queue()
    _print(_stop(queue, queue.store.named(name)), as_json, is_brief=True)


@jobs_app.command()
def resume(name: JobName, wait: Wait = False, as_json: Json = False) -> None:
    """Go on with a cancelled, lost or failed job from its last save."""
    queue = _queue()
    _see_through(queue, queue.resume(queue.store.named(name).id), not wait, as_json)


@jobs_app.command()
def work(folder: Annotated[str, Argument(metavar="FOLDER", help="A job's folder.")]) -> None:
    """Do a job's work in this process, with no queue. This is the command that every job runs."""
    from ..app.state import absolute
    from ..jobs.worker import working
    from .failures import describe

    with working(describe) as worker:
        from ..app.experiments.worker import work  # Only now, so that a failure to import is reported too.

        work(absolute(folder), worker)


def submit(
    settings: "Settings",
    kind: str,
    fields: Mapping[str, Any],
    detach: bool,
    as_json: bool,
    ray_address: str | None,
    ray_cpus: int,
    ray_gpus: int,
) -> None:
    from ..app.jobs import open_own_jobs
    from ..app.state import writing_to
    from ..core import SurefootError
    from ..jobs import Cluster
    from .activity import Activity
    from .screen import stderr
    from .text import line

    if ray_address is None and (ray_cpus, ray_gpus) != (1, 0):
        raise SurefootError("--ray-cpus and --ray-gpus reserve room on a cluster, so give --ray-address too.")
    queue = open_own_jobs(settings)
    cluster = None if ray_address is None else Cluster(address=ray_address, cpus=ray_cpus, gpus=ray_gpus)
    with Activity(stderr()) as activity:
        activity.doing("Checking the spec and the data")
        plan = queue.plan(kind, fields, cluster)
        activity.context.raise_if_cancelled()
    for remark in plan.remarks:
        stderr().unbroken(line(remark, "dim"))
    with writing_to(settings.home):
        job = queue.start_planned(kind, plan, cluster)
    _see_through(queue, job, detach, as_json)


def _see_through(queue: "JobQueue", job: "Job", detach: bool, as_json: bool) -> None:
    """Ctrl-C stops the job, as it would a plain command. A closed terminal does not."""
    from ..core import Cancelled
    from .job_monitor import watch
    from .job_views import show_start
    from .screen import stderr

    if detach:
        _print(job, as_json, is_brief=True)
        return
    show_start(stderr(), job)
    try:
        job = watch(queue, job)
    except (Cancelled, KeyboardInterrupt):
        _print(_stop(queue, job), as_json, is_brief=True)
        raise Exit(_INTERRUPTED) from None
    _print(job, as_json)
    if job.state != "succeeded":
        if as_json:
            stderr().error(job.error or f"Job {job.id} was cancelled.")
        raise Exit(1)


def _stop(queue: "JobQueue", job: "Job") -> "Job":
    from ..core import CallContext
    from .activity import Activity
    from .screen import stderr

    with Activity(stderr()) as activity:
        activity.doing("Stopping, and saving the work so far")
        return queue.cancel(job.id, CallContext(cancel=activity.context.cancel))


def _print(job: "Job", as_json: bool, is_brief: bool = False) -> None:
    from .job_views import show_job, show_next_step, show_state
    from .screen import print_json, stderr, stdout

    if as_json:
        print_json(job)
    else:
        (show_state if is_brief else show_job)(stdout(), job)
    show_next_step(stderr(), job)


def _queue() -> "JobQueue":
    from ..app.job_queue import open_jobs
    from ..app.settings import load_settings

    return open_jobs(load_settings())
