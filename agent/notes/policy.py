"""What the notes assistant does with one request."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ...core import Answer, CallContext, Request, SystemMessage, Toolset, ToolSpec, UserMessage
from ...retrieval import NotesIndex
from ...tools import Toolbox
from ...tools.calculator import calculate
from ...tools.code import CodeRunner
from ...tools.notes import notes_tools
from ..conversation import Exchange
from ..experiments import DELEGATE, hand_over
from ..loop import shown_text
from ..planner import Planner
from ..planner.policy import default_runner
from ..shortlist import Shortlist, summary
from ..turn import Steps, Turn
from ..window import Prompt, brief, worked
from .answer import answer, explain_again
from .arithmetic import apply_formula, calculate_from
from .overview import mentions, overview
from .programs import ask_tables, run_snippet, table_head
from .quiz import mark, quiz
from .routing import FILES, TABLES, TOOLS, Route, route, stand_alone
from .search import search, with_continuation
from .summary import summarise

_SMALL_TALK = [
    SystemMessage(
        "You are Surefoot, an assistant for the user's own notes. You answer questions from the notes with "
        "citations, calculate, run Python, summarise and quiz. Reply in a few friendly words."
    )
]
_GENERAL = [SystemMessage("Answer from your general knowledge, in a few sentences.")]
_GENERAL_LABEL = "Not from your notes, and unchecked:"
_ROUTED_TOOLS, _ROUTED_TABLES, _HEAD_CHARS = 8, 6, 100


class NotesPolicy:
    """Answers from notes with checked citations. Arithmetic, tables, code and other tools go to the planner.

    With a `delegate` tool, a wish for training or an eval goes to that. Given a folder for `summaries`, no
    unchanged part of a note is summarised twice.
    """

    def __init__(
        self,
        index: NotesIndex,
        code: CodeRunner | None = None,
        delegate: Toolset | None = None,
        summaries: Path | None = None,
    ) -> None:
        self.tools: list[Toolset] = [notes_tools(index), calculate, *filter(None, [code, delegate])]
        self._own = {spec.name for spec in Toolbox(*self.tools).list_tools()}
        self._index, self._code, self._summaries = index, code, summaries
        self._planner = Planner(shortlist=Shortlist(index.embedder))

    def prepare(self, context: CallContext) -> None:
        """Download and load the embedder now."""
        self._index.embedder.embed_queries([], context)

    def __call__(self, turn: Turn) -> Steps[Answer]:
        if turn.shape is not None:
            return (yield from self._planner(turn, {DELEGATE}))

        def plan(background: str, runner: CodeRunner | None) -> Steps[Answer]:
            hidden = {spec.name for spec in turn.tools.list_tools()} - {calculate.spec.name}
            return self._planner(turn, hidden, background, needs_program=True, runner=runner)

        worked_out = None
        match chosen := (yield from self._route(turn)):
            case Route.JOBS:
                return (yield from hand_over(turn))
            case Route.TOOL:
                return (yield from self._planner(turn, self._own))
            case Route.CHAT:
                return (yield from _talk(turn))
            case Route.GENERAL:
                return (yield from _general_knowledge(turn))
            case Route.PROGRAM:
                worked_out = (yield from apply_formula(turn, self._index, plan)) or (
                    yield from plan("", None)
                )
                if worked_out.reason != "unsure":
                    return worked_out
            case Route.TABLE:
                worked_out = yield from ask_tables(turn, self._index, self._code or default_runner(), plan)
                if worked_out.status == "answered":
                    return worked_out
            case Route.OVERVIEW:
                return overview(turn, self._index)
            case Route.AGAIN:
                return (yield from explain_again(turn, turn.history[-1]))
            case Route.MARK if card := turn.history[-1].card:
                return (yield from mark(turn, self._index, card, turn.history[-1].answer_key))
        if turn.aids.rewrite:
            turn.standalone = yield from stand_alone(turn)
        match chosen:
            case Route.MENTIONS:
                return (yield from mentions(turn, self._index))
            case Route.SUMMARY:
                return (yield from summarise(turn, self._index, self._summaries))
            case Route.QUIZ:
                return (yield from quiz(turn, self._index))
            case Route.SNIPPET:
                return (yield from run_snippet(turn, self._index, plan))
        passages = with_continuation(turn, self._index, (yield from search(turn, turn.standalone)))
        calculating = partial(calculate_from, turn, passages, plan)
        if chosen == Route.NOTES_THEN_PROGRAM:
            read = (yield from calculating()) or (yield from answer(turn, passages))
        else:
            read = yield from answer(turn, passages, calculating if chosen == Route.NOTES else None)
        # A question that only seemed to need a program may be one for the notes.
        return worked_out if worked_out and read.status != "answered" else read

    def _route(self, turn: Turn) -> Steps[Route]:
        tools, tables = self._other_tools(turn), self._index.tables(turn.context)[:_ROUTED_TABLES]
        attached = self._code.attachments if self._code else {}
        at_hand = {
            TOOLS: [f"{spec.name}: {summary(spec)}" for spec in tools],
            FILES: list(attached),
            TABLES: [
                f"{Path(path).name}: {brief(table_head(turn, self._index, path).text, _HEAD_CHARS)}"
                for path in tables
            ],
        }
        last = turn.history[-1] if turn.history else None
        is_open = {
            Route.TOOL: tools,
            Route.TABLE: tables or attached,
            Route.SNIPPET: self._code,
            Route.JOBS: DELEGATE in self._own,
            Route.MARK: last and last.card,
            Route.AGAIN: last and last.answer.citations and not last.card,
        }
        setting = ["\n- ".join([title, *lines]) for title, lines in at_hand.items() if lines]
        return route(turn, setting, [each for each, can in is_open.items() if not can])

    def _other_tools(self, turn: Turn) -> Sequence[ToolSpec]:
        others = [spec for spec in turn.tools.list_tools() if spec.name not in self._own]
        if not turn.aids.shortlist:
            return others
        return self._planner.shortlist.pick(turn.question, others, _ROUTED_TOOLS, turn.context)


def _talk(turn: Turn) -> Steps[Answer]:
    # Earlier answers are left out, or the model would elaborate on them unchecked.
    history = [worked([(e.question, e.answer.answer)]) for e in turn.history if _is_small_talk(e)]
    prompt = Prompt(_SMALL_TALK, [UserMessage(turn.question)], history)
    reply = yield from turn.generate("talk", prompt, Request(max_tokens=100), draft=True)
    return Answer(status="answered", answer=shown_text(reply))


def _is_small_talk(exchange: Exchange) -> bool:
    said = exchange.answer
    is_work = said.tool_calls or said.citations or said.agreement or exchange.card
    return not is_work and not said.answer.startswith(_GENERAL_LABEL)


def _general_knowledge(turn: Turn) -> Steps[Answer]:
    # "Answer it anyway" refers to the last question.
    earlier = [f"My last question was: {each.standalone}" for each in turn.history[-1:]]
    prompt = Prompt(_GENERAL, [UserMessage("\n".join([*earlier, turn.question]))])
    reply = yield from turn.generate("general", prompt, Request(max_tokens=250), draft=True)
    return Answer(status="answered", answer=f"{_GENERAL_LABEL} {shown_text(reply)}")
