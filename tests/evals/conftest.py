import pytest
from app.fixtures import no_outside_settings
from cli.conftest import Outcome
from scripted import ScriptedModel

from surefoot.app.experiments import suites
from surefoot.cli.main import run

__all__ = ["no_outside_settings"]


@pytest.fixture
def use_model(monkeypatch):
    """Makes a model, or a scripted one with these functions, the one under test."""

    def use(reply, choose=None):
        model = ScriptedModel(reply, choose) if callable(reply) else reply
        monkeypatch.setattr(suites, "open_model", lambda settings, context: model)
        return model

    return use


@pytest.fixture
def evals(capsys):
    """`surefoot eval ...` in this process."""
    return lambda *arguments: Outcome(run(["eval", *map(str, arguments)]), *capsys.readouterr())
