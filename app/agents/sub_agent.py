"""The sub-agent for jobs, as the chat, `surefoot delegate`, MCP and evals all get it."""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...agent import Agent, Conversation
from ...agent.agent import final_answer
from ...agent.experiments import DELEGATE, Confirm, ExperimentPolicy, Proposal, Report
from ...agent.experiments.spec import Arguments
from ...core import Answer, CallContext, CallFinished, CallSummary, Event, Finished, SurefootError, Waiting
from ...jobs import JobQueue, Plan
from ...retrieval import NotesIndex
from ...tools.jobs import job_tools
from ...training.curves import save_image
from ...training.reports.pictures import plots_of
from ...training.reports.review import review
from ..history.conversations import Conversations
from ..history.records import Records
from ..settings import Settings

UNATTENDED_SECONDS = 600

# A run takes a step to start and one to wait for, and so does its eval. The others are rounds of programs.
_STEPS_FOR_A_RUN, _OTHER_STEPS = 4, 8


def unattended(proposal: Proposal) -> bool:
    """When nobody can be asked. The caps on jobs hold as well."""
    return proposal.seconds <= UNATTENDED_SECONDS


def build_sub_agent(
    settings: Settings, base: Agent, queue: JobQueue, confirm: Confirm, notes: NotesIndex | None = None
) -> Agent:
    """With the model, aids and limits of `base`, and with caches of its own and only the job tools.

    Its reports quote what `notes` claim.
    """

    def plan_all(kind: str, specs: Sequence[Arguments]) -> list[Plan]:
        if queue.caps and len(specs) > queue.caps.queue_length:
            raise SurefootError(
                f"That takes {len(specs)} jobs, and the setting job_queue_length allows {queue.caps.queue_length}."
            )
        if specs:
            queue.check_room(len(specs), queue.caps)
        return [queue.plan(kind, spec) for spec in specs]

    steps = settings.max_steps or _STEPS_FOR_A_RUN * settings.job_queue_length + _OTHER_STEPS
    policy = ExperimentPolicy(plan_all, confirm, partial(review, notes), list(queue.kinds.values()))
    return replace(base, tools=[job_tools(queue)], policy=policy, limits=replace(base.limits, steps=steps))


class Errand:
    """One turn's use of the sub-agent. It needs the model until `begin` returns, and after that only waits."""

    def __init__(
        self, settings: Settings, conversation: Conversation, sub_agent: Callable[[], Agent]
    ) -> None:
        self.calls: list[CallSummary] = []
        """The sub-agent's, so far."""
        self.is_waiting = False
        self._records, self._conversations = Records(settings), Conversations(settings.home)
        self._conversation, self._sub_agent = conversation, sub_agent
        self._events: Generator[Event, None, None] | None = None

    def begin(self, task: str, context: CallContext) -> Report:
        """The report, or word of the jobs that it now waits for."""
        self._events = self._run(task, context)
        event = next(each for each in self._events if isinstance(each, Waiting | Finished))
        self.is_waiting = isinstance(event, Waiting)
        if not self.is_waiting:
            next(self._events, None)  # so that its record ends as finished
        return Report.model_validate(event.answer)

    def finish(self, first_word: Answer) -> Report:
        """Waits for the report, which takes the place of the turn's first answer in the conversation."""
        assert self._events is not None
        report, id = Report.model_validate(final_answer(self._events)), self._conversation.id
        changes = {"tool_calls": [first_word.tool_calls[0], *self.calls], "run_id": first_word.run_id}
        if self._conversations.exists(id):  # It may have been forgotten meanwhile.
            changes["files"] = _plotted(report, self._conversations.files_folder(id))
        report = report.model_copy(update=changes)
        self._conversations.amend(id, report)
        return report

    def close(self) -> None:
        """Stops the waiting. The jobs go on."""
        if self._events is not None:
            self._events.close()

    def _run(self, task: str, context: CallContext) -> Generator[Event, None, None]:
        with self._records.recording(task, self._conversation.id) as recorder:
            for event in self._sub_agent().stream(task, self._precedent(), context):
                recorder.add(event)
                if isinstance(event, CallFinished) and not event.in_rehearsal:
                    self.calls.append(CallSummary(name=event.call.name, arguments=event.call.arguments))
                yield event

    def _precedent(self) -> Conversation:
        """All that it learns of the past is the last turn that started jobs. A first turn looks further back."""
        past = self._conversation if self._conversation.exchanges else self._conversations.latest()
        starting = [
            each
            for each in (past.exchanges if past else [])
            if {DELEGATE, "start_training"} <= {call.name for call in each.answer.tool_calls}
        ]
        return Conversation(id=self._conversation.id, exchanges=starting[-1:])


def _plotted(report: Report, folder: Path) -> list[str]:
    if plots := plots_of(report.jobs, report.labels):
        with suppress(OSError, SurefootError):  # A full disk should not cost the report too.
            folder.mkdir(mode=0o700, exist_ok=True)
            save_image(plots, file := folder / f"report-{report.jobs[0].id}.png")
            return [str(file)]
    return []
