"""Starting, watching, stopping and resuming jobs."""

import math
import os
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..core import CallContext, Progress, SurefootError, ToolError
from ..core.storage import open_private, write_atomically
from .job import ORDER_FILE, OUTPUT_FOLDER, Caps, Cluster, Job, duration
from .kinds import JobKind, Plan
from .log import JobLog
from .ray.parcel import check_inputs
from .ray.submission import check_cluster, stop_submission
from .store import JobStore
from .worker import Order

MAX_UNFINISHED = 64  # Each has a supervisor process.

_POLL_SECONDS = 0.1


class JobQueue:
    """Jobs run one at a time, in the order of starting. Those sent to a cluster wait there instead.

    With `caps`, every job that this object starts has them. `environment` reaches a job's processes and is
    never stored, so it is the way to pass a secret.
    """

    def __init__(
        self,
        folder: Path,
        kinds: Iterable[JobKind] = (),
        caps: Caps | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.store = JobStore(folder)
        self.kinds = {kind.name: kind for kind in kinds}
        self.caps = caps
        self._environment = dict(environment or {})

    def plan(self, kind: str, fields: Mapping[str, Any], cluster: Cluster | None = None) -> Plan:
        """Refuses all that `start` would, and starts nothing."""
        if kind not in self.kinds:
            raise ToolError(f"No {kind} job can be started here.", "denied")
        if cluster:
            check_cluster(cluster)
        plan = self.kinds[kind].plan(fields, cluster is not None)
        if cluster:
            check_inputs(plan.inputs)
        if self.caps:
            self._check_caps(plan, self.caps)
        self.check_room(1, self.caps)
        return plan

    def check_room(self, count: int, caps: Caps | None) -> None:
        """Refuses if the queue cannot take `count` more jobs that have these caps."""
        unfinished = self.store.unfinished()
        limits = [(len(unfinished), MAX_UNFINISHED)]
        if caps:
            limits.append((sum(job.caps is not None for job in unfinished), caps.queue_length))
        for present, most in limits:
            if present + count > most:
                message = f"The queue holds {present} of at most {most} jobs. Wait for one, or cancel one."
                raise ToolError(message, "limit")

    def start(self, kind: str, fields: Mapping[str, Any], cluster: Cluster | None = None) -> Job:
        return self.start_planned(kind, self.plan(kind, fields, cluster), cluster)

    def start_planned(self, kind: str, plan: Plan, cluster: Cluster | None = None) -> Job:
        id = uuid.uuid4().hex[:12]
        folder, spec = self.store.folder_of(id), plan.spec.model_dump(mode="json")
        order = Order(
            kind=kind,
            spec=spec,
            settings=dict(plan.settings),
            command=list(plan.command),
            inputs=sorted(plan.inputs) if cluster else [],
        )
        job = Job(
            id=id,
            kind=kind,
            spec=spec,
            created=datetime.now(UTC).replace(microsecond=0),
            estimated_seconds=plan.seconds,
            max_seconds=self.caps.seconds if self.caps else None,
            output=folder / OUTPUT_FOLDER,
            caps=self.caps,
            cluster=cluster,
        )
        try:
            for each in (self.store.folder, folder, job.output):
                each.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(folder / ORDER_FILE, order.model_dump_json(indent=2))
            self._launch(job)
        except (SurefootError, OSError):
            shutil.rmtree(folder, ignore_errors=True)
            self.store.delete(id)
            raise
        return job

    def resume(self, id: str) -> Job:
        """Queues an ended job again. Its command finds the earlier work in the job's folder.

        A queue without caps is a person's, and lifts the job's time cap.
        """
        job, max_seconds = self.store.get(id), self.caps.seconds if self.caps else None
        if self.caps and not job.caps:
            raise ToolError(f"The user started job {id}, so only the user can resume it.", "denied")
        if max_seconds and job.seconds >= max_seconds:
            message = f"Job {id} has used up its time cap. The user can run `surefoot jobs resume {id}`."
            raise ToolError(message, "limit")
        if not (self.store.folder_of(id) / ORDER_FILE).exists():
            raise SurefootError(f"Job {id} cannot be resumed, as its folder has been deleted.")
        if job.cluster:
            check_cluster(job.cluster)
        job = job.model_copy(
            update={"state": "queued", "error": None, "progress": None, "max_seconds": max_seconds}
        )
        self._launch(job, is_resumed=True)
        return job

    def wait(self, id: str, seconds: float = math.inf, context: CallContext | None = None) -> Job:
        """The job once it has ended, or as it is after `seconds`. Cancelling the wait leaves it running."""
        context, deadline = context or CallContext(), time.monotonic() + seconds
        while not (job := self.store.get(id)).has_ended and time.monotonic() < deadline:
            context.on_progress(self._progress_of(job))
            context.cancel.wait(_POLL_SECONDS)
            context.raise_if_cancelled()
        return job

    def cancel(self, id: str, context: CallContext | None = None) -> Job:
        """Returns once every process of the job has ended. A job that has ended stays as it is."""
        job = self.store.get(id)
        if job.state == "lost" and job.cluster:
            stop_submission(job.cluster, self.store.folder_of(id))  # It can outlive this machine's processes.
        self.store.ask_to_stop(id)
        return self.wait(id, context=context)

    def remove(self, id: str) -> None:
        """Stops the job, and erases its record, its log and all that it wrote."""
        self.cancel(id)
        if (folder := self.store.folder_of(id)).exists():
            shutil.rmtree(folder)
        self.store.delete(id)

    def log(self, id: str) -> JobLog:
        return JobLog(self.store.folder_of(self.store.get(id).id))

    def _progress_of(self, job: Job) -> Progress:
        if job.state == "queued" and not job.cluster and (first := self.store.first_in_line()):
            return Progress("Starting" if first.id == job.id else f"Waiting behind job {first.id}")
        return job.progress or Progress("Starting")

    def _check_caps(self, plan: Plan, caps: Caps) -> None:
        if plan.seconds and plan.seconds > caps.seconds:
            raise ToolError(
                f"It would take about {duration(plan.seconds)}, over the cap of {duration(caps.seconds)}. "
                "Ask for less, or have the user start it.",
                "limit",
            )
        room = caps.disk_bytes - self.store.capped_bytes()
        if plan.disk_bytes >= room:
            raise ToolError(
                f"It needs {plan.disk_bytes / 1e6:,.0f} MB of disk, and the cap leaves {max(room, 0) / 1e6:,.0f} MB. "
                "The user can erase an old job with `surefoot forget ID`.",
                "limit",
            )

    def _launch(self, job: Job, is_resumed: bool = False) -> None:
        def check() -> None:
            if is_resumed and (state := self.store.get(job.id).state) not in ("failed", "cancelled", "lost"):
                now = "has succeeded" if state == "succeeded" else f"is {state}"
                raise SurefootError(f"Job {job.id} {now}, so there is nothing to resume.")
            self.check_room(1, job.caps)

        folder = self.store.folder_of(job.id)
        supervisor = [sys.executable, "-P", "-m", f"{__package__}.supervisor", str(folder)]
        with self.store.enqueuing(job, check) as lock, open_private(JobLog(folder).file, "a") as log:
            # The shell exits at once, so the supervisor is no child of ours: a client that kills the
            # server's process group or tree cannot reach it, and nobody has to reap it.
            subprocess.run(
                ["/bin/sh", "-c", '"$@" &', "sh", *supervisor],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                cwd=folder,
                env=os.environ | self._environment,
                pass_fds=[lock],
                start_new_session=True,
                check=True,
            )
