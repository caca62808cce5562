"""For a model that was not trained to choose between calling and replying: whether to call, and the calls."""

from collections.abc import Sequence

from ..core import Reply, Request, ToolSpec
from .deciding import choose_tool, code_parameter, likely_tools
from .declining import declines
from .fitting import Prompt
from .programs import write_program
from .turn import Steps, Turn

CALL_TOKENS = 800


def next_calls(
    turn: Turn, prompt: Prompt, tools: Sequence[ToolSpec], chosen: ToolSpec | None = None
) -> Steps[Reply | None]:
    """The reply that holds the next calls, or None when it is time to answer. Nothing is run."""
    if chosen is None and not turn.results:
        return (yield from _first_calls(turn, prompt, tools))
    chosen = chosen or (yield from choose_tool(turn, tools))
    return (yield from write_calls(turn, prompt, chosen)) if chosen else None


def write_calls(turn: Turn, prompt: Prompt, spec: ToolSpec, *rivals: ToolSpec) -> Steps[Reply]:
    if turn.aids.programs and code_parameter(spec):
        return (yield from write_program(turn, prompt, spec))
    request = Request(tools=[spec, *rivals], tool_choice="required", max_tokens=CALL_TOKENS)
    return (yield from turn.generate("call", prompt, request))


def _first_calls(turn: Turn, prompt: Prompt, tools: Sequence[ToolSpec]) -> Steps[Reply | None]:
    """Tools that their summaries do not tell apart are all shown in full, and the call settles it."""
    if not (likely := (yield from likely_tools(turn, tools))):
        return None
    best, follows_up = likely[0], bool(turn.history and turn.history[-1].answer.tool_calls)
    # With a call in its history, the model would take that call's tool again.
    rivals = [] if follows_up else [spec for spec in likely[1:] if not code_parameter(spec)]
    reply = yield from write_calls(turn, prompt, best, *rivals)
    if not turn.aids.relevance or not reply.calls or code_parameter(best):
        return reply
    return None if (yield from declines(turn, prompt, [best, *rivals], reply.calls[0], follows_up)) else reply
