"""What the notes assistant does with one request."""

from ...core import Answer, CallContext, Request, SystemMessage, Toolset, UserMessage
from ...retrieval import NotesIndex
from ...tools import Toolbox
from ...tools.calculator import calculate
from ...tools.code import CodeRunner
from ...tools.notes import notes_tools
from ..experiments import DELEGATE, hand_over
from ..loop import shown_text
from ..planner import Planner
from ..shortlist import Shortlist
from ..turn import Steps, Turn
from ..window import Prompt, worked
from . import studying
from .arithmetic import calculate_from
from .claims import load_checkers
from .evidence import as_question, search
from .reading import answer_from
from .routing import Route, route, stand_alone

_SMALL_TALK = [
    SystemMessage(
        "You are Surefoot, an assistant for the user's own notes. You answer questions from the notes with "
        "citations, calculate, run Python, summarise and quiz. Reply in a few friendly words."
    )
]
_GENERAL = [SystemMessage("Answer from your general knowledge, in a few sentences.")]
_GENERAL_LABEL = "Not from your notes, and unchecked:"
_ROUTED_TOOLS = 8


class NotesPolicy:
    """Answers from notes with checked citations. Arithmetic, code and other tools go to the planner.

    With a `delegate` tool, a wish for training or an eval goes to that.
    """

    def __init__(
        self, index: NotesIndex, code: CodeRunner | None = None, delegate: Toolset | None = None
    ) -> None:
        self.tools: list[Toolset] = [notes_tools(index), calculate, *filter(None, [code, delegate])]
        self._own = {spec.name for spec in Toolbox(*self.tools).list_tools()}
        self._index, self._code = index, code
        self._planner = Planner(shortlist=Shortlist(index.embedder))

    def prepare(self, context: CallContext) -> None:
        """Download now what the first answer would, and load the embedder."""
        self._index.embedder.embed_queries([], context)
        load_checkers(context)

    def warm_up(self, context: CallContext) -> None:
        """Load what would else wait for its first use. A single question is quicker without this."""
        load_checkers(context).load()

    def __call__(self, turn: Turn) -> Steps[Answer]:
        if turn.shape is not None:
            return (yield from self._planner(turn, {DELEGATE}))
        others = [spec for spec in turn.tools.list_tools() if spec.name not in self._own]
        nearest = self._planner.shortlist.pick(turn.question, others, _ROUTED_TOOLS, turn.context)
        attachments = list(self._code.attachments) if self._code else []
        chosen = yield from route(
            turn, nearest if turn.aids.shortlist else others, attachments, DELEGATE in self._own
        )
        not_for_arithmetic = {spec.name for spec in turn.tools.list_tools()} - {calculate.spec.name}
        match chosen:
            case Route.JOBS:
                return (yield from hand_over(turn))
            case Route.TOOL:
                return (yield from self._planner(turn, self._own))
            case Route.CHAT:
                return (yield from _talk(turn))
            case Route.GENERAL:
                return (yield from _general_knowledge(turn))
            case Route.REVEAL:
                return studying.reveal(turn.history[-1].answer_key)
            case Route.PROGRAM:
                return (yield from self._planner(turn, not_for_arithmetic, needs_program=True))
        if turn.aids.rewrite:
            turn.standalone = yield from stand_alone(turn)
        checkers = load_checkers(turn.context)
        if chosen in (Route.SUMMARY, Route.QUIZ):
            study = studying.summarise if chosen == Route.SUMMARY else studying.quiz
            return (yield from study(turn, self._index, checkers))
        passages = yield from search(turn, turn.standalone)
        if chosen == Route.NOTES_THEN_PROGRAM and (
            answer := (yield from calculate_from(turn, passages, checkers, self._planner, not_for_arithmetic))
        ):
            return answer
        return (yield from answer_from(turn, passages, checkers, self._index.embedder))


def _talk(turn: Turn) -> Steps[Answer]:
    # Earlier answers are left out, or the model would elaborate on them unchecked.
    history = [worked([(e.question, e.answer.answer)]) for e in turn.history if _is_small_talk(e.answer)]
    prompt = Prompt(_SMALL_TALK, [UserMessage(turn.question)], history)
    reply = yield from turn.generate("talk", prompt, Request(max_tokens=100), draft=True)
    return Answer(status="answered", answer=shown_text(reply))


def _is_small_talk(answer: Answer) -> bool:
    return not (answer.tool_calls or answer.citations or answer.agreement) and not answer.answer.startswith(
        _GENERAL_LABEL
    )


def _general_knowledge(turn: Turn) -> Steps[Answer]:
    # "Answer it anyway" refers to the question that the notes could not answer.
    unanswered = [e.standalone for e in turn.history[-1:] if e.answer.status == "not_in_notes"]
    prompt = Prompt(_GENERAL, [UserMessage("\n".join([*map(as_question, unanswered), turn.standalone]))])
    reply = yield from turn.generate("general", prompt, Request(max_tokens=250), draft=True)
    return Answer(status="answered", answer=f"{_GENERAL_LABEL} {shown_text(reply)}")
