"""Choosing the next action by scoring a few plain sentences.

Shown a call format, a small model calls a tool whatever it is asked. Asked to say in words what it will do, and
held to the sentences that name a real action, it chooses well.
"""

from collections.abc import Sequence

from ..core import AssistantMessage, Message, SystemMessage, ToolMessage, ToolSpec, UserMessage
from .fitting import Prompt, clip
from .shortlist import summary
from .turn import Steps, Turn

_INSTRUCTIONS = "You are an assistant with tools. Begin by saying what you will do. The tools are:\n{tools}"
_ANSWER_CHARS = 300


def worked(examples: Sequence[tuple[str, str]]) -> list[Message]:
    return [message for ask, reply in examples for message in (UserMessage(ask), AssistantMessage(reply))]


def will_use(spec: ToolSpec) -> str:
    return _plan([spec.name])


def tool_examples(tools: Sequence[ToolSpec]) -> list[tuple[str, str]]:
    """Each real tool's own description serves as a request for it."""
    return [(summary(spec), will_use(spec)) for spec in tools]


def choose_tool(turn: Turn, tools: Sequence[ToolSpec]) -> Steps[ToolSpec | None]:
    """The tool to call next, or None when it is time to reply.

    The model is shown the request, and scored on how its plan goes on from the tools that have worked so far.
    Shown their results instead, it either goes on down the list of tools or always stops.
    """
    if turn.results and turn.results[-1][1].failure == "invalid_arguments":
        return next((spec for spec in tools if spec.name == turn.results[-1][0].name), None)
    used = [call.name for call, result in turn.results if not result.failure]
    listing = "\n".join(f"{spec.name}: {summary(spec)}" for spec in tools)
    fixed = [SystemMessage(_INSTRUCTIONS.format(tools=listing)), *worked(_examples(tools))]
    earlier = [worked([(e.question, clip(e.answer.answer, _ANSWER_CHARS))]) for e in turn.history[-1:]]
    options = {_plan([*used, spec.name]): spec for spec in tools}
    choice = yield from turn.choose(
        "decide", Prompt(fixed, [UserMessage(turn.question)], earlier), [*options, _plan(used)]
    )
    wants_more = choice.probabilities[_plan(used)] < 0.5
    return options[max(options, key=choice.probabilities.__getitem__)] if wants_more else None


def _plan(names: Sequence[str]) -> str:
    return f"I will use {', then '.join(names)}." if names else "I will reply without a tool."


def _examples(tools: Sequence[ToolSpec]) -> list[tuple[str, str]]:
    """Requests for no tool, for each one, and for two."""
    pairs = [(tools[-1], tools[0])] if len(tools) > 1 else []
    both = [(f"{summary(a)} {summary(b)}", _plan([a.name, b.name])) for a, b in pairs]
    # As many examples without a tool as with one would tip a small model towards never calling.
    none = [(request, _plan([])) for request in ("Hello, and thank you!", "Why is the sky blue?")]
    return [none[0], *tool_examples(tools), *([none[1], *both] if both else [])]


def in_plain_words(messages: Sequence[Message], task: str = "reply in one sentence to") -> list[Message]:
    """One turn with its calls and results told as prose, so that the model has no call to imitate."""
    calls = {call.id: call for m in messages if isinstance(m, AssistantMessage) for call in m.calls}
    plain = [m for m in messages if not (isinstance(m, AssistantMessage) and m.calls)]
    for place, message in enumerate(plain):
        if isinstance(message, ToolMessage):
            arguments = ", ".join(
                f"{name} {value}" for name, value in calls[message.call_id].arguments.items()
            )
            plain[place] = UserMessage(
                f"The tool {message.name} was run ({arguments}). Its result: {message.text}"
            )
    if isinstance(messages[-1], ToolMessage):
        plain.append(UserMessage(f"Using the result, {task}: {clip(messages[0].text, _ANSWER_CHARS)}"))
    return plain
