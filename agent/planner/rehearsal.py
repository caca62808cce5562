"""Running programs in the sandbox. Reads are real and remembered, and changes are only recorded until allowed."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from ...core import ToolCall, ToolError, ToolResult, ToolSpec
from ...tools.code import CodeResult, CodeRunner
from ..limits import LimitReached, identity
from ..turn import Outcome, Steps, Turn
from .functions import LATER_MARK, bind, fault_in, value_of
from .program import Program, is_prose

SILENT = "It printed nothing. It must say what it found."


@dataclass
class Rehearsal:
    """What one run of a program did, and would do."""

    program: Program
    calls: list[Outcome] = field(default_factory=list)
    """Its reads, and those of its changes that have been made."""
    made: list[ToolCall] = field(default_factory=list)
    held: list[ToolCall] = field(default_factory=list)
    output: str = ""
    files: list[str] = field(default_factory=list)
    prints_raw_result: bool = False
    """Its output holds a whole record, or the prose of a read."""
    is_performed: bool = False
    """If not, `files` are only names."""
    error: str = ""
    reason: str = "code_failed"
    """Of the error: a limit's name, `tool_failed` or `code_failed`."""

    @property
    def changes(self) -> list[ToolCall]:
        return [*self.made, *self.held]


class Stage:
    """The runs of one turn. However many programs ask, and however often, a call reaches its tool once."""

    def __init__(self, turn: Turn, tools: Mapping[str, ToolSpec], runner: CodeRunner) -> None:
        self.tools = tools
        self.changes: list[Outcome] = []
        self._turn, self._runner = turn, runner
        self._reads: dict[tuple[str, int, int], Outcome] = {}
        self._approved: set[str] = set()

    @property
    def attachments(self) -> Mapping[str, Path]:
        return self._runner.attachments

    @property
    def reads(self) -> list[Outcome]:
        return list(self._reads.values())

    def is_read(self, spec: ToolSpec) -> bool:
        """A server's hint counts once the user has allowed a call of that tool."""
        return spec.is_known_read_only or (spec.read_only and spec.name in self._approved)

    def is_text(self, outcome: Outcome) -> bool:
        """Whether a call read something that is mostly prose."""
        spec = next(spec for spec in self.tools.values() if spec.name == outcome[0].name)
        prose = 0 if outcome[1].failure else sum(map(len, prose_in(value_of(spec, outcome[1]))))
        return spec.read_only and 3 * prose > len(outcome[1].text)

    def rehearse(self, program: Program) -> Steps[Rehearsal]:
        return self._run(program, None)

    def perform(self, program: Program, allowed: Sequence[ToolCall]) -> Steps[Rehearsal]:
        """Makes the `allowed` changes as the program comes to them, and keeps its files. Any other is held."""
        return self._run(program, list(allowed))

    def read(
        self, call: ToolCall, changes_before: int, repeat: int = 0, is_real: bool = False
    ) -> Steps[Outcome]:
        key = identity(call), changes_before, repeat
        if key not in self._reads:
            result = yield from self._turn.attempt(call, in_rehearsal=not is_real)
            self._reads[key] = call, _unless_denied(result)
        return self._reads[key]

    def _run(self, program: Program, allowed: list[ToolCall] | None) -> Steps[Rehearsal]:
        run = Rehearsal(program, is_performed=allowed is not None)
        if not program.code:
            return replace(run, error="It was cut off, or empty. Write a short program.")
        asked, most = Counter[str](), self._turn.context.budget.limits.calls
        script = self._runner.run_program(
            program.code, list(self.tools), self._turn.context, run.is_performed
        )
        with closing(script):
            try:
                message = next(script)
                for _ in range(2 * most):
                    if len(run.calls) + len(run.held) >= most:
                        break
                    reply = yield from self._reply(run, message, allowed, asked)
                    message = script.send(json.dumps(reply).encode())
            except StopIteration as end:
                return self._ended(run, end.value)
        run.error, run.reason = f"Stopped at the limit of {most:,} tool calls in one program.", "calls"
        return run

    def _reply(
        self, run: Rehearsal, message: bytes, allowed: list[ToolCall] | None, asked: Counter[str]
    ) -> Steps[dict[str, Any]]:
        try:
            if (request := json.loads(message)) is None:
                return {}  # It needs the result of a held call, and ends here.
            spec = self.tools[request[0]]
            call = bind(spec, request[1], request[2])
        except (ToolError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            return {"error": str(error)}
        asked[identity(call)] += 1
        if earlier := take([each for each, _ in self.changes if each not in run.made], call):
            outcome = next(each for each in self.changes if each[0] is earlier)
            run.made.append(earlier)
        elif self.is_read(spec) and not LATER_MARK.search(str(call.arguments)):
            repeat = asked[identity(call)] if spec.polls else 0
            outcome = yield from self.read(call, len(run.made), repeat, run.is_performed)
        elif self.is_read(spec):
            return {"stop": True}
        elif not run.held and (agreed := take(allowed or [], call)):
            outcome = yield from self._change(agreed)
            run.made.append(agreed)
        elif fault := fault_in(spec, call.arguments):
            return {"error": fault}
        else:
            run.held.append(call)
            return {"later": str(len(run.held) - 1)}
        run.calls.append(outcome)
        if outcome[1].failure:
            return {"error": outcome[1].text}
        return {"value": value_of(spec, outcome[1]), "arguments": call.arguments}

    def _change(self, call: ToolCall) -> Steps[Outcome]:
        result = yield from self._turn.attempt(call)
        self._turn.keep(call, result)
        self.changes.append((call, _unless_denied(result)))
        self._approved.add(call.name)
        return call, result

    def _ended(self, run: Rehearsal, result: CodeResult) -> Rehearsal:
        run.output, run.files = result.stdout.strip(), result.files
        if result.limit:
            run.error, run.reason = self._runner.limits.describe(result.limit), result.limit
        elif result.exit_code:
            run.error = result.stderr.strip() or f"It ended with code {result.exit_code}."
            failed = [outcome.text for _, outcome in run.calls[-1:] if outcome.failure]
            if failed and run.error.endswith(failed[0].strip()):
                run.error, run.reason = failed[0], "tool_failed"
        elif not (run.output or run.files or run.changes):
            run.error = SILENT
        elif not run.changes and run.output.split()[-1:] == ["nan"]:
            run.error = "It gave nan, so it found no data."
        specs = {spec.name: spec for spec in self.tools.values()}
        texts = [
            each
            for call, result in run.calls
            if specs[call.name].read_only
            for each in prose_in(value_of(specs[call.name], result))
        ]
        run.prints_raw_result = bool(run.calls) and (
            "{'" in run.output or any(text in run.output for text in texts)
        )
        return run


def prose_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from prose_in(item)
    elif is_prose(value):
        yield value.strip()


def take(calls: list[ToolCall], like: ToolCall) -> ToolCall | None:
    """Removes the first call to the same tool with the same arguments, and returns it."""
    same = (place for place, call in enumerate(calls) if _spelling(call) == _spelling(like))
    exact = (
        place
        for place, call in enumerate(calls)
        if (call.name, call.arguments) == (like.name, like.arguments)
    )
    return next(map(calls.pop, chain(exact, same)), None)


def _spelling(call: ToolCall) -> tuple[str, dict[str, Any]]:
    """Programs that write "Archive" and "/archive" mean one thing."""
    arguments = (getattr(call, "defaults", {}) | call.arguments).items()
    return call.name, {
        name: value.casefold().strip("/ ") if isinstance(value, str) else value for name, value in arguments
    }


def _unless_denied(result: ToolResult) -> ToolResult:
    """A program could catch the error, and go on as if it had been allowed."""
    if result.failure == "denied":
        raise LimitReached("denied", result.text)
    return result
