"""What the planner does with one request."""

from bisect import bisect
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from ...core import Answer, ToolSpec
from ...core.storage import default_home
from ...tools.code import CodeRunner, confinement_status
from ...tools.code import Limits as CodeLimits
from ..checks.changes import stating_changes
from ..limits import LimitReached
from ..loop import DEFAULT_INSTRUCTIONS, ToolLoop
from ..shortlist import Shortlist
from ..turn import Steps, Turn
from .examples import EXAMPLES, FILE_EXAMPLE, INSTRUCTIONS, Example, Opening
from .follow_up import with_last_result
from .functions import by_identifier, listing
from .guards import IN_WORDS
from .prompt import Brief, file_previews
from .rehearsal import Stage
from .reply import choose_opening, from_output, in_words
from .vote import Vote

_PROGRAM_SECONDS = 10
_LISTING_CHARS_A_TOKEN = 1.5  # of the window, which gives the tools about two fifths of it


@dataclass(frozen=True)
class Planner:
    """The default policy of an agent."""

    instructions: str = ""
    """Added to its own."""
    shortlist: Shortlist = field(default_factory=Shortlist)
    examples: Sequence[Example] = EXAMPLES

    def __call__(
        self,
        turn: Turn,
        hidden: Collection[str] = (),
        background: str = "",
        needs_program: bool = False,
        runner: CodeRunner | None = None,
    ) -> Steps[Answer]:
        """`hidden` names tools not to offer. With `needs_program`, the model may not reply in words.

        Programs run in `runner`, or else in the agent's own.
        """
        loop = ToolLoop(
            "\n".join(filter(None, [DEFAULT_INSTRUCTIONS, self.instructions, background])), self.shortlist
        )
        if not turn.tools.list_tools() or turn.model.knows_when_to_call or not confinement_status().available:
            return (yield from loop(turn, hidden))
        needs_history = True  # Beside a file, "that" is the last program's data, and not one figure.
        if not (runner and runner.attachments):
            turn.standalone, needs_history = yield from with_last_result(turn)
        vote = self._vote(turn, hidden, background, needs_history, runner)
        answer = yield from stating_changes(turn, self._answer(turn, vote, needs_program))
        if turn.shape is None or answer.status != "answered":
            return answer
        del turn.messages[1:]  # With no call in sight, the model makes none.
        shaping = replace(loop, instructions=f"{loop.instructions}\nThe result is: {answer.answer}")
        return (yield from shaping(turn, [spec.name for spec in turn.tools.list_tools()]))

    def _vote(
        self,
        turn: Turn,
        hidden: Collection[str],
        background: str,
        needs_history: bool,
        runner: CodeRunner | None,
    ) -> Vote:
        """An agent's code runner is no tool of its programs. It is where they run."""
        own = turn.tools.find(CodeRunner)
        runner = runner or own or default_runner()
        tools = [
            spec
            for spec in turn.tools.list_tools()
            if spec.name not in hidden and not (own and spec.input_schema == own.list_tools()[0].input_schema)
        ]
        named = by_identifier(tools)
        needs_history |= not all(
            spec.read_only for spec in tools
        )  # "Refund it" must not mean the last figure.
        if turn.aids.shortlist:
            tools = self._that_fit(turn, tools)
        brief = Brief(
            instructions="\n".join(filter(None, [INSTRUCTIONS, self.instructions])),
            examples=[*self.examples, FILE_EXAMPLE] if runner.attachments else self.examples,
            tools={name: spec for name, spec in named.items() if spec in tools},
            history=turn.history if needs_history else (),
            request=turn.standalone,
            background="\n\n".join(filter(None, [file_previews(runner.attachments), background])),
            manner=self.instructions,
            lasting=not self.instructions,
        )
        return Vote(turn, brief, Stage(turn, named, runner))

    def _that_fit(self, turn: Turn, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
        """All if there is room, since a request seldom names the look-ups that it needs. Else the nearest."""
        sizes = {spec.name: len(listing({spec.name: spec})) for spec in tools}
        room = turn.model.context_window * _LISTING_CHARS_A_TOKEN
        if sum(sizes.values()) <= room:
            return list(tools)
        ranked = self.shortlist.ranked(turn.standalone, tools, turn.context)
        return ranked[: max(1, bisect(list(accumulate(sizes[spec.name] for spec in ranked)), room))]

    def _answer(self, turn: Turn, vote: Vote, needs_program: bool) -> Steps[Answer]:
        opening = Opening.PROGRAM if needs_program else (yield from choose_opening(turn, vote.brief))
        if opening != Opening.PROGRAM:
            return (yield from in_words(turn, vote.brief, opening))
        try:
            yield from vote.look()
            agreement = yield from vote.announce(group := (yield from vote.winners()))
            while group[0].held or (group[0].files and not group[0].is_performed):
                yield from vote.carry_out(group)
                agreement = yield from vote.announce(group := (yield from vote.winners()))
        except LimitReached as stop:
            if stop.limit == IN_WORDS and needs_program:
                raise LimitReached("unsure", "I found no way to work that out with a program.") from None
            if stop.limit == IN_WORDS:
                return (yield from in_words(turn, vote.brief, Opening.WORDS))
            if stop.limit != "missing":
                raise
            return (yield from in_words(turn, vote.brief, Opening.QUESTION, str(stop)))
        text = yield from from_output(turn, vote.brief, group[0])
        return Answer(status="answered", answer=text, files=group[0].files, agreement=agreement)


def default_runner() -> CodeRunner:
    return CodeRunner(default_home() / "files", CodeLimits(seconds=_PROGRAM_SECONDS))
