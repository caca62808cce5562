"""Starting the jobs of one request, all or none, and seeing them to their end without the model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...core import CallContext, Progress, ToolCall, ToolError, ToolResult, Waiting
from ...jobs import Job, Plan
from ...jobs.job import duration
from ...tools.jobs import MAX_WAIT_SECONDS
from ..limits import LimitReached
from ..planner.functions import LATER_MARK
from ..turn import Steps, Turn
from . import report
from .report import Report, Verdict
from .spec import Arguments, with_fitting_defaults

LONG_SECONDS = 120
_TRAIN, _EVALUATE, _CANCEL, _RESUME = "start_training", "start_eval", "cancel_job", "resume_job"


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
PlanJobs = Callable[[str, Sequence[Arguments]], list[Plan]]
"""Given a kind of job and several specs. It refuses what starting them all would, and starts nothing."""
Conclude = Callable[[Sequence[Job], Sequence[str]], Verdict]
"""Given jobs that have ended, and the settings that were varied."""
Review = Callable[[Turn, Sequence[Plan], Sequence[str]], Steps[Conclude]]
"""Given the plans, and the settings that were varied. It may use the model, which is gone once the waiting begins."""


def call(turn: Turn, tool: str, **arguments: Any) -> Steps[dict[str, Any]]:
    return data_of((yield from turn.call(ToolCall(name=tool, arguments=arguments))))


def data_of(result: ToolResult) -> dict[str, Any]:
    if result.failure:
        raise ToolError(result.text, result.failure)
    return result.data or {}


@dataclass
class Experiment:
    turn: Turn
    plan: PlanJobs
    confirm: Confirm
    review: Review
    jobs: dict[str, Job] = field(default_factory=dict)
    """Those started so far, as last seen."""
    _labels: dict[str, str] = field(default_factory=dict)
    _resumed: set[str] = field(default_factory=set)

    def carry_out(self, calls: Sequence[ToolCall]) -> Steps[Report]:
        """An eval of a new model is queued at once behind its training, so that it runs even if nobody waits."""
        self.turn.context.report("Planning the runs")
        calls = self._fitted(calls)
        runs = [each.arguments for each in calls if each.name == _TRAIN]
        given = list(dict.fromkeys(name for run in runs for name in run))
        varied = [name for name in given if any(run.get(name) != runs[0].get(name) for run in runs)]
        plans = self.plan("training", runs)
        specs = [plan.spec.model_dump() for plan in plans]
        labels = [report.label(spec, varied or [name for name in given if name != "data"]) for spec in specs]
        if len(set(labels)) < len(labels):
            raise LimitReached(
                "unclear", f"Two of the runs would be the same ({labels[0]}). Give the values to compare."
            )
        described = [report.label(spec, list(dict.fromkeys([*given, "steps"]))) for spec in specs]
        evals = self._eval_plans(calls)
        self._ask(self._proposal(calls, described, sum(plan.seconds or 0 for plan in plans)))
        with self.turn.context.budget.paused():  # It may have to index the notes.
            conclude = yield from self.review(self.turn, [*plans, *evals], varied)
        ids = yield from self._start(calls)
        self._labels |= dict(
            zip((id for id, each in zip(ids, calls, strict=True) if each.name == _TRAIN), labels, strict=True)
        )
        if all(each.name == _CANCEL for each in calls):
            return report.states(list(self.jobs.values()))
        yield Waiting(report.under_way(list(self.jobs.values()), self._labels))
        yield from self._wait()
        return report.outcome(jobs := list(self.jobs.values()), self._labels, conclude(jobs, varied))

    def _fitted(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        schema = next(spec.input_schema for spec in self.turn.tools.list_tools() if spec.name == _TRAIN)
        runs = iter(with_fitting_defaults([each.arguments for each in calls if each.name == _TRAIN], schema))
        return [
            ToolCall(name=_TRAIN, arguments=next(runs)) if each.name == _TRAIN else each for each in calls
        ]

    def _eval_plans(self, calls: Sequence[ToolCall]) -> list[Plan]:
        evals = [each.arguments for each in calls if each.name == _EVALUATE]
        models = [None if _source(each) is not None else each.get("model") for each in evals]
        return self.plan("eval", [each | {"model": model} for each, model in zip(evals, models, strict=True)])

    def _proposal(self, calls: Sequence[ToolCall], runs: Sequence[str], seconds: float) -> Proposal:
        evals = [each.arguments for each in calls if each.name == _EVALUATE]
        resumed = [
            self._status(each.arguments["id"], self.turn.context) for each in calls if each.name == _RESUME
        ]
        seconds += sum(max((job.estimated_seconds or 0) - job.seconds, 0) for job in resumed)
        jobs = [
            *runs,
            *(f"{each['suite']} eval" for each in evals),
            *(f"the rest of job {job.id}" for job in resumed),
        ]
        return Proposal(jobs, seconds, bool(evals) or any(job.kind == "eval" for job in resumed))

    def _ask(self, proposal: Proposal) -> None:
        if proposal.has_eval or proposal.seconds > LONG_SECONDS:
            with self.turn.context.budget.paused():
                if not self.confirm(proposal):
                    raise LimitReached("unconfirmed", f"{proposal.estimate} That was not confirmed.")

    def _start(self, calls: Sequence[ToolCall]) -> Steps[list[str]]:
        """Half a comparison answers nothing, so after a refusal, a limit or Ctrl-C the rest is cancelled."""
        ids: list[str] = []
        try:
            for each in calls:
                source = _source(each.arguments)
                arguments = each.arguments | ({} if source is None else {"model": ids[source]})
                ids.append(self._keep((yield from call(self.turn, each.name, **arguments))).id)
                if source is not None:
                    self._labels[ids[-1]] = f"{arguments['suite']} eval of {ids[source]}"
        except BaseException:
            for id in reversed(ids):
                self._unrecorded(_CANCEL, CallContext(), id=id)
            raise
        return ids

    def _wait(self) -> Steps[None]:
        waited_for = [job for job in self.jobs.values() if not job.has_ended]
        for number, job in enumerate(waited_for, 1):
            name = f"job {number} of {len(waited_for)}" if len(waited_for) > 1 else f"job {job.id}"
            ended = yield from self._ended(job.id, name)
            # A job that was killed says nothing against its spec, nor does an eval that came before its model.
            if ended.state == "lost" or (ended.state == "failed" and job.spec.get("model") in self._resumed):
                result = yield from self.turn.call(ToolCall(name=_RESUME, arguments={"id": job.id}))
                if not result.failure:
                    self._resumed.add(job.id)
                    yield from self._ended(job.id, name)

    def _status(self, id: str, context: CallContext) -> Job:
        return Job.model_validate(data_of(self.turn.tools.call_tool("job_status", {"id": id}, context)))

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
        return self._keep(data_of(self.turn.tools.call_tool(tool, arguments, context)))

    def _keep(self, record: Mapping[str, Any]) -> Job:
        job = Job.model_validate(record)
        self.jobs[job.id] = job
        return job


def _source(arguments: Arguments) -> int | None:
    """The place of the call that trains the model which these arguments name."""
    mark = LATER_MARK.fullmatch(str(arguments.get("model")))
    return int(mark[1]) if mark else None
