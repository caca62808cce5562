import pytest
from app.fixtures import loaded, no_outside_settings
from cli.conftest import surefoot
from jobs.chores import CHORE
from jobs.watching import write_corpus

from surefoot.jobs import JobQueue

__all__ = ["loaded", "no_outside_settings", "surefoot"]


@pytest.fixture(autouse=True)
def queue(home):
    """The state folder's own queue, so the command line sees its jobs. None outlives its test."""
    queue = JobQueue(home / "jobs", [CHORE])
    yield queue
    for job in reversed(queue.store.unfinished()):
        queue.cancel(job.id)


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "my notes" / "corpus.txt")
