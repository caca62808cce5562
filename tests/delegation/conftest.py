import pytest
from app.fixtures import loaded, no_outside_settings
from app.standins import guess, no_opinion
from cli.conftest import surefoot
from delegation import trainer
from scripted import ScriptedModel

from surefoot.agent import Agent
from surefoot.agent.experiments import Judges
from surefoot.app import load_settings
from surefoot.app.delegating import build_sub_agent, unattended
from surefoot.app.jobs import open_capped_jobs
from surefoot.retrieval import Embedder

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


@pytest.fixture(scope="session")
def judges(tmp_path_factory):
    return Judges(Embedder(), tmp_path_factory.mktemp("judges"))


@pytest.fixture
def sub_agent(judges, scripted_trainer):
    """With the real classifiers, tools and queue, and a language model that favours no option."""

    def build(confirm=unattended, choose=no_opinion, **flags):
        settings, base = load_settings(**flags), Agent(ScriptedModel(guess, choose))
        return build_sub_agent(settings, base, open_capped_jobs(settings), judges, confirm)

    return build
