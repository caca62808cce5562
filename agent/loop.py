"""The tool loop: the model calls tools until it replies, and its mistakes go back to it for repair."""

import json
import re
from collections.abc import Collection, Hashable, Sequence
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
    ToolCall,
    ToolSpec,
    UserMessage,
)
from ..tools.function import describe_invalid
from .calling import CALL_TOKENS, next_calls
from .carrying import last_result, miscopied, spelled_out, with_reminder
from .deciding import in_plain_words
from .figures import new_figures
from .fitting import Prompt
from .limits import identity
from .programs import can_be_tried, run_agreed
from .quoting import better_quote, widened
from .salvage import looks_like_call, salvage_calls
from .shortlist import Shortlist
from .turn import Steps, Turn
from .verifying import (
    denied_tools,
    failure_note,
    invented,
    omission_note,
    only_repeats,
    report_denial,
    report_results,
)
from .voting import resampled, vote

DEFAULT_INSTRUCTIONS = "You are a helpful assistant. Be brief, and take every figure from the tools' results."
_OFFERED_TOOLS, _REWRITES = 5, 3
_FENCE = re.compile(r"^\s*```\w*|```\s*$")
_BROKEN_CALL = "That tool call was not complete, valid JSON. Write it again, or reply in plain words."
_UNUSABLE = "The model gave no usable reply."


@dataclass(frozen=True)
class ToolLoop:
    """The default policy of an agent."""

    instructions: str = DEFAULT_INSTRUCTIONS
    shortlist: Shortlist = field(default_factory=Shortlist)
    examples: Sequence[Message] = ()
    """Worked turns, with their calls and results, shown before the conversation."""

    def __call__(
        self, turn: Turn, first: ToolSpec | None = None, hidden: Collection[str] = ()
    ) -> Steps[Answer]:
        """`first` is a tool already chosen for the first call. `hidden` names tools not to offer."""
        if _asks_first(turn):
            turn = yield from spelled_out(turn)
        tools = [spec for spec in turn.tools.list_tools() if spec.name not in hidden]
        if turn.aids.shortlist:
            tools = self.shortlist.pick(turn.standalone, tools, _OFFERED_TOOLS, turn.context)
        if first and first not in tools:
            tools.append(first)
        may_repair_figures = turn.aids.retry
        while True:
            reply = yield from self._call_until_reply(turn, tools, first)
            first = None
            if isinstance(reply, Answer):
                return reply
            if complaint := _malformed(turn, reply, tools):
                yield Checked("form", False, complaint)
                if turn.results and not turn.shape and _was_sent_back(turn, reply):
                    return report_results(turn.results)
                if not turn.aids.retry:
                    return Answer(status="stopped", reason="malformed", answer=_UNUSABLE)
            elif not (figures := (yield from self._invented(turn, reply))):
                return Answer(status="answered", answer=(yield from _final_text(turn, reply)))
            elif quoted := (yield from _quoted(turn, "")):
                return Answer(status="answered", answer=quoted + failure_note(turn.results))
            elif may_repair_figures:
                may_repair_figures = False
                complaint = f"No tool gave {figures}. Answer again with the exact figures from the results."
            elif turn.shape:
                return Answer(status="stopped", reason="figures", answer=f"No tool gave {figures}.")
            else:
                return report_results(turn.results)
            turn.context.budget.take_repair(reply.text)
            turn.messages += [AssistantMessage(reply.text), UserMessage(complaint)]

    def _call_until_reply(
        self, turn: Turn, tools: Sequence[ToolSpec], first: ToolSpec | None
    ) -> Steps[Reply | Answer]:
        """The model's reply, or the loop's own answer if there is no reply to be trusted."""
        while True:
            denied = denied_tools(turn.results)
            offered = [spec for spec in tools if spec.name not in denied]
            reply = yield from self._checked_reply(turn, offered, first)
            first, calls = None, _calls_in(turn, reply, tools)
            is_stuck = _repeats_last_call(turn, calls) and not turn.shape
            if calls and not is_stuck and not any(call.name in denied for call in calls):
                yield from self._run(turn, reply, calls, tools)
            elif denied:
                return report_denial(turn.results)
            else:
                return report_results(turn.results) if is_stuck else reply

    def _run(
        self, turn: Turn, reply: Reply, calls: Sequence[ToolCall], tools: Sequence[ToolSpec]
    ) -> Steps[None]:
        runner = next((spec for spec in tools if spec.name == calls[0].name and can_be_tried(spec)), None)
        if runner and len(calls) == 1 and turn.aids.programs and _asks_first(turn):
            yield from run_agreed(turn, self._prompt(turn), runner, Reply(calls=(calls[0],)))
        else:
            calls = [widened(call, turn.standalone) for call in calls] if turn.aids.arguments else calls
            yield from turn.call(*calls, preamble=reply.text if reply.calls else "")

    def _checked_reply(self, turn: Turn, tools: Sequence[ToolSpec], chosen: ToolSpec | None) -> Steps[Reply]:
        def again(each: Turn, number: int) -> Steps[Reply]:
            return self._next_reply(resampled(each, number), tools, chosen)

        def count_as(ballot: Reply) -> Steps[Hashable | None]:
            yield from ()
            if calls := _calls_in(turn, ballot, tools):
                return tuple(map(identity, calls))
            return None if _malformed(turn, ballot, tools) else tuple(new_figures(ballot.text, turn.question))

        reply = yield from self._next_reply(turn, tools, chosen)
        if turn.aids.vote:
            reply = yield from vote(turn, reply, again, count_as)
        if turn.aids.arguments and (wrong := miscopied(turn, _calls_in(turn, reply, tools))):
            yield Checked("arguments", False, f"nobody gave {', '.join(wrong)}")
            for number in range(1, _REWRITES + 1):
                calls = _calls_in(turn, other := (yield from again(turn, number)), tools)
                if calls and not miscopied(turn, calls):
                    return other
        return reply

    def _next_reply(self, turn: Turn, tools: Sequence[ToolSpec], chosen: ToolSpec | None) -> Steps[Reply]:
        prompt = self._prompt(turn)
        draft = turn.shape is None and not denied_tools(turn.results)
        answer = Request(
            schema=turn.shape.model_json_schema() if turn.shape else None, max_tokens=CALL_TOKENS
        )
        if chosen is None and tools and not _asks_first(turn):
            request = Request(tools=tools, max_tokens=CALL_TOKENS)
            reply = yield from turn.generate("loop", prompt, request, draft)
            if turn.shape is None or reply.calls or salvage_calls(reply.text, tools):
                return reply
        elif tools and (reply := (yield from next_calls(turn, prompt, tools, chosen))):
            if not _repeats_last_call(turn, reply.calls):
                return reply
            yield Checked("repeat", False, f"{reply.calls[0].name} has just given that result")
        if _asks_first(turn):
            # Beside a fresh result, an earlier figure is only something to mistake for it.
            is_fresh = turn.results and turn.aids.rewrite and last_result(turn)
            history = [] if is_fresh else [exchange.messages for exchange in turn.history]
            # The same goes for the figures of worked examples.
            fixed = prompt.fixed[:1] if turn.results else in_plain_words(prompt.fixed)
            current = in_plain_words([UserMessage(turn.question), *turn.messages[1:]])
            prompt = Prompt(fixed, current, [in_plain_words(each) for each in history])
        return (yield from turn.generate("loop", prompt, answer, draft))

    def _prompt(self, turn: Turn) -> Prompt:
        fixed = [SystemMessage(self._instructions(turn)), *self.examples]
        prompt = Prompt(fixed, turn.messages, [exchange.messages for exchange in turn.history])
        return with_reminder(turn, prompt) if _asks_first(turn) else prompt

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


def _final_text(turn: Turn, reply: Reply) -> Steps[str]:
    if turn.shape or not turn.results:
        return _text_of(turn, reply)
    own = report_results(turn.results).answer if only_repeats(turn, reply.text) else shown_text(reply)
    text = (yield from _quoted(turn, reply.text)) or own
    return text + failure_note(turn.results) + omission_note(turn, text)


def _quoted(turn: Turn, reply: str) -> Steps[str | None]:
    may_quote = turn.aids.support and _asks_first(turn) and not turn.shape
    quote = (yield from better_quote(turn, reply)) if may_quote else None
    return quote and f'Your notes say: "{quote}"'


def _was_sent_back(turn: Turn, reply: Reply) -> bool:
    return AssistantMessage(reply.text) in turn.messages


def _asks_first(turn: Turn) -> bool:
    return turn.aids.choose and not turn.model.knows_when_to_call


def _calls_in(turn: Turn, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[ToolCall]:
    """A small model tends to fill its list of calls with copies of the first."""
    calls = reply.calls or (salvage_calls(reply.text, tools) if tools else ())
    return list({identity(call): call for call in calls}.values()) if _asks_first(turn) else calls


def _repeats_last_call(turn: Turn, calls: Sequence[ToolCall]) -> bool:
    """A small model that has its result often asks for it again, when it should reply."""
    waits = {spec.name for spec in turn.tools.list_tools() if spec.polls}
    done = [
        identity(call) for call, result in turn.results[-1:] if not result.failure and call.name not in waits
    ]
    return _asks_first(turn) and bool(calls) and all(identity(call) in done for call in calls)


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
