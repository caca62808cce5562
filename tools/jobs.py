"""`start_training`, `start_eval`, `job_status`, `job_logs`, `cancel_job`, `resume_job` and `list_jobs`."""

from inspect import Parameter, Signature
from typing import Annotated, Any

from pydantic import BaseModel, Field

from ..core import CallContext, Toolset
from ..jobs import Job, JobKind, JobQueue
from .function import Tool, tool
from .toolbox import Toolbox

MAX_WAIT_SECONDS = 600
MAX_LOG_CHARS = 20_000

JobId = Annotated[str, Field(description="The id of a job")]


class JobWithLog(Job, frozen=True):
    log: str

    def as_text(self) -> str:
        return f"{super().as_text()}\n{self.log}"


class JobList(BaseModel, frozen=True):
    jobs: list[Job]

    def as_text(self) -> str:
        return "\n".join(job.as_text() for job in self.jobs) or "There are no jobs."


def job_tools(queue: JobQueue) -> Toolset:
    """A `start_<kind>` for each of the queue's kinds, and five tools for jobs of any kind."""
    looks_only = tool(read_only=True, destructive=False, open_world=False, polls=True)

    @looks_only
    def job_status(
        id: JobId,
        wait_seconds: Annotated[
            float, Field(ge=0, le=MAX_WAIT_SECONDS, description="Wait up to this long for it to end")
        ] = 0,
        *,
        context: CallContext,
    ) -> Job:
        """Get a job's state, progress, metrics and checkpoint. It can wait for the job to end."""
        return queue.wait(id, wait_seconds, context)

    @looks_only
    def job_logs(id: JobId, lines: Annotated[int, Field(ge=1, le=1000)] = 40) -> JobWithLog:
        """Read the last lines of a job's log."""
        log = "\n".join(queue.log(id).lines()[-lines:])
        if len(log) > MAX_LOG_CHARS:
            log = "[cut]" + log[-MAX_LOG_CHARS:]
        return JobWithLog(**dict(queue.store.get(id)), log=log)

    @tool(open_world=False)
    def cancel_job(id: JobId, *, context: CallContext) -> Job:
        """Stop a queued or running job. Its last checkpoint is kept, and it can be resumed."""
        return queue.cancel(id, context)

    @tool(destructive=False, open_world=False)
    def resume_job(id: JobId) -> Job:
        """Go on with a cancelled, lost or failed job from its last save. Returns the job at once."""
        return queue.resume(id)

    @looks_only
    def list_jobs(limit: Annotated[int, Field(ge=1, le=100)] = 10) -> JobList:
        """List the latest jobs, newest first."""
        return JobList(jobs=queue.store.newest_first(limit))

    starters = [_start_tool(queue, kind) for kind in queue.kinds.values()]
    return Toolbox(*starters, job_status, job_logs, cancel_job, resume_job, list_jobs)


def _start_tool(queue: JobQueue, kind: JobKind) -> Toolset:
    """Its parameters are the spec's fields, since small models fill in flat arguments best."""
    fields = {name: field for name, field in kind.spec.model_fields.items() if name not in kind.withheld}

    def start(**arguments: Any) -> Job:
        # A spec may treat a field that was left out differently from one that was given.
        given = {name: value for name, value in arguments.items() if value != fields[name].default}
        return queue.start(kind.name, given)

    parameters = [
        Parameter(
            name, Parameter.KEYWORD_ONLY, default=Parameter.empty if field.is_required() else field.default
        )
        for name, field in fields.items()
    ]
    start.__dict__["__signature__"] = Signature(parameters)
    annotations = {name: Annotated[field.annotation, field] for name, field in fields.items()}
    start.__annotations__ = annotations | {"return": Job}
    return Tool(
        start, name=f"start_{kind.name}", description=kind.description, destructive=False, open_world=False
    )
