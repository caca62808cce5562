"""Whether a step came out right, and if not, why."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from ....agent.agent import final_answer
from ....agent.checks.figures import free_figures, known_figures
from ....core import Answer, CallFinished, Checked, Event, Prompted
from .chains import Step
from .operations import TOOLS

CAUSES = {
    "no_call": "called no tool, or wrote a wrong program with none",
    "wrong_tool": "called another tool",
    "lost_value": "did not carry the last value into the call",
    "tool_failed": "got no result",
    "wrong_call": "asked the tool for something else",
    "misread": "had the result and did not give it",
    "crashed": "crashed",
}


class Attempt(BaseModel, frozen=True):
    """What the agent did in one step."""

    answer: str
    answered: bool
    calls: list[dict[str, Any]]
    """Each has the tool's name, its arguments, and its result, which is None for a failure."""
    faulted: bool
    first_try: bool
    tokens: int

    @staticmethod
    def of(events: Sequence[Event], faulted: bool) -> "Attempt":
        answer: Answer = final_answer(iter(events))
        finished = [event for event in events if isinstance(event, CallFinished)]
        usages = [event.outcome.usage for event in events if isinstance(event, Prompted)]
        was_corrected = any(isinstance(event, Checked) and not event.passed for event in events)
        return Attempt(
            answer=answer.answer,
            answered=answer.status == "answered",
            calls=[
                {
                    "name": e.call.name,
                    "arguments": e.call.arguments,
                    "result": None if e.result.failure else e.result.text,
                }
                for e in finished
            ],
            faulted=faulted,
            first_try=not was_corrected and not any(event.result.failure for event in finished),
            tokens=sum(usage.prompt_tokens - usage.cached_tokens + usage.output_tokens for usage in usages),
        )

    def is_right(self, step: Step) -> bool:
        """The answer's last number, leaving aside those that the step was given, is the right one."""
        given = {step.before, step.constant, 1}
        stated = [value for figure in free_figures(self.answer) for value in known_figures([figure], True)]
        return self.answered and [value for value in stated if value not in given][-1:] == [step.after]

    def cause(self, step: Step) -> str:
        """Of a wrong step: the first thing that went wrong."""
        results = [call["result"] for call in self.calls if call["result"] is not None]
        if not self.calls:
            return "no_call"
        if any(_holds(result, step.after) for result in results):
            return "misread"
        if all(call["name"] != TOOLS[step.kind] for call in self.calls):
            return "wrong_tool"
        if not any(_holds(json.dumps(call["arguments"]), step.before) for call in self.calls):
            return "lost_value"
        return "wrong_call" if results else "tool_failed"


def _holds(text: str, value: int) -> bool:
    return Decimal(value) in map(Decimal, re.findall(r"\d+(?:\.\d+)?", text))
