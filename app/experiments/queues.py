"""The job queue that a model or an MCP client gets."""

from ...jobs import Caps, JobQueue
from ...jobs.store import JobStore
from ..job_queue import open_jobs
from ..settings import Settings
from ..state import JOBS_FOLDER


def open_capped_jobs(settings: Settings) -> JobQueue:
    from .eval_kind import EvalKind  # Most questions start no job.
    from .training_kind import TrainingKind

    store = JobStore(settings.home / JOBS_FOLDER)
    caps = Caps(
        seconds=settings.job_minutes * 60,
        disk_bytes=round(settings.job_disk_gb * 1e9),
        queue_length=settings.job_queue_length,
    )
    return open_jobs(settings, [TrainingKind(settings, store).kind, EvalKind(settings, store).kind], caps)
