"""The jobs of an agent under evaluation: on a queue with tiny caps, which is erased afterwards."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...agent import Agent
from ...evals.suite import Setup
from ...jobs import Caps, JobQueue, Plan
from ...jobs.store import JobStore
from ..agents.sub_agent import build_sub_agent
from ..settings import Settings
from ..state import JOBS_FOLDER

TINY_CAPS = Caps(seconds=60, disk_bytes=1_000_000_000, queue_length=8)


@contextmanager
def throwaway_jobs(settings: Settings, folder: Path, caps: Caps = TINY_CAPS) -> Iterator[JobQueue]:
    """For an agent under evaluation. It cannot start evals, and its jobs end with the block.

    A long job is stopped at the cap instead of being refused, so that the agent is judged on what it asked for.
    """
    from .training_kind import TrainingKind

    training = TrainingKind(settings, JobStore(folder)).kind

    def plan(fields: Mapping[str, Any], on_cluster: bool) -> Plan:
        whole = training.plan(fields, on_cluster)
        return replace(whole, seconds=min(whole.seconds or 0, caps.seconds))

    queue = JobQueue(folder, [replace(training, plan=plan)], caps)
    try:
        yield queue
    finally:
        for job in reversed(queue.store.unfinished()):  # The last first, so that none gets its turn.
            queue.cancel(job.id)


@contextmanager
def sub_agent_under_test(setup: Setup) -> Iterator[tuple[Agent, JobQueue]]:
    """On the sample notes, and on a queue with tiny caps that is erased afterwards."""
    with TemporaryDirectory(dir=setup.scratch) as home:
        settings = Settings(home=Path(home))
        with throwaway_jobs(settings, settings.home / JOBS_FOLDER) as queue:
            yield build_sub_agent(settings, setup.base_agent(), queue, lambda proposal: True), queue
