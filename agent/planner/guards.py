"""Faults that programs can share, and that agreement would therefore let through."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...core import ToolCall, ToolSpec
from ...tools.calculator import calculate
from ..checks.changes import as_code
from ..checks.figures import known_figures, unsupported_figures
from ..checks.judge import NO, YES, Judge
from ..shortlist import summary
from ..turn import Outcome, Steps, Turn
from ..window import brief, clip
from .agreement import numbers, tokens
from .functions import LATER_MARK, listing
from .intent import Intent
from .program import is_prose
from .prompt import Brief, file_previews
from .rehearsal import Rehearsal, Stage
from .survey import Survey

IN_WORDS = "in_words"
"""The reason of a program that only talks."""

_GIVEN = "{request}\nTool:\n{tool}\nDoes the text above the tool give or imply {name}={value!r}?"
_SAME_FAULT = "{read} failed: {error}\nTool:\n{tool}\nWould {call} fail for the same reason?"
_FITS = "Tool: {tool}\nRequest: {request}\nIs this the right tool for the request, or for a part of it?"
_NEEDS_FILE = "{files}\nRequest: {request}\nIs the request about what is in a file above?"
_DIGITS = re.compile(r"\d+")
_JUDGED_CHARS, _JUDGED_TOOLS = 1200, 5
_POSSIBLE = (
    0.15  # A value that the model knows, such as the cards in a deck, gets low odds. One made up gets lower.
)
_SURE = 0.8  # for an optional argument, whose default is a better guess than the model's
_TRAM = "- book_seat(line: int, leaves: str, city: str)\n    Book a seat on a tram."
_EXAMPLES = [
    (_GIVEN.format(request="a seat to the harbour", tool=_TRAM, name="line", value=12), NO),
    (
        _GIVEN.format(request="line 3 at half past two", tool=_TRAM, name="leaves", value="14:30"),
        YES,
    ),
    (_GIVEN.format(request="line 3, in NYC", tool=_TRAM, name="city", value="New York, NY"), YES),
    (_GIVEN.format(request="put me on line 8", tool=_TRAM, name="city", value="Springfield"), NO),
    (
        _SAME_FAULT.format(
            read="get_album(album_id='Blue')",
            error="no album 'Blue'",
            tool="- rate_album(album_id: str, stars: int)\n    Rate an album.",
            call="rate_album(album_id='Blue', stars=4)",
        ),
        YES,
    ),
    (
        _SAME_FAULT.format(
            read="get_playlist(title='Rain')",
            error="no playlist 'Rain'",
            tool="- new_playlist(title: str)\n    Start an empty playlist.",
            call="new_playlist(title='Rain')",
        ),
        NO,
    ),
    *(
        (_FITS.format(tool=tool, request=request), verdict)
        for tool, request, verdict in [
            ("tram_fare(origin, stop): Work out a fare.", "how long is the ride to the harbour?", NO),
            ("feed_animal(pen, kilos): Feed an animal.", "K4 gets 3 kg today", YES),
            ("loan_payment(amount, rate): Work out a monthly payment.", "who sets interest rates?", NO),
            ("hold_book(title): Reserve a book.", "renew my card, and put Emma aside for me", YES),
        ]
    ),
]


class Guards:
    def __init__(self, turn: Turn, brief: Brief, stage: Stage, survey: Survey) -> None:
        self._turn, self._brief, self._stage, self._survey = turn, brief, stage, survey
        self._specs = {spec.name: (name, spec) for name, spec in stage.tools.items()}
        self._planned: set[str] = set()
        self._judge = Judge(turn, "guard", "You check a tool call before it is made.", _EXAMPLES)
        self._intent = Intent(turn)

    def checked(self, run: Rehearsal, has_seen_prose: bool) -> Steps[Rehearsal]:
        """The run, with an error if it has such a fault."""
        if not has_seen_prose:
            self._planned |= run.program.names
        if run.reason == "code_failed" and (passed_over := (yield from self._passed_over(run))):
            return replace(
                run, error=f"Call {passed_over}, and do not do its work yourself.", reason="code_failed"
            )
        if run.reason == "tool_failed" and run.calls[-1][0] not in run.made:
            return (yield from self._guessed(run, run.calls[-1][0])) or run
        if run.error:
            return run
        if (yield from self._neglects_files(run)):
            return replace(run, error=f"It must read its data from {' or '.join(self._stage.attachments)}.")
        if run.program.only_prints:
            return replace(run, error="It only prints text. Compute the answer.", reason=IN_WORDS)
        # A tool's result may hold an order. It cannot add a kind of change to those that the request led to.
        if unplanned := [call.name for call in run.held if self._specs[call.name][0] not in self._planned]:
            return replace(run, error=f"The request does not ask for {unplanned[0]}.")
        if unasked := (yield from self._unasked(run)):
            return replace(run, error=f"The request only asks for information. Do not call {unasked}.")
        if not has_seen_prose and not run.changes and (ignored := self._ignored(run)):
            return replace(run, error=f"It makes no use of {ignored!r}, which the request names.")
        if unknown := self._replaced_id(run):
            return replace(run, error=f"I could not find {unknown}.", reason="tool_failed")
        if not self._turn.aids.figures:
            return run
        written = " ".join(map(str, numbers(tokens(run.program.wording) & tokens(run.output))))
        if invented := unsupported_figures(
            written, [self._sources, *(str(call.arguments) for call in run.changes)]
        ):
            return replace(run, error=f"It printed {invented[0]} as text. Compute each figure.")
        for call in run.held:
            if faulty := (yield from self._guessed(run, call)):
                return faulty
            for name in call.arguments:
                if failed := (yield from self._failed_lookup(call, name, len(run.made))):
                    return replace(
                        run, error=failed[1].text, reason="tool_failed", calls=[*run.calls, failed]
                    )
        if (yield from self._is_beside_the_point(run)):
            return replace(run, error=f"The request does not ask for {run.held[0].name}.", reason=IN_WORDS)
        return run

    @property
    def _sources(self) -> str:
        """A refusal repeats the value that it refuses, so it is no source."""
        results = [result.text for _, result in self._stage.reads + self._stage.changes if not result.failure]
        return "\n".join([self._brief.given, *results])

    def _passed_over(self, run: Rehearsal) -> Steps[str | None]:
        """A tool that fits the request, if the program uses none. Python's own arithmetic serves for the calculator."""
        if (
            not run.program.only_prints
            and not run.program.names & self._stage.tools.keys()
            and not self._stage.attachments
        ):
            for name, spec in list(self._brief.tools.items())[:_JUDGED_TOOLS]:
                if spec != calculate.spec and (yield from self._fits(name, spec, _SURE)):
                    return name
        return None

    def _unasked(self, run: Rehearsal) -> Steps[str | None]:
        """The request is read alone and with the conversation, since either may hide a wish for a change."""
        wordings = [clip(each, _JUDGED_CHARS) for each in (self._brief.request, self._brief.given.strip())]
        for name, spec in (self._specs[call.name] for call in run.held):
            if not spec.read_only and (yield from self._intent.excludes(spec, wordings)):
                return name
        return None

    def _is_beside_the_point(self, run: Rehearsal) -> Steps[bool]:
        """With no read before them, only the request speaks for its calls, and none of their tools fits it."""
        if run.calls or not run.held:
            return False
        for call in run.held:
            if (yield from self._fits(*self._specs[call.name], _POSSIBLE)):
                return False
        return True

    def _replaced_id(self, run: Rehearsal) -> str | None:
        """An id from the request that no read knows, if the program changes another of its kind in its place."""
        asked, refused, known = tokens(self._brief.given), [], []
        for call, result in self._stage.reads:
            (refused if result.failure else known).extend(map(str, call.arguments.values()))
        changed = [str(value) for call in run.held for value in call.arguments.values()]
        kinds = {_DIGITS.sub("#", each) for each in changed if not tokens(each) <= asked}
        unknown = (each for each in refused if each not in known + changed and _DIGITS.search(each))
        return next(
            (each for each in unknown if tokens(each) <= asked and _DIGITS.sub("#", each) in kinds), None
        )

    def _fits(self, name: str, spec: ToolSpec, bar: float) -> Steps[bool]:
        request = clip(self._brief.given, _JUDGED_CHARS)
        tool = f"{name}({', '.join(spec.input_schema.get('properties', ()))}): {summary(spec)}"
        return self._judge.says_yes(_FITS.format(tool=tool, request=request), bar)

    def _guessed(self, run: Rehearsal, call: ToolCall) -> Steps[Rehearsal | None]:
        for name, value in _literal_arguments(call, run):
            if not (yield from self._is_given(call, name, value)):
                guess = f"{name}={value!r} is a guess, since nobody gave it."
                if self._is_required(call, name):
                    return replace(run, error=guess, reason="missing")
                return replace(run, error=f"{guess} Leave it out.", reason="code_failed")
        return None

    def _neglects_files(self, run: Rehearsal) -> Steps[bool]:
        """It would work on the preview, or on data of its own making."""
        files = self._stage.attachments
        if not files or any(name in str(each) for name in files for each in run.program.literals):
            return False
        request = self._brief.request[:_JUDGED_CHARS]
        return (
            yield from self._judge.says_yes(_NEEDS_FILE.format(files=file_previews(files), request=request))
        )

    def _ignored(self, run: Rehearsal) -> str | None:
        """A thing that the request names and a tool knows, and that only the program's wording mentions."""
        values = [each for each in run.program.literals if str(each) not in run.program.wording.split("\n")]
        used = tokens(" ".join(map(str, [*values, *(call.arguments for call, _ in run.calls)])))
        for thing, takers in self._survey.things.items():
            ids = [result.text for _, result in takers if not result.text.startswith("{")]
            if not tokens(" ".join([thing, *ids])) & used:
                return thing
        return None

    def _failed_lookup(self, call: ToolCall, name: str, changes_before: int) -> Steps[Outcome | None]:
        """A held call cannot refuse a wrong id. A read that takes only that parameter can."""
        readers = [spec for spec in self._stage.tools.values() if self._stage.is_read(spec)]
        reader = next((spec for spec in readers if spec.input_schema.get("required") == [name]), None)
        if reader is None or LATER_MARK.search(str(call.arguments[name])):
            return None
        probe = ToolCall(name=reader.name, arguments={name: call.arguments[name]})
        _, result = yield from self._stage.read(probe, changes_before)
        if not result.failure:
            return None
        error = brief(result.text, _JUDGED_CHARS)
        question = _SAME_FAULT.format(
            read=as_code(probe), error=error, tool=self._tool(call), call=as_code(call)
        )
        return (probe, result) if (yield from self._judge.says_yes(question)) else None

    def _is_given(self, call: ToolCall, name: str, value: Any) -> Steps[bool]:
        if _has_choices(self._specs[call.name][1], name) or is_prose(value):
            return True
        given = tokens(self._sources) | known_figures([self._brief.given])
        if tokens(str(value)) <= given or tokens(str(value).replace("_", " ")) <= given:
            return True
        request = clip(self._brief.given, _JUDGED_CHARS)
        question = _GIVEN.format(request=request, tool=self._tool(call), name=name, value=value)
        return (
            yield from self._judge.says_yes(question, _POSSIBLE if self._is_required(call, name) else _SURE)
        )

    def _is_required(self, call: ToolCall, name: str) -> bool:
        return name in self._specs[call.name][1].input_schema.get("required", ())

    def _tool(self, call: ToolCall) -> str:
        name, spec = self._specs[call.name]
        return clip(listing({name: spec.model_copy(update={"output_schema": None})}), _JUDGED_CHARS)


def _literal_arguments(call: ToolCall, run: Rehearsal) -> Iterator[tuple[str, Any]]:
    """Those that the model wrote out, and did not get from a call or a calculation."""
    for name, value in call.arguments.items():
        for item in value if isinstance(value, list) else [value]:
            if type(item) in (str, int, float) and item in run.program.literals:
                yield name, item


def _has_choices(spec: ToolSpec, name: str) -> bool:
    schema = spec.input_schema.get("properties", {}).get(name)
    return isinstance(schema, Mapping) and any(
        "enum" in each or "$ref" in each for each in [schema, *schema.get("anyOf", ())]
    )
