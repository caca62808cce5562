"""Talking to the Ray Jobs API. Ray itself is imported only to submit or to stop a job."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...core import SurefootError
from ..job import Cluster

if TYPE_CHECKING:
    from ray.job_submission import JobSubmissionClient

RELAY_COMMAND = ["-m", f"{__package__}.relay"]
SUBMISSION_FILE = "ray-submission"
STOP_SECONDS = 60
"""How long a stopped job gets to save its work and send it."""

_REQUEST_SECONDS = 60


def check_cluster(cluster: Cluster) -> None:
    """Makes no connection, so that starting a job stays quick."""
    try:
        url = urlsplit(cluster.address)
        is_dashboard = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        url, is_dashboard = None, False
    if not (url and is_dashboard):
        raise SurefootError("The Ray address must be its dashboard's URL, such as http://127.0.0.1:8265.")
    if "@" in url.netloc or url.query:
        raise SurefootError(
            "The Ray address is stored, so it must hold no secret. Set RAY_AUTH_TOKEN instead."
        )
    if find_spec("ray") is None:
        raise SurefootError(
            "Ray is not installed. In Surefoot's folder, run: .venv/bin/pip install -e '.[ray]'"
        )


def connect(cluster: Cluster) -> "JobSubmissionClient":
    from ray.job_submission import JobSubmissionClient

    class Client(JobSubmissionClient):
        def _do_request(self, *args: Any, **options: Any) -> Any:
            return super()._do_request(*args, timeout=_REQUEST_SECONDS, **options)  # Ray sets none.

    for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):  # Either would silently overrule the address.
        os.environ.pop(name, None)
    return Client(cluster.address.rstrip("/"))


def submission_of(folder: Path) -> str | None:
    """The id at Ray of a run of this job that has been neither collected nor stopped."""
    file = folder / SUBMISSION_FILE
    return file.read_text() if file.exists() else None


def stop_submission(cluster: Cluster, folder: Path) -> None:
    if submission := submission_of(folder):
        with suppress(OSError, RuntimeError):  # The cluster is gone, or has forgotten the job.
            connect(cluster).stop_job(submission)
            (folder / SUBMISSION_FILE).unlink(missing_ok=True)
