"""For a model that was not trained to choose between calling and replying: whether to call, and the calls."""

from collections.abc import Sequence

from ..core import Reply, Request, ToolSpec
from .deciding import choose_tool
from .fitting import Prompt
from .programs import code_parameter, write_program
from .turn import Steps, Turn

CALL_TOKENS = 800


def next_calls(
    turn: Turn, prompt: Prompt, tools: Sequence[ToolSpec], chosen: ToolSpec | None = None
) -> Steps[Reply | None]:
    """The reply that holds the next calls, or None when it is time to answer. Nothing is run."""
    chosen = chosen or (yield from choose_tool(turn, tools))
    return (yield from write_calls(turn, prompt, chosen)) if chosen else None


def write_calls(turn: Turn, prompt: Prompt, spec: ToolSpec) -> Steps[Reply]:
    if turn.aids.programs and code_parameter(spec):
        return (yield from write_program(turn, prompt, spec))
    request = Request(tools=[spec], tool_choice="required", max_tokens=CALL_TOKENS)
    return (yield from turn.generate("call", prompt, request))
