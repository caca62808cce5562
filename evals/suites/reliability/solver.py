"""Putting chains to the product's own agent, with its real tools."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from ....agent import Agent, Conversation
from ....agent.conversation import Exchange
from ....core import (
    Answer,
    AssistantMessage,
    CallContext,
    CallSummary,
    Message,
    ToolCall,
    ToolMessage,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from ....retrieval import NotesIndex
from ....tools import Toolbox
from ....tools.calculator import calculate
from ....tools.code import CodeRunner
from ....tools.notes import notes_tools
from ...suite import Output, Setup, Solve
from ...transcript import transcript
from . import planned
from .chains import Step
from .operations import NOTES, OPERATIONS, TOOLS
from .policies import agent_for
from .verdicts import Attempt

FAULTS = (
    ToolResult(text="The tool timed out.", failure="unavailable"),
    ToolResult(text="The connection was reset. Try again.", failure="failed"),
)
_PARAMETERS = {"calculate": "expression", "search_notes": "query", "run_python": "code"}
_indexing = threading.Lock()


def _worked_turn(request: str, tool: str, argument: str, result: str, answer: str) -> list[Message]:
    call = ToolCall(name=tool, arguments={_PARAMETERS[tool]: argument})
    return [
        UserMessage(request),
        AssistantMessage(calls=(call,)),
        ToolMessage(result, call.id, tool),
        AssistantMessage(answer),
    ]


class _Bench(Toolbox):
    """The three tools. Once armed with a fault, it gives that in place of its next result."""

    def __init__(self, index: NotesIndex, notes: Path, runner: CodeRunner) -> None:
        super().__init__(calculate, notes_tools(index), runner)
        self._notes = notes
        self.fault: ToolResult | None = None

    def list_tools(self) -> Sequence[ToolSpec]:
        return [spec for spec in super().list_tools() if spec.name in _PARAMETERS]

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], context: CallContext | None = None
    ) -> ToolResult:
        result, self.fault = self.fault or super().call_tool(name, arguments, context), None
        # The folder's path would make prompts differ between machines.
        return result.model_copy(update={"text": result.text.replace(f"{self._notes}/", "")})


@contextmanager
def solver(setup: Setup) -> Iterator[Solve]:
    notes, runner = setup.scratch / "notes", CodeRunner(setup.scratch / "files")

    @cache
    def bench() -> _Bench:
        with _indexing:
            notes.mkdir(exist_ok=True)
            for name, text in NOTES.items():
                if not (notes / name).exists() or (notes / name).read_text(encoding="utf-8") != text:
                    (notes / name).write_text(text, encoding="utf-8")
            return _Bench(setup.open_notes([notes]), notes, runner)

    def solve(task: dict[str, Any]) -> Output:
        if planned.is_planned(task):
            return planned.solve(setup, task)
        return _Run(agent_for(setup, task["policy"], [bench()]), bench(), setup.context).all_of(task)

    yield solve


class _Run:
    """The agent is told the requests and nothing else. The right values only end a chain at its first failure."""

    def __init__(self, agent: Agent, bench: _Bench, context: CallContext) -> None:
        self._agent, self._bench, self._context = agent, bench, context
        self._transcript: list[dict[str, str]] = []

    def all_of(self, task: dict[str, Any]) -> Output:
        started, conversation, steps = time.monotonic(), Conversation(), []
        for step, fault in zip(map(Step.model_validate, task["steps"]), task["faults"], strict=True):
            steps.append(self._ask(step.request, conversation, fault))
            if not steps[-1].is_right(step):
                break
        output = {"steps": steps, "seconds": time.monotonic() - started, "transcript": list(self._transcript)}
        probes = [self._probe(probe) for probe in task["probes"]]
        return output | {"steps": [s.model_dump() for s in steps], "probes": [p.model_dump() for p in probes]}

    def _probe(self, probe: dict[str, Any]) -> Attempt:
        history = [self._done(Step.model_validate(step)) for step in probe["history"]]
        return self._ask(probe["step"]["request"], Conversation(exchanges=history), probe["fault"])

    def _ask(self, request: str, conversation: Conversation, fault: int | None) -> Attempt:
        self._bench.fault = None if fault is None else FAULTS[fault]
        events = list(self._agent.stream(request, conversation, self._context))
        faulted, self._bench.fault = fault is not None and self._bench.fault is None, None
        self._transcript += transcript(request, events)
        return Attempt.of(events, faulted)

    def _done(self, step: Step) -> Exchange:
        """The step as an agent that makes no mistake would have left it."""
        tool, argument = (
            TOOLS[step.kind],
            OPERATIONS[step.operation].argument.format(n=step.before, k=step.constant),
        )
        call = CallSummary(name=tool, arguments={_PARAMETERS[tool]: argument})
        result = self._bench.call_tool(tool, call.arguments, self._context).text
        answer = Answer(status="answered", answer=f"The answer is {step.after}.", tool_calls=[call])
        messages = tuple(_worked_turn(step.request, tool, argument, result, answer.answer))
        return Exchange(question=step.request, standalone=step.request, messages=messages, answer=answer)
