"""The job queue, as a person and as a model get it."""

from collections.abc import Sequence
from contextlib import closing

from ..core import ToolSpec
from ..jobs import JobQueue
from .experiments.eval_kind import EvalKind
from .experiments.queues import open_capped_jobs
from .experiments.training_kind import TrainingKind
from .job_queue import open_jobs
from .settings import Settings

__all__ = ["open_capped_jobs", "open_own_jobs"]


def open_own_jobs(settings: Settings) -> JobQueue:
    """For a person, whose jobs have no caps and may name any file or model."""
    training = TrainingKind(settings, tools=lambda: _assistant_tools(settings))
    return open_jobs(settings, [training.kind, EvalKind(settings).kind])


def _assistant_tools(settings: Settings) -> Sequence[ToolSpec]:
    from .assemble import Assistant

    with closing(Assistant(settings, on_server_error=lambda error: None)) as assistant:
        return assistant.tools()
