"""The tool loop: the model calls tools until it replies, and its mistakes go back to it for repair."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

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
from ..tools.function import describe_invalid
from .deciding import choose_tool
from .figures import unsupported_figures
from .fitting import Prompt, clip
from .salvage import looks_like_call, salvage_calls
from .shortlist import Shortlist
from .turn import Steps, Turn

DEFAULT_INSTRUCTIONS = "You are a helpful assistant. Be brief, and take every figure from the tools' results."
_OFFERED_TOOLS = 5
_CALL_TOKENS = 800
_SHOWN_RESULT_CHARS = 2000
_FENCE = re.compile(r"^\s*```\w*|```\s*$")
_BROKEN_CALL = "That tool call was not complete, valid JSON. Write it again, or reply in plain words."


@dataclass(frozen=True)
class ToolLoop:
    """The default policy of an agent."""

    instructions: str = DEFAULT_INSTRUCTIONS
    shortlist: Shortlist = field(default_factory=Shortlist)

    def __call__(
        self, turn: Turn, first: ToolSpec | None = None, hidden: Collection[str] = ()
    ) -> Steps[Answer]:
        """`first` is a tool already chosen for the first call. `hidden` names tools not to offer."""
        tools = [spec for spec in turn.tools.list_tools() if spec.name not in hidden]
        if turn.aids.shortlist:
            tools = self.shortlist.pick(turn.standalone, tools, _OFFERED_TOOLS, turn.context)
        may_repair_figures = turn.aids.retry
        while True:
            reply = yield from self._next_reply(turn, tools, first)
            first = None
            if calls := reply.calls or (() if turn.shape and not tools else salvage_calls(reply.text, tools)):
                yield from turn.call(*calls, preamble=reply.text if reply.calls else "")
                continue
            complaint = _malformed(turn, reply, tools)
            if complaint:
                yield Checked("form", False, complaint)
            elif not (invented := (yield from self._invented_figures(turn, reply))):
                return Answer(status="answered", answer=_text_of(turn, reply))
            elif may_repair_figures or turn.shape:
                may_repair_figures = False
                complaint = f"No tool gave {invented}. Answer again with the exact figures from the results."
            else:
                return Answer(status="answered", answer=_latest_result(turn))
            turn.context.budget.take_step()
            turn.messages += [AssistantMessage(reply.text), UserMessage(complaint)]

    def _next_reply(self, turn: Turn, tools: Sequence[ToolSpec], chosen: ToolSpec | None) -> Steps[Reply]:
        history = [exchange.messages for exchange in turn.history]
        prompt = Prompt(self._fixed(turn), turn.messages, history)
        answer = Request(
            schema=turn.shape.model_json_schema() if turn.shape else None, max_tokens=_CALL_TOKENS
        )
        if chosen is None and tools and (turn.model.knows_when_to_call or not turn.aids.choose):
            request = Request(tools=tools, max_tokens=_CALL_TOKENS)
            reply = yield from turn.generate("loop", prompt, request, draft=turn.shape is None)
            if turn.shape is None or reply.calls or salvage_calls(reply.text, tools):
                return reply
        elif tools and (chosen := chosen or (yield from choose_tool(turn, tools))):
            request = Request(tools=[chosen], tool_choice="required", max_tokens=_CALL_TOKENS)
            return (yield from turn.generate("call", prompt, request))
        return (yield from turn.generate("loop", prompt, answer, draft=turn.shape is None))

    def _fixed(self, turn: Turn) -> list[Message]:
        if turn.shape is None:
            return [SystemMessage(self.instructions)]
        schema = json.dumps(turn.shape.model_json_schema())
        return [
            SystemMessage(f"{self.instructions}\nGive the final answer as JSON with this schema: {schema}")
        ]

    def _invented_figures(self, turn: Turn, reply: Reply) -> Steps[str]:
        """Once a tool has given a result, a reply's figures must come from the results or from the user."""
        if not turn.aids.figures or all(result.failure for _, result in turn.results):
            return ""
        sources = [self.instructions, turn.question, *(m.text for e in turn.history for m in e.messages)]
        for call, result in turn.results:
            sources += [result.text, json.dumps(call.arguments, ensure_ascii=False)]
        invented = ", ".join(unsupported_figures(reply.text, sources))
        yield Checked("figures", not invented, invented)
        return invented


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


def _latest_result(turn: Turn) -> str:
    call, result = next(pair for pair in reversed(turn.results) if not pair[1].failure)
    return f"{call.name} gave: {clip(result.text, _SHOWN_RESULT_CHARS)}"
