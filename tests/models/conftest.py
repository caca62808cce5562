import pytest
from models.tiny import SMALLEST

from surefoot.models import load_model


@pytest.fixture(scope="session")
def exact():
    return load_model(SMALLEST, device="cpu", precision="float32")
