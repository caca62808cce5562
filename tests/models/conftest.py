import pytest
from models.tiny import SMALLEST

from surefoot.models import load_model


@pytest.fixture(scope="session")
def smallest():
    """The 135M model as a user gets it, which is int8 on x86."""
    return load_model(SMALLEST, device="cpu")


@pytest.fixture(scope="session")
def exact():
    return load_model(SMALLEST, device="cpu", precision="float32")
