"""Code as a tool's argument: written as a plain program, and in other ways until the results agree.

A small model writes far better code in a fence than in a JSON string. Its mistakes differ with the style that it is
asked for, and two wrong programs rarely print the same.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from ..core import Message, Reply, Request, SystemMessage, ToolCall, ToolResult, ToolSpec
from .carrying import is_spelled_out, last_result, uses_last_result
from .deciding import code_parameter, in_plain_words, worked
from .figures import new_figures
from .fitting import Prompt
from .limits import identity
from .turn import Steps, Turn
from .voting import resampled, vote

OPENING = "```python\n"
_FENCED = re.compile(r"```[\w+]*\n(.*?)(?:```|\Z)", re.DOTALL)
_EXPERT = "You are an expert Python programmer. Write a short, complete program"


@dataclass(frozen=True)
class Style:
    fixed: Sequence[Message]
    start: str = ""


_PLANNED = [
    (
        "The last result is the number 45.\nGood. Which weekday falls that many days after 3 March 2021?",
        f"""{OPENING}# Task: find the weekday 45 days after 3 March 2021.
# Plan: add 45 days to the date, then format the date as a weekday.
import datetime

day = datetime.date(2021, 3, 3) + datetime.timedelta(days=45)
print(day.strftime("%A"))
```""",
    ),
    (
        "run code for the area of a circle of radius 4, to one decimal place",
        f"""{OPENING}# Task: find the area of a circle of radius 4, to one decimal place.
# Plan: square 4 with **, multiply by math.pi, then round.
import math

area = math.pi * 4**2
print(round(area, 1))
```""",
    ),
]
TERSE = Style([SystemMessage(f"{_EXPERT} without comments, which prints the answer.")])
_WITH_PLAN = Style([SystemMessage(f"{_EXPERT} which prints the answer."), *worked(_PLANNED)], "# Task:")
_IN_STEPS = Style(
    [SystemMessage(f"{_EXPERT} which prints the answer. Use no functions of your own.")],
    "import math\n\n# Step 1:",
)
_GREEDY, _SAMPLED = (_WITH_PLAN, TERSE, _IN_STEPS), (_IN_STEPS, _WITH_PLAN)


def write_code(turn: Turn, prompt: Prompt, start: str = "") -> Steps[str]:
    request = Request(start=OPENING + start, stop=("```",), max_tokens=600)
    reply = yield from turn.generate("code", prompt, request, draft=True)
    code = match[1] if (match := _FENCED.search(reply.text)) else reply.text
    # math.pow rounds large whole numbers without a word, and the built-in does not.
    return code.strip().replace("math.pow(", "pow(")


def earlier_program(turn: Turn, parameter: str = "code") -> list[list[Message]]:
    """The program of the turn before, so that it can be changed."""
    return [
        worked([(exchange.standalone, f"{OPENING}{call.arguments[parameter]}\n```")])
        for exchange in turn.history[-1:]
        for call in exchange.answer.tool_calls[-1:]
        if parameter in call.arguments
    ]


def write_program(
    turn: Turn, prompt: Prompt, spec: ToolSpec, number: int = 0, alone: bool = False
) -> Steps[Reply]:
    """Each style is tried once as it is, and after that by sampling. `alone` hides the turn before."""
    is_greedy, parameter = number < len(_GREEDY), code_parameter(spec) or ""
    style = _GREEDY[number] if is_greedy else _SAMPLED[number % len(_SAMPLED)]
    current = in_plain_words(prompt.current, "write the program for")
    history = earlier_program(turn, parameter) or [in_plain_words(each) for each in prompt.history[-1:]]
    alone = turn.aids.rewrite and (alone or is_spelled_out(turn))
    asked = Prompt(style.fixed, current, [] if alone else history, lasting=True)
    code = yield from write_code(turn if is_greedy else resampled(turn, number), asked, style.start)
    return Reply(calls=(ToolCall(name=spec.name, arguments={parameter: code}),))


def can_be_tried(spec: ToolSpec) -> bool:
    """Whether the tool runs programs, and running one in vain does no harm."""
    return bool(code_parameter(spec)) and not (spec.destructive or spec.open_world or spec.needs_approval)


def run_agreed(turn: Turn, prompt: Prompt, spec: ToolSpec, first: Reply) -> Steps[None]:
    """Run programs for the request until one result leads. The conversation keeps only the winner."""
    results: dict[str, ToolResult] = {}

    def printed(ballot: Reply) -> Steps[Hashable | None]:
        key = identity(call := ballot.calls[0])
        if key not in results or results[key].failure == "unavailable":
            results[key] = yield from turn.attempt(call)
        return _outcome(results[key], prompt.current[0].text)

    def write(each: Turn, number: int) -> Steps[Reply]:
        # A small model mixes the turn before into its program. A request that works on the last result needs
        # no more of that turn, and for any other follow-up on a figure both are tried.
        alone = uses_last_result(turn, first.calls) or (last_result(turn) is not None and number % 2 == 1)
        return write_program(each, prompt, spec, number, alone)

    winner = first
    yield from printed(first)
    if _may_be_compared(results[identity(first.calls[0])], first.calls[0]):
        winner = yield from vote(turn, first, write, printed)
    turn.keep(winner.calls[0], results[identity(winner.calls[0])])


def _may_be_compared(result: ToolResult, call: ToolCall) -> bool:
    """Other programs would save their files as well, and draw other random numbers."""
    saved = result.data is not None and result.data.get("files")
    return not saved and not any("random" in str(value) for value in call.arguments.values())


def _outcome(result: ToolResult, request: str) -> Hashable | None:
    """Programs word their output differently, so only its last line counts, and there only the figures."""
    printed = (result.data or {}).get("stdout", result.text).strip()
    if result.failure or not printed:
        return None
    line = printed.rpartition("\n")[2]
    return tuple(new_figures(line, request)) or line
