"""What the sub-agent does with one request, and how its parent hands one over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core import Answer, SurefootError, ToolCall, ToolSpec
from ...jobs import Job, JobKind
from ...tools.jobs import JobList
from ..checks.changes import as_code
from ..limits import LimitReached
from ..planner.examples import Opening
from ..planner.functions import by_identifier
from ..planner.policy import default_runner
from ..planner.prompt import Brief
from ..planner.rehearsal import Rehearsal, Stage
from ..planner.reply import choose_opening, in_words
from ..planner.vote import Vote
from ..turn import Steps, Turn
from . import report
from .examples import EXAMPLES, INSTRUCTIONS, TOPIC_EXAMPLES
from .report import Report
from .run import Confirm, Experiment, PlanJobs, Review, data_of
from .settings import SettingsCheck, cannot
from .topics import Focus, find_focus, without_topics

DELEGATE = "delegate"

_LISTED_JOBS = 6
_REASONS = {"unsure": "unclear", "missing": "unclear", "code_failed": "refused", "tool_failed": "refused"}


@dataclass(frozen=True)
class ExperimentPolicy:
    """For an agent that has the job tools. If its conversation has a turn, "again" and "it" refer to that."""

    plan: PlanJobs
    confirm: Confirm
    review: Review
    kinds: Sequence[JobKind]

    def __call__(self, turn: Turn) -> Steps[Report]:
        experiment = Experiment(turn, self.plan, self.confirm, self.review)
        try:
            run = yield from _agreed(turn, self.kinds)
            return (
                (yield from experiment.carry_out(run.held))
                if run.held
                else (yield from _looked_at(turn, run, self.review))
            )
        except LimitReached as stop:
            reason, cause = _REASONS.get(stop.limit, stop.limit), str(stop)
        except SurefootError as error:
            reason, cause = "refused", str(error)
        return report.stopped(reason, cause, list(experiment.jobs.values()))


def hand_over(turn: Turn) -> Steps[Answer]:
    """The report is passed on as it is, so that no figure goes through the model."""
    result = yield from turn.call(ToolCall(name=DELEGATE, arguments={"task": turn.question}))
    if result.failure:
        return Answer(status="stopped", answer=result.text, reason="tool_failed")
    return Report.model_validate(result.data)


def _agreed(turn: Turn, kinds: Sequence[JobKind]) -> Steps[Rehearsal]:
    tools = by_identifier(turn.tools.list_tools())
    listed = yield from turn.attempt(ToolCall(name="list_jobs", arguments={"limit": _LISTED_JOBS}), True)
    starts = [spec for spec in tools.values() if spec.name.startswith("start_")]
    settings = dict.fromkeys(name for spec in starts for name in spec.input_schema["properties"])
    brief = Brief(
        instructions=INSTRUCTIONS,
        examples=EXAMPLES,
        tools={name: without_topics(spec, kinds) for name, spec in tools.items()},
        history=(),
        request=turn.question,
        background=_background(turn, JobList.model_validate(data_of(listed)).jobs),
        manner=f"The settings of a run are only these: {', '.join(settings)}. Name any other that is asked for.",
        lasting=True,
        has_fixed_tools=True,
    )
    if focus := (yield from find_focus(turn, kinds)):
        name, offered = focus.tool.name, focus.narrowed(turn.question)
        narrow = replace(
            brief, examples=TOPIC_EXAMPLES, tools={name: offered}, has_fixed_tools=False, first_code=name
        )
        return (yield from _winner(turn, narrow, {name: focus.tool}, focus))
    opening = yield from choose_opening(turn, brief, bar=0.5)
    if opening == Opening.WORDS:
        raise LimitReached("unclear", f"{cannot(turn)} The settings of a run are: {', '.join(settings)}.")
    if opening == Opening.QUESTION:
        raise LimitReached("unclear", (yield from in_words(turn, brief, opening)).answer)
    return (yield from _winner(turn, brief, tools, None))


def _winner(turn: Turn, brief: Brief, tools: dict[str, ToolSpec], focus: Focus | None) -> Steps[Rehearsal]:
    vote = Vote(turn, brief, Stage(turn, tools, default_runner()), SettingsCheck(turn, brief.given, focus))
    yield from vote.announce(group := (yield from vote.winners()))
    return group[0]


def _background(turn: Turn, jobs: Sequence[Job]) -> str:
    labels = report.labels_of(jobs)
    listed = [
        ", ".join(filter(None, [f"{job.id}: {job.kind}", job.state, labels.get(job.id)])) for job in jobs
    ]
    calls = [each for exchange in turn.history[-1:] for each in exchange.answer.tool_calls]
    started = [as_code(ToolCall(**dict(each))) for each in calls if each.name.startswith("start_")]
    parts = {"Jobs, newest first:": listed, "The last experiment, in case the request refers to it:": started}
    return "\n".join("\n- ".join([title, *lines]) for title, lines in parts.items() if lines)


def _looked_at(turn: Turn, run: Rehearsal, review: Review) -> Steps[Report]:
    """The records of the jobs that the program read. What it printed is not shown."""
    read = [result.data for _, result in run.calls if result.data]
    jobs = list(
        {job["id"]: Job.model_validate(job) for data in read for job in data.get("jobs", [data])}.values()
    )
    logs = [f"The log of {data['id']} ends:\n```\n{data['log']}\n```" for data in read if data.get("log")]
    last = "".join(exchange.answer.answer for exchange in turn.history[-1:])
    if len(jobs) > 1 and not logs and all(job.has_ended and job.id in last for job in jobs):
        conclude = yield from review(turn, [], [])
        return report.outcome(jobs, report.labels_of(jobs), conclude(jobs, report.differences(jobs)))
    return report.states(jobs, "" if jobs else "There are no jobs.", "\n".join(logs))
