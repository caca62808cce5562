"""Choosing the next action by scoring a few plain sentences.

Shown a call format, a small model calls a tool whatever it is asked. Asked to say in words what it will do, and
held to the sentences that name a real action, it chooses well.
"""

import json
from collections.abc import Sequence

from ..core import AssistantMessage, Message, SystemMessage, ToolSpec, UserMessage
from .fitting import Prompt, clip
from .shortlist import summary
from .turn import Steps, Turn

_INSTRUCTIONS = "You are an assistant with tools. Begin by saying what you will do. The tools are:\n{tools}"
_REPLY = "I will reply without a tool."
_RESULT_CHARS = 300


def worked(examples: Sequence[tuple[str, str]]) -> list[Message]:
    return [message for ask, reply in examples for message in (UserMessage(ask), AssistantMessage(reply))]


def will_use(spec: ToolSpec) -> str:
    return f"I will use {spec.name}."


def tool_examples(tools: Sequence[ToolSpec]) -> list[tuple[str, str]]:
    """Each real tool's own description serves as a request for it."""
    return [(summary(spec), will_use(spec)) for spec in tools]


def choose_tool(turn: Turn, tools: Sequence[ToolSpec]) -> Steps[ToolSpec | None]:
    """The tool to call next, or None when it is time to reply."""
    listing = "\n".join(f"{spec.name}: {summary(spec)}" for spec in tools)
    examples = [("Hello there!", _REPLY), *tool_examples(tools), ("Nice, thank you.", _REPLY)]
    fixed = [SystemMessage(_INSTRUCTIONS.format(tools=listing)), *worked(examples)]
    current: list[Message] = [UserMessage(turn.question)]
    for call, result in turn.results:
        outcome = f"{'failed' if result.failure else 'gave'}: {clip(result.text, _RESULT_CHARS)}"
        arguments = json.dumps(call.arguments, ensure_ascii=False)
        current += [
            AssistantMessage(f"I will use {call.name}."),
            UserMessage(f"With {arguments} it {outcome}"),
        ]
    earlier = [worked([(e.question, clip(e.answer.answer, _RESULT_CHARS))]) for e in turn.history[-1:]]
    options = {will_use(spec): spec for spec in tools}
    choice = yield from turn.choose("decide", Prompt(fixed, current, earlier), [*options, _REPLY])
    return options.get(choice.best)
