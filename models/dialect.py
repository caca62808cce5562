"""What one server and its model have shown of how they must be asked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..core import Request
from .endpoint import Rejected
from .text_calls import with_tools_as_text

# A server may refuse these without naming them, as vLLM does for a Mistral tokenizer.
_UNCOMMON_FIELDS = {"chat_template_kwargs", "reasoning_effort"}
# A server that names one of these in a refusal is asked again without it. Replies are validated either way.
_OPTIONAL_FIELDS = {
    *_UNCOMMON_FIELDS,
    "stream_options",
    "parallel_tool_calls",
    "response_format",
    "tool_choice",
    "seed",
    "stop",
}
_NO_TOOLS = re.compile(r"not support tools|--enable-auto-tool-choice|--tool-call-parser|after role 'tool'")


@dataclass(frozen=True)
class Dialect:
    omitted: frozenset[str] = frozenset()
    takes_tools: bool = True
    reasoning: Literal["unknown", "unseen", "off", "marked", "bare"] = "unknown"
    """`reasoning_effort: "none"` is sent only at "off", once a probe has shown that the model obeys it.

    On Ollama it also turns the parser off, so a model that always reasons would do so in its reply.
    """

    @property
    def may_turn_reasoning_off(self) -> bool:
        return self.reasoning in ("unknown", "unseen")

    def phrase(self, request: Request) -> Request:
        return request if self.takes_tools else with_tools_as_text(request)

    def after(self, refusal: Rejected, body: Mapping[str, Any]) -> "Dialect | None":
        """A simpler way to ask, if there is one that might meet this refusal."""
        if self.takes_tools and _NO_TOOLS.search(refusal.reason):
            return replace(self, takes_tools=False)
        named = {field for field in _OPTIONAL_FIELDS & body.keys() if field in refusal.reason}
        suspects = named or _UNCOMMON_FIELDS & body.keys()
        return replace(self, omitted=self.omitted | suspects) if suspects else None
