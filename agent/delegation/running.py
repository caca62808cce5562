"""Starting the jobs of one request, all or none, and seeing them to their end without the model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...core import CallContext, Progress, ToolCall, ToolError, ToolResult, Waiting
from ...jobs import Job, Plan
from ...jobs.job import duration
from ...tools.jobs import MAX_WAIT_SECONDS
from ..limits import LimitReached
from ..turn import Steps, Turn
from . import reports
from .reports import Report
from .runs import Arguments, Unclear

LONG_SECONDS = 120


@dataclass(frozen=True)
class Proposal:
    """Work that is long, or whose length is not known."""

    jobs: Sequence[str]
    seconds: float
    """Of the training. Evals have no estimate."""
    has_eval: bool

    @property
    def estimate(self) -> str:
        if self.has_eval and not self.seconds:
            return "I cannot tell how long an eval will take."
        return (
            f"This would take about {duration(self.seconds)}{', and then the eval' if self.has_eval else ''}."
        )


Confirm = Callable[[Proposal], bool]
Planner = Callable[[str, Sequence[Arguments]], list[Plan]]
"""Given a kind of job and several specs. It refuses what starting them all would, and starts nothing."""


def call(turn: Turn, tool: str, **arguments: Any) -> Steps[dict[str, Any]]:
    return _data((yield from turn.call(ToolCall(name=tool, arguments=arguments))))


def _data(result: ToolResult) -> dict[str, Any]:
    if result.failure:
        raise ToolError(result.text, result.failure)
    return result.data or {}


@dataclass
class Experiment:
    turn: Turn
    planner: Planner
    confirm: Confirm
    jobs: dict[str, Job] = field(default_factory=dict)
    """Those started so far, as last seen."""
    _labels: dict[str, str] = field(default_factory=dict)

    def train(self, runs: Sequence[Arguments], evaluation: Arguments | None = None) -> Steps[Report]:
        """With `evaluation`, each model that comes of it is then evaluated."""
        self.turn.context.report("Planning the runs")
        plans = self.planner("training", runs)
        specs = [plan.spec.model_dump() for plan in plans]
        given = list(dict.fromkeys(name for run in runs for name in run))
        varied = [name for name in given if any(run.get(name) != runs[0].get(name) for run in runs)]
        labels = [reports.label(spec, varied or [name for name in given if name != "data"]) for spec in specs]
        if len(set(labels)) < len(labels):
            raise Unclear(f"Two of the runs would be the same ({labels[0]}). Give the values to compare.")
        if evaluation:
            self.planner("eval", [evaluation])
        described = [reports.label(spec, list(dict.fromkeys([*given, "steps"]))) for spec in specs]
        self._ask(Proposal(described, sum(plan.seconds or 0 for plan in plans), evaluation is not None))
        yield from self._start("start_training", runs)
        yield from self._see_through(labels)
        if evaluation:
            trained = [job for job in self.jobs.values() if job.state == "succeeded"]
            for job in trained:
                [id] = yield from self._start("start_eval", [evaluation | {"model": job.id}])
                self._labels[id] = f"{evaluation['suite']} eval of {job.id}"
            yield from self._wait()
        return self._outcome(varied)

    def evaluate(self, evaluations: Sequence[Arguments]) -> Steps[Report]:
        self.planner("eval", evaluations)
        labels = [f"{each['suite']} eval of {each.get('model', 'the assistant')}" for each in evaluations]
        self._ask(Proposal(labels, 0, has_eval=True))
        yield from self._start("start_eval", evaluations)
        yield from self._see_through(labels)
        return self._outcome()

    def resume(self, jobs: Sequence[Job]) -> Steps[Report]:
        seconds = sum(max((job.estimated_seconds or 0) - job.seconds, 0) for job in jobs)
        has_eval = any(job.kind == "eval" for job in jobs)
        self._ask(Proposal([f"the rest of job {job.id}" for job in jobs], seconds, has_eval))
        yield from self._start("resume_job", [{"id": job.id} for job in jobs])
        yield from self._see_through([""] * len(jobs))
        return self._outcome()

    def _outcome(self, varied: Sequence[str] = ()) -> Report:
        return reports.outcome(list(self.jobs.values()), self._labels, varied)

    def _see_through(self, labels: Sequence[str]) -> Steps[None]:
        self._labels = dict(zip(self.jobs, labels, strict=True))
        yield Waiting(reports.under_way(list(self.jobs.values()), self._labels))
        yield from self._wait()

    def _ask(self, proposal: Proposal) -> None:
        if proposal.has_eval or proposal.seconds > LONG_SECONDS:
            with self.turn.context.budget.paused():
                if not self.confirm(proposal):
                    raise LimitReached("unconfirmed", f"{proposal.estimate} That was not confirmed.")

    def _start(self, tool: str, specs: Sequence[Arguments]) -> Steps[list[str]]:
        """Half a comparison answers nothing, so after a refusal, a limit or Ctrl-C the rest is cancelled."""
        started: list[str] = []
        try:
            for spec in specs:
                started.append(self._keep((yield from call(self.turn, tool, **spec))).id)
        except BaseException:
            for id in reversed(started):
                self._unrecorded("cancel_job", CallContext(), id=id)
            raise
        return started

    def _wait(self) -> Steps[None]:
        waited_for = [job for job in self.jobs.values() if not job.has_ended]
        for number, job in enumerate(waited_for, 1):
            name = f"job {number} of {len(waited_for)}" if len(waited_for) > 1 else f"job {job.id}"
            if (yield from self._ended(job.id, name)).state == "lost":
                # It was killed, which says nothing against its spec. A job that failed would fail again.
                result = yield from self.turn.call(ToolCall(name="resume_job", arguments={"id": job.id}))
                if not result.failure:
                    yield from self._ended(job.id, name)

    def _ended(self, id: str, name: str) -> Steps[Job]:
        """However long the wait, it costs one step, no token and none of the run's time."""
        context = self.turn.context

        def relay(progress: Progress) -> None:
            context.on_progress(replace(progress, task=f"{progress.task} ({name})"))

        with context.budget.paused():
            waiting = CallContext(relay, context.cancel)
            while not self._unrecorded("job_status", waiting, id=id, wait_seconds=MAX_WAIT_SECONDS).has_ended:
                context.raise_if_cancelled()
        return self._keep((yield from call(self.turn, "job_status", id=id)))

    def _unrecorded(self, tool: str, context: CallContext, **arguments: Any) -> Job:
        return self._keep(_data(self.turn.tools.call_tool(tool, arguments, context)))

    def _keep(self, record: Mapping[str, Any]) -> Job:
        job = Job.model_validate(record)
        self.jobs[job.id] = job
        return job
