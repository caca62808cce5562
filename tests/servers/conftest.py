import pytest
from servers.launching import SAMPLE, http_server


@pytest.fixture(scope="session")
def sample_url():
    with http_server([*SAMPLE, "--http"]) as url:
        yield url
