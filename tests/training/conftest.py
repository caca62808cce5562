import pytest
from app.fixtures import loaded, no_outside_settings
from cli.conftest import surefoot
from training.runs import prose, train_tiny

__all__ = ["loaded", "no_outside_settings", "surefoot"]


@pytest.fixture(autouse=True)
def no_plot(monkeypatch):
    """Drawing one takes longer than a tiny run."""
    monkeypatch.setattr("surefoot.training.runner.save_image", lambda runs, file: None)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    file = tmp_path_factory.mktemp("data") / "corpus.txt"
    file.write_text(prose(), encoding="utf-8")
    return file


@pytest.fixture(scope="session")
def trained(corpus, tmp_path_factory):
    """The default block, trained until it spells the corpus's words."""
    changes = {"steps": 150, "width": 32, "batch_size": 8, "learning_rate": 0.02, "dropout": 0}
    return train_tiny(corpus, tmp_path_factory.mktemp("trained"), **changes)
