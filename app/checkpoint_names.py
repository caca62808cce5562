"""Naming a model by the job that trained it."""

import re
from pathlib import Path

from ..core import SurefootError
from ..jobs.store import JobStore
from .state import JOBS_FOLDER, absolute

_JOB_NAME = re.compile("last|[0-9a-f]+")


def checkpoint_named(home: Path, name: str) -> str:
    """A job's id, its start or `last` stands for the job's checkpoint. Any other name is left as it is."""
    if not _JOB_NAME.fullmatch(name) or absolute(name).is_dir():
        return name
    job = JobStore(home / JOBS_FOLDER).named(name)
    if not job.checkpoint:
        raise SurefootError(f"The {job.kind} job {job.id} has no checkpoint.")
    return str(job.checkpoint)
