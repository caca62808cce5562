import pytest
from app.fixtures import loaded, no_outside_settings
from app.standins import requested_program
from cli.conftest import surefoot
from delegation import trainer
from scripted import programmer

from surefoot.agent import Agent
from surefoot.app import load_settings
from surefoot.app.agents.sub_agent import build_sub_agent, unattended
from surefoot.app.jobs import open_capped_jobs

__all__ = ["loaded", "no_outside_settings", "surefoot"]


@pytest.fixture(autouse=True)
def queue(home):
    """No job outlives its test."""
    queue = open_capped_jobs(load_settings())
    yield queue
    for job in reversed(queue.store.unfinished()):
        queue.cancel(job.id)


@pytest.fixture
def scripted_trainer(monkeypatch):
    trainer.install(monkeypatch.setattr)


@pytest.fixture
def sub_agent(scripted_trainer):
    """With the real tools, sandbox and queue. Each request is the program that the model writes for it."""

    def build(confirm=unattended, **flags):
        settings, base = load_settings(**flags), Agent(programmer(requested_program, is_given=False))
        return build_sub_agent(settings, base, open_capped_jobs(settings), confirm)

    return build
