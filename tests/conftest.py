import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from surefoot.models import load_model

# `python -m pytest` puts the checkout on the path, where app/ and models/ would hide the tests' folders.
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parents[1]]

# A shell's background job ignores Ctrl-C, and the processes that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test gets a state folder of its own."""
    monkeypatch.setenv("SUREFOOT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SUREFOOT_KEEP_LOADED_SECONDS", "0")  # so that no process outlives a test
    return tmp_path / "home"


@pytest.fixture(scope="session")
def smallest():
    """The 135M model as a user gets it, which is int8."""
    return load_model("HuggingFaceTB/SmolLM2-135M-Instruct", device="cpu")
