"""What the notes assistant does with one request."""

from ...core import Answer, CallContext, Request, SystemMessage, Toolset, ToolSpec, UserMessage
from ...retrieval import NotesIndex
from ...tools import Toolbox
from ...tools.calculator import calculate
from ...tools.code import CodeRunner
from ...tools.notes import notes_tools
from ..classifying import Classifier, Features
from ..deciding import worked
from ..delegation import Gate, hand_over
from ..fitting import Prompt
from ..loop import ToolLoop, shown_text
from ..shortlist import Shortlist
from ..turn import Steps, Turn
from . import arithmetic, studying
from .claims import load_checkers
from .coding import write_and_run
from .evidence import as_question, search
from .intents import Route, route_examples
from .reading import answer_from
from .routing import route, stand_alone

_SMALL_TALK = [
    SystemMessage(
        "You are Surefoot, an assistant for the user's own notes. You answer questions from the notes with "
        "citations, calculate, run Python, summarise and quiz. Reply in one or two friendly sentences."
    )
]
_GENERAL = [SystemMessage("Answer from your general knowledge, in a few sentences.")]
_GENERAL_LABEL = "Not from your notes, and unchecked:"
_ROUTED_TOOLS = 4
_PLAINLY_NO_FOLLOW_UP = 0.85


class NotesPolicy:
    """Answers from notes with checked citations. It brings its own tools, and hands others to a `ToolLoop`.

    With a `delegate` tool, a wish for training or an eval goes to that.
    """

    def __init__(
        self, index: NotesIndex, code: CodeRunner | None = None, delegate: Toolset | None = None
    ) -> None:
        self.tools: list[Toolset] = [notes_tools(index), calculate, *filter(None, [code, delegate])]
        self._own = {spec.name for spec in Toolbox(*self.tools).list_tools()}
        self._index, self._code = index, code
        features, examples = Features(index.embedder), route_examples()
        self._intents = Classifier(features, index.store / "intents.json", examples)
        self._gate = Gate(features, index.store, [message for message, _ in examples]) if delegate else None
        self._loop = ToolLoop(shortlist=Shortlist(index.embedder))

    def prepare(self, context: CallContext) -> None:
        """Download now what the first answer would, and load the embedder."""
        self._index.embedder.embed_queries([], context)
        load_checkers(context)

    def warm_up(self, context: CallContext) -> None:
        """Load what would else wait for its first use. A single question is quicker without this."""
        load_checkers(context).load()
        self._intents.probabilities("")
        if self._gate:
            self._gate.classifier.probabilities("")

    def __call__(self, turn: Turn) -> Steps[Answer]:
        if turn.shape is not None:
            return (yield from self._loop(turn))
        if self._gate and (yield from self._gate.is_for_jobs(turn)):
            return (yield from hand_over(turn))
        chosen = yield from self._route(turn)
        match chosen:
            case ToolSpec():
                return (yield from self._loop(turn, first=chosen, hidden=self._own))
            case Route.CHAT:
                return (yield from _talk(turn))
            case Route.GENERAL:
                return (yield from _general_knowledge(turn))
            case Route.CODE if self._code:
                return (yield from write_and_run(turn, self._code.attachments))
            case Route.SUMMARY:
                return (yield from studying.summarise(turn, self._index, load_checkers(turn.context)))
            case Route.QUIZ:
                return (yield from studying.quiz(turn, self._index, load_checkers(turn.context)))
            case Route.REVEAL:
                return studying.reveal(turn.history[-1].answer_key)
            case _:
                return (yield from self._answer(turn, is_arithmetic=chosen == Route.CALCULATE))

    def _route(self, turn: Turn) -> Steps[Route | ToolSpec]:
        prior = self._intents.probabilities(turn.question)
        # Thanks, quiz answers and "just tell me what you know" would be rewritten into something else.
        may_follow_up = prior[Route.CHAT] + prior[Route.GENERAL] < _PLAINLY_NO_FOLLOW_UP
        after_quiz = bool(turn.history and turn.history[-1].answer_key)
        if turn.aids.rewrite and may_follow_up and not after_quiz:
            turn.standalone = yield from stand_alone(turn)
            prior = self._intents.probabilities(turn.standalone)
        if not turn.aids.choose:
            return Route.NOTES
        others = [spec for spec in turn.tools.list_tools() if spec.name not in self._own]
        if turn.aids.shortlist:
            others = self._loop.shortlist.pick(turn.standalone, others, _ROUTED_TOOLS, turn.context)
        return (yield from route(turn, prior, others, list(self._code.attachments if self._code else [])))

    def _answer(self, turn: Turn, is_arithmetic: bool) -> Steps[Answer]:
        """Arithmetic that lacks a figure looks in the notes. Failing that, the notes may state the answer."""
        if is_arithmetic and (answer := (yield from arithmetic.from_question(turn))):
            return answer
        passages, checkers = (yield from search(turn, turn.standalone)), load_checkers(turn.context)
        if is_arithmetic and (answer := (yield from arithmetic.from_notes(turn, passages, checkers))):
            return answer
        return (yield from answer_from(turn, passages, checkers, self._index.embedder))


def _talk(turn: Turn) -> Steps[Answer]:
    # Earlier answers are left out, or the model would elaborate on them unchecked.
    history = [worked([(e.question, e.answer.answer)]) for e in turn.history if _is_small_talk(e.answer)]
    prompt = Prompt(_SMALL_TALK, [UserMessage(turn.question)], history)
    reply = yield from turn.generate("talk", prompt, Request(max_tokens=100), draft=True)
    return Answer(status="answered", answer=shown_text(reply))


def _is_small_talk(answer: Answer) -> bool:
    return not answer.tool_calls and not answer.citations and not answer.answer.startswith(_GENERAL_LABEL)


def _general_knowledge(turn: Turn) -> Steps[Answer]:
    # "Answer it anyway" refers to the question that the notes could not answer.
    unanswered = [e.standalone for e in turn.history[-1:] if e.answer.status == "not_in_notes"]
    prompt = Prompt(_GENERAL, [UserMessage("\n".join([*map(as_question, unanswered), turn.standalone]))])
    reply = yield from turn.generate("general", prompt, Request(max_tokens=250), draft=True)
    return Answer(status="answered", answer=f"{_GENERAL_LABEL} {shown_text(reply)}")
