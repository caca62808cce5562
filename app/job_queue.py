"""The state folder's job queue."""

from collections.abc import Iterable

from ..jobs import Caps, JobKind, JobQueue
from .settings import Settings
from .state import JOBS_FOLDER


def open_jobs(settings: Settings, kinds: Iterable[JobKind] = (), caps: Caps | None = None) -> JobQueue:
    """Without `kinds` it can watch, stop, resume and erase jobs, and needs nothing of training or evals."""
    return JobQueue(settings.home / JOBS_FOLDER, kinds, caps, _secrets(settings))


def _secrets(settings: Settings) -> dict[str, str]:
    """They reach a job through its environment, and so are never stored."""
    key = settings.api_key and settings.api_key.get_secret_value()
    given = {"SUREFOOT_API_KEY": key, "SUREFOOT_BASE_URL": settings.base_url}
    return {name: value for name, value in given.items() if value}
