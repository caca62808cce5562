"""Holding a program's runs to the settings that were asked for. Small models add others, and drop some."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from ...core import JsonSchema, ToolCall
from ...core.tools import ESSENTIAL
from ..checks.figures import known_figures
from ..checks.judge import Judge
from ..planner.agreement import tokens
from ..planner.functions import LATER_MARK
from ..planner.rehearsal import Rehearsal
from ..turn import Steps, Turn
from .comparisons import NamedChoices, off_against_default, varies, without_own_sweeps
from .figures import RequestFigures, stem
from .topics import Focus

_ASKED = "Request: {}\nSetting: {} ({})\nDoes the request ask for {}={!r}?"
_INSTRUCTIONS = "You check the settings of a training run against the request."
_EXAMPLES = [
    (_ASKED.format(request, name, meaning, name, value), verdict)
    for request, name, meaning, value, verdict in [
        ("try it without clipping", "gradient_clip", "Largest gradient norm; 0 for none.", 0, "Yes"),
        ("a batch of 6 for 90 steps", "heads", "Attention heads in each layer.", 6, "No"),
        ("run a small model on my essays", "data", "Files or folders of text.", ["essays.txt"], "No"),
        ("5 blocks, whole words as tokens", "layers", "Transformer layers.", 5, "Yes"),
        ("see how gelu does", "optimizer", "The optimizer.", "muon", "No"),
        ("keep the learning rate flat", "schedule", "Cosine decay, or constant.", "constant", "Yes"),
    ]
]


def cannot(turn: Turn) -> str:
    offers = (spec.description for spec in turn.tools.list_tools() if spec.name.startswith("start_"))
    return " ".join(
        [
            "That is not something I can run. I can only do this:",
            *(each.partition("\n")[0] for each in offers),
        ]
    )


@dataclass
class SettingsCheck:
    """Every setting has a sound default, so one that nobody asked for can just be left out."""

    turn: Turn
    given: str
    focus: Focus | None = None

    def __post_init__(self) -> None:
        self._judge = Judge(self.turn, "setting", _INSTRUCTIONS, _EXAMPLES)
        self._figures = RequestFigures(self.turn)
        self._choices = NamedChoices(self.turn)

    def checked(self, run: Rehearsal, has_seen_prose: bool) -> Steps[Rehearsal]:
        if not run.program.names & {spec.name for spec in self.turn.tools.list_tools()}:
            return replace(run, error=cannot(self.turn), reason="unclear")
        if run.error or not run.held:
            return run
        if None in run.program.literals and not self.focus:
            return replace(run, error="None leaves a setting at its default. To switch one off, pass 0.")
        written = [_without_defaults(self.focus.completed(call) if self.focus else call) for call in run.held]
        runs = off_against_default(written, known_figures([self.turn.question]))
        runs = without_own_sweeps(runs, self.turn.question, self.focus)
        is_as_written = runs == written
        values = [
            *(run.program.literals if is_as_written else ()),
            len(runs),
            *(each.arguments for each in runs),
        ]
        if fault := self._figures.unused(values, has_seen_prose and is_as_written) or self._figures.misplaced(
            run.held
        ):
            return replace(run, error=fault)
        held = []
        for call in runs:
            kept = {}
            for name, value in call.arguments.items():
                if varies(name, call, runs) or (yield from self._is_asked(call, name, value)):
                    kept[name] = value
            held.append(ToolCall(name=call.name, arguments=kept))
        if len({(call.name, repr(call.arguments)) for call in held}) < len(held):
            return replace(run, error="Two of the runs would be the same. Start each once.")
        if len({call.name for call in held}) == 1:
            for name in dict.fromkeys(name for call in held for name in call.arguments):
                held = yield from self._choices.applied(name, self._schema(held[0])["properties"][name], held)
        return replace(run, held=held, output="")

    def _schema(self, call: ToolCall) -> JsonSchema:
        return next(spec.input_schema for spec in self.turn.tools.list_tools() if spec.name == call.name)

    def _is_asked(self, call: ToolCall, name: str, value: Any) -> Steps[bool]:
        schema = self._schema(call)
        is_own = Counter(map(str, call.arguments.values()))[str(value)] == 1
        is_stated = tokens(str(value)) <= tokens(self.given) | known_figures([self.turn.question])
        meaning = schema["properties"][name].get("description", "")
        # The description's own word for the default, as in data=["notes"], need not name a file.
        is_stated &= not (isinstance(value, list) and tokens(str(value)) <= tokens(meaning))
        is_needed = (
            name in schema.get("required", ()) or ESSENTIAL.items() <= schema["properties"][name].items()
        )
        if is_needed or LATER_MARK.search(str(value)) or self._figures.names(name, value):
            return True
        # A topic's settings are few and in plain sight, so any other number or file is made up.
        if self.focus and isinstance(value, list):
            return all(_names_a_file(str(each), self.given) for each in value)
        if is_own and is_stated:
            return True
        if self.focus and value and stem(name) not in self.turn.question.lower():
            return False
        question = _ASKED.format(self.turn.question, name, meaning, name, value)
        return (yield from self._judge.says_yes(question)) or f"{name}={value!r}" in self.given


def _names_a_file(name: str, request: str) -> bool:
    return name in request and not {".", "/"}.isdisjoint(name)


def _without_defaults(call: ToolCall) -> ToolCall:
    defaults = getattr(call, "defaults", {})
    return ToolCall(
        name=call.name, arguments={k: v for k, v in call.arguments.items() if v != defaults.get(k)}
    )
