"""The command of a job that runs on a cluster. To its supervisor it is a worker like any other."""

import asyncio
import base64
import logging
import shlex
import sys
import tempfile
import threading
import time
import uuid
from contextlib import aclosing, suppress
from pathlib import Path
from typing import IO

from aiohttp import ClientError
from ray.job_submission import JobStatus

from ...core import Cancelled, SurefootError
from ...core.storage import write_atomically
from ..job import Cluster
from ..store import JobStore
from ..worker import Report, Worker, working
from .parcel import HEARTBEAT, LAST_PIECE, LOG, PARCEL_FILE, PIECE, REPORT, pack_job, unpack_output
from .submission import STOP_SECONDS, SUBMISSION_FILE, connect, stop_submission, submission_of

_PATIENCE_SECONDS = 60
"""How long the cluster may be silent or out of reach."""
_RETRY_SECONDS = 0.5
_NO_REPLY = (OSError, RuntimeError, ClientError)


class Relay:
    def __init__(self, folder: Path, cluster: Cluster, worker: Worker, packed: IO[bytes]) -> None:
        self._folder, self._cluster, self._worker, self._packed = folder, cluster, worker, packed
        self._cancel = worker.context.cancel
        self._lines_read = 0
        self._foreign_line = ""
        self._end: Report | None = None
        self._heard_at = time.monotonic()
        try:
            self._client = connect(cluster)
            self._submission = self._still_out() or self._submit()
        except _NO_REPLY as error:
            raise SurefootError(f"Ray at {cluster.address} did not take the job: {error}") from None

    def run(self) -> None:
        threading.Thread(target=self._stop_when_cancelled, daemon=True).start()
        while not self._end:
            try:
                self._follow()
            except _NO_REPLY as error:
                self._end = self._lost_after(error)
                time.sleep(_RETRY_SECONDS)
        if self._cancel.is_set() and self._end.state != "succeeded":
            stop_submission(self._cluster, self._folder)
            self._worker.report(self._end.model_copy(update={"state": None, "error": None}))
            raise Cancelled
        self._worker.report(self._end)

    def _still_out(self) -> str | None:
        """A run goes on while this machine is off or out of reach, and a resume then collects it."""
        if submission := submission_of(self._folder):
            with suppress(RuntimeError):
                if self._client.get_job_status(submission) not in (JobStatus.STOPPED, JobStatus.FAILED):
                    return submission
        return None

    def _submit(self) -> str:
        self._worker.context.report("Sending the job to Ray")
        submission = f"surefoot-{self._folder.name}-{uuid.uuid4().hex[:6]}"
        with tempfile.TemporaryDirectory() as working_folder:
            pack_job(self._folder, Path(working_folder, PARCEL_FILE))
            self._worker.context.raise_if_cancelled()
            write_atomically(self._folder / SUBMISSION_FILE, submission)
            return self._client.submit_job(
                submission_id=submission,
                entrypoint="exec "
                + shlex.join(["python", "-P", "-m", f"{__package__}.remote", str(self._folder)]),
                runtime_env={
                    "working_dir": working_folder,
                    "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(STOP_SECONDS)},
                },
                entrypoint_num_cpus=self._cluster.cpus,
                entrypoint_num_gpus=self._cluster.gpus,
            )

    def _stop_when_cancelled(self) -> None:
        self._cancel.wait()
        stop_submission(self._cluster, self._folder)

    def _follow(self) -> None:
        info = self._client.get_job_info(self._submission)
        if info.status == JobStatus.PENDING:
            self._heard_at = time.monotonic()
            self._worker.context.report("Waiting for room on the cluster")
            if self._cancel.wait(_RETRY_SECONDS):
                self._end = Report(state="lost")
            return
        if info.start_time and info.driver_agent_http_address:  # Else it never ran, and has no log.
            asyncio.run(self._read_log())
        if not self._end and info.status.is_terminal():
            cause = self._foreign_line if (info.driver_exit_code or 0) > 0 else info.message
            could_not_run = (info.driver_exit_code or 0) > 0 or not info.driver_agent_http_address
            self._end = Report(
                state="failed" if could_not_run else "lost",
                error=f"It ended on the cluster with no result: {cause}",
            )
        if self._end:
            (self._folder / SUBMISSION_FILE).unlink(missing_ok=True)

    async def _read_log(self) -> None:
        """Ray sends the log from its start each time, in chunks that may end within a line."""
        number, rest = 0, ""
        async with aclosing(self._client.tail_job_logs(self._submission)) as chunks:  # type: ignore[type-var]
            while not self._end and (chunk := await asyncio.wait_for(anext(chunks, ""), _PATIENCE_SECONDS)):
                self._heard_at = time.monotonic()
                *lines, rest = (rest + chunk).split("\n")
                for line in lines:
                    if (number := number + 1) > self._lines_read:
                        self._lines_read = number
                        self._on_line(line)

    def _on_line(self, line: str) -> None:
        tag, space, text = line.partition(" ")
        tag += space
        if tag == REPORT:
            if (report := Report.model_validate_json(text)).state:
                self._end = report
            else:
                self._worker.report(report)
        elif tag in (PIECE, LAST_PIECE):
            self._on_piece(base64.b64decode(text), is_last=tag == LAST_PIECE)
        elif tag == LOG:
            print(text, file=sys.stderr)
        elif tag != HEARTBEAT:
            self._foreign_line = line
            print(line, file=sys.stderr)

    def _on_piece(self, piece: bytes, is_last: bool) -> None:
        try:
            self._packed.write(piece)
            if is_last:
                unpack_output(self._packed, self._folder)
                self._packed.seek(0)
                self._packed.truncate()
        except OSError as error:  # It must not pass for a fault of the network, and be retried.
            raise SurefootError(f"Cannot keep the job's output: {error.strerror}.") from None

    def _lost_after(self, error: Exception) -> Report | None:
        if "status code 404" in str(error):
            return Report(state="lost", error="The Ray cluster no longer knows it, as after a restart.")
        if time.monotonic() - self._heard_at > _PATIENCE_SECONDS or self._cancel.is_set():
            return Report(state="lost", error="The Ray cluster is out of reach. The job may still run there.")
        return None


def main(folder: Path) -> None:
    cluster = JobStore(folder.parent).get(folder.name).cluster
    assert cluster
    logging.disable(logging.WARNING)  # Ray's client would advise leaving the parcel out, for its size.
    with (
        working(before_dying=lambda: stop_submission(cluster, folder)) as worker,
        tempfile.TemporaryFile(dir=folder) as packed,
    ):
        Relay(folder, cluster, worker, packed).run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
