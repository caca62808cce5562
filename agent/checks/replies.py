"""Holding the tool loop's reply against what the tools did and gave."""

import json
import re
from collections.abc import Sequence

from ...core import Answer
from ..turn import Outcome, Turn
from ..window import clip
from .figures import unsupported_figures

_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_SUBSCRIPT = re.compile(r"(?<=[\w\])])\[-?\d+\]")
_CITATION = re.compile(r"(?<![\w\])])\[\d+\]")
_SHOWN_RESULT_CHARS, _SHOWN_FAILURE_CHARS = 2000, 300


def invented(text: str, turn: Turn, instructions: str) -> list[str]:
    """The figures, and citations such as [7], that come neither from a tool nor from the conversation."""
    sources = [instructions, turn.question, *(m.text for each in turn.history for m in each.messages)]
    for call, result in turn.results:
        sources += [result.text, "" if result.failure else json.dumps(call.arguments, ensure_ascii=False)]
    cited = dict.fromkeys(_CITATION.findall(_CODE.sub("", text)))
    citations = [mark for mark in cited if not any(mark in source for source in sources)]
    without_subscripts = _CODE.sub(lambda code: _SUBSCRIPT.sub("", code[0]), text)
    return citations or unsupported_figures(without_subscripts, sources)


def denied_tools(outcomes: Sequence[Outcome]) -> set[str]:
    return {call.name for call, result in outcomes if result.failure == "denied"}


def report_denial(outcomes: Sequence[Outcome]) -> Answer:
    """Told that a call was denied, a small model still says "Done!", so its words are not shown."""
    lines = [_describe(outcome) for outcome in outcomes if outcome[1].failure in (None, "denied")]
    return Answer(status="stopped", reason="denied", answer="\n".join(dict.fromkeys(lines)))


def report_results(outcomes: Sequence[Outcome]) -> Answer:
    """The last call's own words, for when the model's cannot be trusted."""
    if outcomes[-1][1].failure:
        return Answer(status="stopped", reason="tool_failed", answer=_describe(outcomes[-1]))
    return Answer(status="answered", answer=_describe(outcomes[-1]))


def failure_note(outcomes: Sequence[Outcome]) -> str:
    """What to add to a reply that may pass over a failure: each tool whose last call failed."""
    latest = {call.name: (call, result) for call, result in outcomes if result.failure != "unknown_tool"}
    return "".join(f"\n[{_describe(outcome)}]" for outcome in latest.values() if outcome[1].failure)


def _describe(outcome: Outcome) -> str:
    call, result = outcome
    if result.failure == "denied":
        return result.text
    if result.failure:
        return f"{call.name} failed: {clip(result.text, _SHOWN_FAILURE_CHARS)}"
    return f"{call.name} gave: {clip(result.text, _SHOWN_RESULT_CHARS)}"
