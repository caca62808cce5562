"""Answers, passages and tool calls, as a person reads them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from rich.text import Text

from ..core import Agreed, Answer, Citation, Passage, ToolCall, ToolResult
from ..jobs import Job
from ..retrieval import IndexReport, Skipped
from .job_views import drawn_curves
from .screen import Screen
from .text import brief, counted, defuse, line, place, plain, short_path

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_RESULT_LINES = 6
_SKIPPED_SHOWN, _READS_SHOWN = 5, 6
_LINE_CHARS = 200
_QUOTE_MARGIN = "    │ "


def show_answer(screen: Screen, answer: Answer) -> None:
    if (
        screen.is_terminal
        and answer.files
        and (runs := [job for job in _jobs(answer) if job.state == "succeeded"])
    ):
        screen.unbroken(drawn_curves(screen, [job for job in runs if job.kind == "training"]))
    screen.print(_prose(answer.answer) if answer.status == "answered" else plain(answer.answer, "yellow"))
    if answer.citations:
        screen.print()
        show_citations(screen, answer.citations, shown=answer.answer)
    if answer.nearest:
        screen.print(Text("\nNearest passages", "bold"))
        show_passages(screen, answer.nearest, _LINE_CHARS)
    for file in answer.files:
        screen.unbroken(Text("Saved ", "bold"), line(short_path(file), "cyan"))


def how_to_follow(answer: Answer) -> str:
    return f"To follow the jobs: surefoot jobs show --wait {' '.join(job.id for job in _jobs(answer))}"


def _jobs(answer: Answer) -> list[Job]:
    return getattr(answer, "jobs", [])  # Importing the sub-agent's report would slow `search` and `logs`.


def show_citations(screen: Screen, citations: Sequence[Citation], shown: str = "") -> None:
    """A quote that stands, in quotation marks, in the text just `shown` is not repeated."""
    for number, citation in enumerate(citations, 1):
        screen.unbroken(Text(f"[{number}] ", "bold"), place(citation))
        if f'"{citation.quote}"' not in shown:
            screen.indented(plain(citation.quote.strip("\n")), _QUOTE_MARGIN)


def show_passages(screen: Screen, passages: Sequence[Passage], size: int | None = None) -> None:
    for passage in passages:
        screen.unbroken(place(passage))
        screen.indented(plain(brief(passage.text, size) if size else passage.text.strip("\n")), _QUOTE_MARGIN)


def show_agreed(screen: Screen, event: Agreed) -> None:
    agreement = event.agreement
    screen.print(
        Text(f"{agreement.agreed} of {counted(agreement.sampled, 'program')} gave this result", "magenta")
    )
    screen.indented(_highlighted(agreement.program, "python"))
    for call, result in event.reads[:_READS_SHOWN]:
        show_call(screen, call)
        show_result(screen, result)
    if rest := len(event.reads[_READS_SHOWN:]):
        screen.print(Text(f"and {counted(rest, 'more call')}", "dim"))


def show_call(screen: Screen, call: ToolCall, whole: bool = False) -> None:
    arguments = dict(call.arguments)
    code = arguments.pop("code") if isinstance(arguments.get("code"), str) else None
    listed = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    listed = listed if whole else brief(listed, _LINE_CHARS)
    screen.print(Text.assemble(line(f"→ {call.name}", "magenta"), line(f" {listed}".rstrip(), "dim")))
    if code is not None:
        screen.indented(_highlighted(code.strip("\n"), "python"))


def show_result(screen: Screen, result: ToolResult) -> None:
    if result.failure:
        screen.indented(plain(_ends(f"{result.failure}: {result.text}"), "yellow"), "  ✗ ", "yellow")
    else:
        screen.indented(plain(_found(result.data) or _ends(result.text), "dim"), "  ← ")


def show_report(screen: Screen, report: IndexReport) -> None:
    show_skipped(screen, report.skipped + report.unread, most=None)
    total = report.added + report.updated + report.unchanged
    screen.print(
        f"{counted(total, 'note')} indexed: {report.added:,} added, {report.updated:,} updated, "
        f"{report.removed:,} removed, {report.unchanged:,} unchanged."
    )


def show_skipped(screen: Screen, skipped: Sequence[Skipped], most: int | None = _SKIPPED_SHOWN) -> None:
    for file in skipped[:most]:
        screen.unbroken(line(f"Skipped {short_path(file.path)}: {file.reason}", "yellow"))
    if most is not None and len(skipped) > most:
        screen.print(
            Text(f"Skipped {len(skipped) - most:,} more. `surefoot index` lists them all.", "yellow")
        )


def _found(data: dict[str, Any] | None) -> str | None:
    match data:
        case {"passages": list(passages)}:
            return counted(len(passages), "passage")
        case {"jobs": list(jobs), "status": _}:
            return counted(len(jobs), "job")
    return None


def _ends(text: str) -> str:
    """The first and last lines, since a traceback names its cause at the end."""
    rows, half = text.strip().split("\n"), _RESULT_LINES // 2
    if len(rows) > _RESULT_LINES + 1:
        rows = [*rows[:half], f"[{len(rows) - 2 * half:,} more lines]", *rows[-half:]]
    return "\n".join(row if len(row) <= _LINE_CHARS else row[:_LINE_CHARS] + "…" for row in rows)


def _prose(text: str) -> Text:
    """Not rendered as Markdown, which would eat the stars of `2 * 3 * 4` and the underscores of `__init__`."""
    shown, end = Text(), 0
    for block in _FENCED.finditer(text):
        shown += plain(text[end : block.start(2)]) + _highlighted(block[2], block[1] or "text")
        end = block.end(2)
    return shown + plain(text[end:])


def _highlighted(code: str, language: str) -> Text:
    from rich.syntax import Syntax

    code = defuse(code)
    coloured = Syntax("", language, theme="ansi_dark").highlight(code)
    # The highlighter adds a line end, and a span that reaches past the text would break wrapping.
    spans = coloured[: len(code)].spans
    return Text(code, spans=spans) if coloured.plain.rstrip("\n") == code.rstrip("\n") else Text(code)
