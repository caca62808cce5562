"""Run records, as a person reads them."""

from collections.abc import Sequence

from ..app.history.records import Broken, Run, Step
from ..core import (
    Agreed,
    AssistantMessage,
    CallFinished,
    CallStarted,
    Checked,
    Choice,
    Finished,
    Message,
    Prompted,
)
from .answer_views import show_agreed, show_answer, show_call
from .screen import Screen
from .text import brief, counted, line, plain

_QUESTION_CHARS = 60


def show_runs(screen: Screen, runs: Sequence[Run], days: float) -> None:
    if not runs:
        screen.print("No runs are recorded.")
        return
    screen.table(
        ["Run", "Started", "Conversation", "Status", "Time", "Question"],
        [
            [
                run.id,
                f"{run.started.astimezone():%m-%d %H:%M}",
                run.conversation_id,
                run.status,
                f"{run.seconds:.0f} s",
                brief(run.question, _QUESTION_CHARS),
            ]
            for run in runs
        ],
    )
    screen.print(f"`surefoot logs RUN` shows one. Records expire after {days:g} days.", style="dim")


def show_run(screen: Screen, run: Run) -> None:
    screen.print(line(f"Run {run.id} in conversation {run.conversation_id}: {run.status}", "bold"))
    without = f", without {', '.join(run.without)}" if run.without else ""
    screen.print(line(f"{run.started.astimezone():%Y-%m-%d %H:%M:%S}, {run.model}{without}"))
    screen.indented(plain(run.question), "> ")
    for step in run.steps:
        _show_step(screen, step)


def _show_step(screen: Screen, step: Step) -> None:
    def heading(text: str, style: str = "bold") -> None:
        screen.print("\n", line(f"{step.at:.1f} s  ", "dim"), line(text, style), sep="")

    match step.event:
        case Prompted(purpose, messages, tools, outcome, seconds) as prompted:
            usage = outcome.usage
            heading(
                f"Prompt ({purpose}): {counted(usage.prompt_tokens, 'token')} in, {usage.cached_tokens:,} of them "
                f"cached, {usage.output_tokens:,} out, {seconds:.2f} s"
            )
            if tools:
                screen.indented(line(", ".join(tools)), _margin("tools"))
            for message in messages:
                _show_message(screen, message, message.role)
            _show_outcome(screen, prompted)
        case CallStarted(call):
            heading("Call")
            show_call(screen, call, whole=True)
        case CallFinished(call, result, seconds):
            heading(f"Result of {call.name}: {result.failure or 'ok'}, {seconds:.2f} s")
            screen.indented(plain(result.text))
        case Checked(check, passed, detail):
            heading(f"Check ({check}): {'passed' if passed else 'failed'}", "green" if passed else "yellow")
            screen.indented(plain(detail))
        case Agreed() as agreed:
            heading("Agreed")
            show_agreed(screen, agreed)
        case Finished(answer):
            heading(f"Answer: {answer.status}" + (f" ({answer.reason})" if answer.reason else ""))
            show_answer(screen, answer)
        case Broken(cause, detail):
            heading(cause.capitalize(), "red")
            screen.indented(plain(detail))


def _show_outcome(screen: Screen, prompted: Prompted) -> None:
    if isinstance(outcome := prompted.outcome, Choice):
        ranked = sorted(outcome.probabilities.items(), key=lambda pair: -pair[1])
        screen.indented(line(", ".join(f"{name} {p:.2f}" for name, p in ranked)), _margin("choice"), "cyan")
    else:
        _show_message(
            screen, AssistantMessage(outcome.text, outcome.calls), "cut off" if outcome.cut_off else "reply"
        )


def _show_message(screen: Screen, message: Message, label: str) -> None:
    screen.indented(plain(message.text), _margin(label))
    for call in message.calls if isinstance(message, AssistantMessage) else ():
        screen.indented(line(call.model_dump_json(exclude={"id"}), "magenta"), _margin(label))


def _margin(label: str) -> str:
    return f"{label:>9} │ "
