"""The plain loop: the model calls tools until it replies, and its mistakes go back to it for repair."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from ..core import (
    Answer,
    AssistantMessage,
    Checked,
    Message,
    Reply,
    Request,
    SystemMessage,
    ToolSpec,
    UserMessage,
)
from ..core.errors import describe_invalid
from .checks.calls import looks_like_call, written_calls
from .checks.changes import stating_changes
from .checks.replies import denied_tools, failure_note, invented, report_denial, report_results
from .shortlist import Shortlist
from .turn import Steps, Turn
from .window import Prompt

DEFAULT_INSTRUCTIONS = "You are a helpful assistant. Be brief, and take every figure from the tools' results."
_OFFERED_TOOLS, _REPLY_TOKENS = 8, 800
_FENCE = re.compile(r"^\s*```\w*|```\s*$")
_BROKEN_CALL = "No call was made. To make one, write it alone, as valid JSON. Otherwise reply in plain words."
_UNUSABLE = "The model gave no usable reply."


@dataclass(frozen=True)
class ToolLoop:
    """For a model that was trained here or is strong enough to steer call by call, and as the planner's baseline."""

    instructions: str = DEFAULT_INSTRUCTIONS
    shortlist: Shortlist = field(default_factory=Shortlist)
    examples: Sequence[Message] = ()
    """Worked turns, with their calls and results, shown before the conversation."""

    def __call__(self, turn: Turn, hidden: Collection[str] = ()) -> Steps[Answer]:
        """`hidden` names tools not to offer."""
        return stating_changes(turn, self._answer(turn, hidden))

    def _answer(self, turn: Turn, hidden: Collection[str]) -> Steps[Answer]:
        tools = [spec for spec in turn.tools.list_tools() if spec.name not in hidden]
        if turn.aids.shortlist:
            tools = self.shortlist.pick(turn.standalone, tools, _OFFERED_TOOLS, turn.context)
        may_repair_figures = turn.aids.retry
        while True:
            reply = yield from self._call_until_reply(turn, tools)
            if denied_tools(turn.results):
                return report_denial(turn.results)
            if complaint := _malformed(turn, reply, tools):
                yield Checked("form", False, complaint)
                if turn.results and not turn.shape and AssistantMessage(reply.text) in turn.messages:
                    return report_results(turn.results)
                if not turn.aids.retry:
                    return Answer(status="stopped", reason="malformed", answer=_UNUSABLE)
            elif not (figures := (yield from self._invented(turn, reply))):
                note = "" if turn.shape else failure_note(turn.results)
                return Answer(status="answered", answer=_text_of(turn, reply) + note)
            elif may_repair_figures:
                may_repair_figures = False
                complaint = f"No tool gave {figures}. Answer again with the exact figures from the results."
            elif turn.shape:
                return Answer(status="stopped", reason="figures", answer=f"No tool gave {figures}.")
            else:
                return report_results(turn.results)
            turn.context.budget.take_repair(reply.text)
            turn.messages += [AssistantMessage(reply.text), UserMessage(complaint)]

    def _call_until_reply(self, turn: Turn, tools: Sequence[ToolSpec]) -> Steps[Reply]:
        while True:
            denied = denied_tools(turn.results)
            reply = yield from self._next_reply(turn, [spec for spec in tools if spec.name not in denied])
            calls = reply.calls or (written_calls(reply.text) if tools else ())
            if not calls or any(call.name in denied for call in calls):
                return reply
            yield from turn.call(*calls, preamble=reply.text if reply.calls else "")

    def _next_reply(self, turn: Turn, tools: Sequence[ToolSpec]) -> Steps[Reply]:
        fixed = [SystemMessage(self._instructions(turn)), *self.examples]
        prompt = Prompt(fixed, turn.messages, [exchange.messages for exchange in turn.history])
        draft = turn.shape is None and not denied_tools(turn.results)
        if tools:
            request = Request(tools=tools, max_tokens=_REPLY_TOKENS)
            reply = yield from turn.generate("loop", prompt, request, draft)
            if turn.shape is None or reply.calls or written_calls(reply.text):
                return reply
        schema = turn.shape.model_json_schema() if turn.shape else None
        return (
            yield from turn.generate("loop", prompt, Request(schema=schema, max_tokens=_REPLY_TOKENS), draft)
        )

    def _instructions(self, turn: Turn) -> str:
        if turn.shape is None:
            return self.instructions
        schema = json.dumps(turn.shape.model_json_schema())
        return f"{self.instructions}\nGive the final answer as JSON with this schema: {schema}"

    def _invented(self, turn: Turn, reply: Reply) -> Steps[str]:
        """Once a tool has been called, even in vain, a reply may not bring figures of its own."""
        if not turn.aids.figures or not turn.results:
            return ""
        text = _values(json.loads(_text_of(turn, reply))) if turn.shape else reply.text
        found = ", ".join(invented(text, turn, self._instructions(turn)))
        yield Checked("figures", not found, f"no tool gave {found}" if found else "")
        return found


def _values(value: Any) -> str:
    """JSON's values alone and apart, or [100,200] would read as one figure."""
    if isinstance(value, dict | list):
        return "; ".join(map(_values, value.values() if isinstance(value, dict) else value))
    return str(value)


def _malformed(turn: Turn, reply: Reply, tools: Sequence[ToolSpec]) -> str | None:
    if turn.shape is not None:
        try:
            turn.shape.model_validate_json(_text_of(turn, reply))
        except ValidationError as error:
            return f"That does not fit the schema: {describe_invalid(error)}. Write the JSON again."
    elif tools and looks_like_call(reply.text, tools):
        return _BROKEN_CALL
    return None if reply.text.strip() else "That reply was empty. Please answer."


def shown_text(reply: Reply) -> str:
    return reply.text.strip() + (" [cut off at the length limit]" if reply.cut_off else "")


def _text_of(turn: Turn, reply: Reply) -> str:
    return shown_text(reply) if turn.shape is None else _FENCE.sub("", reply.text).strip()
