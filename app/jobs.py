"""The job queue, as a person, a model and an agent under evaluation each get it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..jobs import Caps, JobKind, JobQueue, Plan
from .settings import Settings

JOBS_FOLDER = "jobs"
TINY_CAPS = Caps(seconds=60, disk_bytes=200_000_000, queue_length=8)


def open_jobs(settings: Settings) -> JobQueue:
    """To watch, stop, resume and erase jobs. It starts none, and so imports nothing of training or evals."""
    return JobQueue(settings.home / JOBS_FOLDER, environment=_secrets(settings))


def open_own_jobs(settings: Settings) -> JobQueue:
    """For a person, whose jobs have no caps and may name any file or model."""
    from .job_kinds import JobKinds

    kinds = JobKinds(settings)
    return JobQueue(settings.home / JOBS_FOLDER, [kinds.training, kinds.eval], None, _secrets(settings))


def open_capped_jobs(settings: Settings) -> JobQueue:
    """For a model or an MCP client."""
    from .job_kinds import JobKinds

    folder = settings.home / JOBS_FOLDER
    caps = Caps(
        seconds=settings.job_minutes * 60,
        disk_bytes=round(settings.job_disk_gb * 1e9),
        queue_length=settings.job_queue_length,
    )
    kinds = JobKinds(settings, confined_to=folder)
    return JobQueue(folder, [kinds.training, kinds.eval], caps, _secrets(settings))


@contextmanager
def throwaway_jobs(settings: Settings, folder: Path, caps: Caps = TINY_CAPS) -> Iterator[JobQueue]:
    """For an agent under evaluation. It cannot start evals, and its jobs end with the block.

    A long job is stopped at the cap instead of being refused, so that the agent is judged on what it asked for.
    """
    from .job_kinds import JobKinds

    training: JobKind = JobKinds(settings, confined_to=folder).training

    def plan(fields: Mapping[str, Any], on_cluster: bool) -> Plan:
        whole = training.plan(fields, on_cluster)
        return replace(whole, seconds=min(whole.seconds or 0, caps.seconds))

    queue = JobQueue(folder, [replace(training, plan=plan)], caps)
    try:
        yield queue
    finally:
        for job in reversed(queue.store.unfinished()):  # The last first, so that none gets its turn.
            queue.cancel(job.id)


def _secrets(settings: Settings) -> dict[str, str]:
    """They reach a job through its environment, and so are never stored."""
    key = settings.api_key and settings.api_key.get_secret_value()
    given = {"SUREFOOT_API_KEY": key, "SUREFOOT_BASE_URL": settings.base_url}
    return {name: value for name, value in given.items() if value}
