"""Holding a program's runs to the comparison that was asked for. Small models leave out a side, or add their own."""

from collections.abc import Sequence
from decimal import Decimal

from ...core import JsonSchema, ToolCall
from ..checks.figures import known_figures
from ..checks.judge import NO, YES, Judge
from ..planner.agreement import tokens
from ..turn import Steps, Turn
from .figures import stem
from .topics import Focus

_COMPARES = "Request: {}\nDoes the request compare {} with {}?"
_EXAMPLES = [
    (_COMPARES.format(*case), verdict)
    for *case, verdict in [
        ("is muon ahead of plain sgd? try it", "muon", "sgd", YES),
        ("use relu in place of gelu", "relu", "gelu", NO),
        ("a small model with he init", "he", "small", NO),
        ("word vs char tokens, 90 steps", "char", "word", YES),
    ]
]


def varies(name: str, call: ToolCall, calls: Sequence[ToolCall]) -> bool:
    """The values of a comparison may be the model's own choice."""
    return any(each.name == call.name and each.arguments.get(name) != call.arguments[name] for each in calls)


def off_against_default(calls: list[ToolCall], given: set[Decimal]) -> list[ToolCall]:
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


def without_own_sweeps(calls: list[ToolCall], request: str, focus: Focus | None) -> list[ToolCall]:
    """Beside the comparison or the topic that was asked for, programs like to add a sweep, such as over seeds."""
    words = {stem(str(word)) for word in tokens(request) | known_figures([request])}
    varied = {name for call in calls for name in call.arguments if varies(name, call, calls)}

    def is_asked(name: str) -> bool:
        values = {str(call.arguments[name]) for call in calls if name in call.arguments}
        is_named = not words.isdisjoint(stem(name).split("_")) or values <= words
        return is_named or bool(focus and name in focus.topic.settings)

    own = {name for name in varied if not is_asked(name)}
    if not own or (own == varied and not focus) or len({call.name for call in calls}) > 1:
        return calls
    kept = ({name: value for name, value in call.arguments.items() if name not in own} for call in calls)
    return [
        ToolCall(name=calls[0].name, arguments=each) for each in {repr(each): each for each in kept}.values()
    ]


class NamedChoices:
    """Where the request names two or more of a setting's choices, those that it compares are run, and no other."""

    def __init__(self, turn: Turn) -> None:
        self._request = turn.question
        self._judge = Judge(turn, "comparison", "You read requests for experiments.", _EXAMPLES)

    def applied(self, name: str, schema: JsonSchema, calls: list[ToolCall]) -> Steps[list[ToolCall]]:
        choices = [each for part in [schema, *schema.get("anyOf", ())] for each in part.get("enum", ())]
        named = [each for each in choices if each.replace("-", "") in tokens(self._request.replace("-", ""))]
        default = schema.get("default")
        values = [call.arguments.get(name, default) for call in calls]
        own = next((value for value in values if value in named), None)
        if len(named) < 2 or own is None or None in values:
            return calls
        kept = []
        for call, value in zip(calls, values, strict=True):
            if value in named or (yield from self._compares(own, value)):
                kept.append(call)
        alike = [call for call, value in zip(calls, values, strict=True) if value == own]
        for value in (each for each in named if each not in values):
            for call in alike if (yield from self._compares(own, value)) else ():
                rest = {key: each for key, each in call.arguments.items() if key != name}
                kept.append(
                    ToolCall(name=call.name, arguments=rest | ({} if value == default else {name: value}))
                )
        return kept

    def _compares(self, one: object, other: object) -> Steps[bool]:
        return self._judge.says_yes(_COMPARES.format(self._request, one, other))
