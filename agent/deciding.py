"""Choosing the next action by scoring a few plain sentences.

Shown a call format, a small model calls a tool whatever it is asked. Asked to say in words what it will do, and
held to the sentences that name a real action, it chooses well.
"""

from collections import Counter
from collections.abc import Sequence

from ..core import AssistantMessage, Message, SystemMessage, ToolMessage, ToolSpec, UserMessage
from ..retrieval.words import query_terms
from ..tools.code import PYTHON
from .fitting import Prompt, clip
from .shortlist import summary
from .turn import Steps, Turn

_INSTRUCTIONS = "You are an assistant with tools. Begin by saying what you will do. The tools are:\n{tools}"
_ANSWER_CHARS = 300
_RIVAL = 0.1
_DONE, _DONE_AFTER_CODE = 0.5, 0.1
_WORD_ODDS = 4


def worked(examples: Sequence[tuple[str, str]]) -> list[Message]:
    return [message for ask, reply in examples for message in (UserMessage(ask), AssistantMessage(reply))]


def code_parameter(spec: ToolSpec) -> str | None:
    """The name of a tool's one required parameter, if its schema says that it holds Python."""
    names = spec.input_schema.get("required", [])
    schema = spec.input_schema.get("properties", {}).get(names[0]) if len(names) == 1 else None
    return names[0] if isinstance(schema, dict) and schema.get("contentMediaType") == PYTHON else None


def will_use(spec: ToolSpec) -> str:
    return _plan([spec.name])


def tool_examples(tools: Sequence[ToolSpec]) -> list[tuple[str, str]]:
    """Each real tool's own description serves as a request for it."""
    return [(summary(spec), will_use(spec)) for spec in tools]


def choose_tool(turn: Turn, tools: Sequence[ToolSpec]) -> Steps[ToolSpec | None]:
    """The tool to call next, or None when it is time to reply."""
    return next(iter((yield from likely_tools(turn, tools))), None)


def likely_tools(turn: Turn, tools: Sequence[ToolSpec]) -> Steps[list[ToolSpec]]:
    """The best tool to call next, and after it any close rival. Empty when it is time to reply.

    The model is shown the request, and scored on how its plan goes on from the tools that have worked so far.
    Shown their results instead, it either goes on down the list of tools or always stops.
    """
    refused = Counter(call.name for call, result in turn.results if result.failure == "invalid_arguments")
    # A tool that has twice refused its arguments is the wrong one, if there is another.
    tools = [spec for spec in tools if refused[spec.name] < 2] or tools
    to_repair = [call.name for call, result in turn.results[-1:] if result.failure == "invalid_arguments"]
    if same := [spec for spec in tools if spec.name in to_repair]:
        return same
    idle = _idle(turn, tools)
    tools = [spec for spec in tools if spec.name not in idle] or tools
    used = [call.name for call, result in turn.results if not result.failure and call.name not in idle]
    listing = "\n".join(f"{spec.name}: {summary(spec)}" for spec in tools)
    fixed = [SystemMessage(_INSTRUCTIONS.format(tools=listing)), *worked(_examples(tools))]
    # A figure that is carried on says nothing about the next tool, and the turn that gave it misleads.
    history = [] if turn.history and turn.history[-1].result else turn.history[-1:]
    earlier = [worked([(e.question, clip(e.answer.answer, _ANSWER_CHARS))]) for e in history]
    options = {_plan([*used, spec.name]): spec for spec in tools}
    choice = yield from turn.choose(
        "decide", Prompt(fixed, [UserMessage(turn.question)], earlier), [*options, _plan(used)]
    )
    # A program can do all that was asked, so it takes more to go on after one.
    has_run_code = any(code_parameter(spec) for spec in tools if spec.name in used[-1:])
    if choice.probabilities[_plan(used)] >= (_DONE_AFTER_CODE if has_run_code else _DONE):
        return []
    named = _own_words(turn.question, tools)
    odds = {plan: choice.probabilities[plan] * _WORD_ODDS ** named[options[plan].name] for plan in options}
    best, *others = sorted(options, key=lambda plan: -odds[plan])
    return [options[best], *(options[plan] for plan in others if choice.probabilities[plan] >= _RIVAL)]


def _idle(turn: Turn, tools: Sequence[ToolSpec]) -> set[str]:
    """Tools that only handed their argument back, as a calculator does with a bare number."""
    called = {call.name for call, _ in turn.results}
    useful = {call.name for call, result in turn.results if list(call.arguments.values()) != [result.text]}
    return {spec.name for spec in tools if spec.read_only} & (called - useful)


def _own_words(request: str, tools: Sequence[ToolSpec]) -> dict[str, int]:
    """For each tool, how many of the request's words are in its summary and in no other's, up to two."""
    asked = set(query_terms(request))
    shared = {spec.name: asked.intersection(query_terms(f"{spec.name} {summary(spec)}")) for spec in tools}
    uses = Counter(word for words in shared.values() for word in words)
    return {name: min(2, sum(uses[word] == 1 for word in words)) for name, words in shared.items()}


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
