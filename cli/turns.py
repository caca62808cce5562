"""An assistant at the terminal: its turns shown as they happen, and its questions to the user."""

import sys
import termios
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from rich.text import Text

from ..agent.experiments import Proposal, Report
from ..app.agents.sub_agent import unattended
from ..app.approvals import call_in_full
from ..app.assemble import Assistant
from ..app.job_queue import open_jobs
from ..app.settings import Settings
from ..core import (
    Agreed,
    Answer,
    CallContext,
    CallFinished,
    CallStarted,
    Cancelled,
    Checked,
    Draft,
    Event,
    Finished,
    Prompted,
    Waiting,
)
from ..core.tools import ToolCall, ToolSpec
from ..retrieval import IndexReport, Skipped
from .activity import Activity
from .answer_views import show_agreed, show_answer, show_call, show_result, show_skipped
from .background import Background, Relay
from .screen import Screen, stderr
from .text import brief, line, plain

_CHECK_CHARS = 140


class Turns:
    """Everything but the answer goes to `screen`."""

    def __init__(self, settings: Settings, screen: Screen, may_prompt: bool, needs_all_servers: bool) -> None:
        self._screen = screen
        self._activity = Activity(screen)
        self._told: set[Skipped] = set()
        self.has_person = may_prompt and screen.is_terminal and sys.stdin is not None and sys.stdin.isatty()
        self.assistant = Assistant(
            settings,
            approve=self._ask_person if self.has_person else self._deny,
            confirm=self._confirm_with_person if self.has_person else self._confirm_alone,
            on_indexed=self.tell_skipped,
            on_server_error=None if needs_all_servers else stderr().error,
        )

    @contextmanager
    def working(self) -> Iterator[CallContext]:
        with Activity(self._screen) as self._activity:
            yield self._activity.context

    def ask(self, question: str, conversation_id: str | None, background: Background | None = None) -> Answer:
        """With `background`, a turn that starts jobs returns at once, and its report comes there."""
        return self._follow(partial(self.assistant.stream, question, conversation_id), background)

    def delegate(
        self,
        task: str,
        conversation_id: str | None = None,
        background: Background | None = None,
        is_confirmed: bool = False,
    ) -> Answer:
        confirm = (lambda proposal: True) if is_confirmed else None
        return self._follow(
            partial(self.assistant.stream_delegated, task, conversation_id, confirm=confirm), background
        )

    def _follow(
        self, stream: Callable[[CallContext], Generator[Event, None, None]], background: Background | None
    ) -> Answer:
        answers = []
        with self.working() as context, ExitStack() as cleanup:
            run = cleanup.enter_context(closing(stream((relay := Relay(context)).context)))
            for event in run:
                match event:
                    case Waiting(answer) if background:
                        cleanup.pop_all()
                        background.add(run, relay, answer)
                        return answer
                    case Waiting(answer):
                        show_answer(self._screen, answer)
                        self._screen.print(
                            "Ctrl-C stops the work, and closing the terminal does not.", style="dim"
                        )
                        cleanup.enter_context(self._cancelling_on_ctrl_c(answer))
                    case Finished(answer):
                        answers.append(answer)
                self._show(event)
        return answers[-1]

    @contextmanager
    def _cancelling_on_ctrl_c(self, first_word: Answer) -> Iterator[None]:
        try:
            yield
        except (Cancelled, KeyboardInterrupt):
            queue = open_jobs(self.assistant.settings)
            for job in reversed(Report.model_validate(first_word).jobs):  # so that none gets its turn
                queue.cancel(job.id)
            self._screen.print("Stopped. `surefoot jobs resume` goes on with a job.", style="yellow")
            raise

    def tell_skipped(self, report: IndexReport) -> None:
        skipped = report.skipped + report.unread
        show_skipped(self._screen, [file for file in skipped if file not in self._told])
        self._told |= set(skipped)
        self._activity.doing("Thinking")

    def _show(self, event: Event) -> None:
        match event:
            case Draft(text):
                self._activity.draft += text
            case Prompted() | Finished():
                self._activity.doing("Thinking")
            case Agreed():
                show_agreed(self._screen, event)
            case CallStarted(in_rehearsal=True) | CallFinished(in_rehearsal=True):
                pass  # Those of the program that wins are shown with it.
            case CallStarted(call):
                self._activity.doing(f"Running {call.name}")
                show_call(self._screen, call)
            case CallFinished(_, result):
                self._activity.doing("Thinking")
                show_result(self._screen, result)
            case Checked(check, False, detail):
                summary = f"the {check} check failed" + (f": {brief(detail, _CHECK_CHARS)}" if detail else "")
                self._screen.indented(line(summary, "dim"), "  ✗ ", "yellow")

    def _deny(self, spec: ToolSpec, call: ToolCall) -> bool:
        self._screen.indented(line(f"Nobody is here to approve it. To allow it: --allow-tool {spec.name}"))
        return False

    def _ask_person(self, spec: ToolSpec, call: ToolCall) -> bool:
        with self._activity.paused():
            self._screen.print(
                line(f"{spec.name} needs your approval. It would get these arguments:", "bold")
            )
            self._screen.indented(plain(call_in_full(call)))
            return self._says_yes("Allow this call?")

    def _confirm_alone(self, proposal: Proposal) -> bool:
        if not (may_start := unattended(proposal)):
            self._screen.indented(
                line("Nobody is here to confirm it. To go ahead: surefoot delegate --yes TASK")
            )
        return may_start

    def _confirm_with_person(self, proposal: Proposal) -> bool:
        with self._activity.paused():
            self._screen.print(line(proposal.estimate, "bold"))
            self._screen.indented(plain("\n".join(proposal.jobs)))
            return self._says_yes("Start it?")

    def _says_yes(self, question: str) -> bool:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed ahead was no answer to this.
        self._screen.print(Text(f"{question} [y/N] ", "bold"), end="")
        return sys.stdin.readline().strip().lower() in ("y", "yes")
