"""Holding a program's runs to the settings that were asked for. Small models add others, and drop some."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from ...core import JsonSchema, ToolCall
from ...core.tools import ESSENTIAL
from ..checks.figures import known_figures, stated_figures
from ..checks.judge import Judge
from ..planner.agreement import tokens
from ..planner.functions import LATER_MARK
from ..planner.rehearsal import Rehearsal
from ..turn import Steps, Turn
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
_COMPARES = "Request: {}\nDoes the request compare {} with {}?"
_COMPARISONS = [
    (_COMPARES.format(*case), verdict)
    for *case, verdict in [
        ("is muon ahead of plain sgd? try it", "muon", "sgd", "Yes"),
        ("use relu in place of gelu", "relu", "gelu", "No"),
        ("a small model with he init", "he", "small", "No"),
        ("word vs char tokens, 90 steps", "char", "word", "Yes"),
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
        self._comparer = Judge(self.turn, "comparison", "You read requests for experiments.", _COMPARISONS)

    def checked(self, run: Rehearsal, has_seen_prose: bool) -> Steps[Rehearsal]:
        if not run.program.names & {spec.name for spec in self.turn.tools.list_tools()}:
            return replace(run, error=cannot(self.turn), reason="unclear")
        if run.error or not run.held:
            return run
        if None in run.program.literals:
            return replace(run, error="None leaves a setting at its default. To switch one off, pass 0.")
        written = [_without_defaults(self.focus.completed(call) if self.focus else call) for call in run.held]
        runs = _off_against_default(written, known_figures([self.turn.question]))
        literals = run.program.literals if runs == written else ()
        used = known_figures(map(str, [*literals, len(runs), *(each.arguments for each in runs)]))
        unused = [
            text for text, readings in stated_figures(self.turn.question).items() if used.isdisjoint(readings)
        ]
        if unused and not (has_seen_prose and runs == written):
            return replace(run, error=f"It makes no use of {unused[0]}, which the request gives.")
        held = []
        for call in runs:
            kept = {}
            for name, value in call.arguments.items():
                if _varies(name, call, runs) or (yield from self._is_asked(call, name, value)):
                    kept[name] = value
            held.append(ToolCall(name=call.name, arguments=kept))
        if len({(call.name, repr(call.arguments)) for call in held}) < len(held):
            return replace(run, error="Two of the runs would be the same. Start each once.")
        for name in dict.fromkeys(name for call in held for name in call.arguments):
            held += yield from self._left_out(name, held)
        return replace(run, held=held, output="")

    def _left_out(self, name: str, calls: Sequence[ToolCall]) -> Steps[list[ToolCall]]:
        """Asked to compare two choices, programs often start only one. These are the runs for the others."""
        first = next(call for call in calls if name in call.arguments)
        schema, words = self._schema(first)["properties"][name], tokens(self.turn.question.replace("-", ""))
        choices = [each for part in [schema, *schema.get("anyOf", ())] for each in part.get("enum", ())]
        named = [each for each in choices if str(each).replace("-", "") in words]
        started = [
            call.arguments.get(name, schema.get("default")) for call in calls if call.name == first.name
        ]
        missing, added = (
            [each for each in named if each not in started] * (first.arguments[name] in named),
            [],
        )
        for value in missing if None not in started else ():
            question = _COMPARES.format(self.turn.question, first.arguments[name], value)
            if (yield from self._comparer.says_yes(question)):
                alike = [
                    call.arguments for call in calls if call.arguments.get(name) == first.arguments[name]
                ]
                rests = ({key: each for key, each in own.items() if key != name} for own in alike)
                change = {} if value == schema.get("default") else {name: value}
                added += [ToolCall(name=first.name, arguments=rest | change) for rest in rests]
        return added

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
        # A topic's settings are few and in plain sight, so a file or a number that is not stated is made up.
        if self.focus and value and not (is_stated or is_needed or isinstance(value, str)):
            return False
        if is_needed or LATER_MARK.search(str(value)) or (is_own and is_stated):
            return True
        question = _ASKED.format(self.turn.question, name, meaning, name, value)
        return (yield from self._judge.says_yes(question)) or f"{name}={value!r}" in self.given


def _without_defaults(call: ToolCall) -> ToolCall:
    defaults = getattr(call, "defaults", {})
    return ToolCall(
        name=call.name, arguments={k: v for k, v in call.arguments.items() if v != defaults.get(k)}
    )


def _off_against_default(calls: list[ToolCall], given: set[Decimal]) -> list[ToolCall]:
    """Asked whether a setting matters, programs agree on 0 and each make up the other values. The default serves."""
    for off in calls:
        for name in (
            name for name, value in off.arguments.items() if type(value) in (int, float) and not value
        ):
            rest = {key: value for key, value in off.arguments.items() if key != name}
            others = [each.arguments for each in calls if each is not off]
            chosen = known_figures(str(each[name]) for each in others if name in each)
            if all(each | {name: 0} == off.arguments for each in others) and not chosen <= given:
                return [off, ToolCall(name=off.name, arguments=rest)]
    return calls


def _varies(name: str, call: ToolCall, calls: Sequence[ToolCall]) -> bool:
    """The values of a comparison may be the model's own choice."""
    return any(each.name == call.name and each.arguments.get(name) != call.arguments[name] for each in calls)
