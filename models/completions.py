"""The pieces in which an OpenAI-compatible server streams a reply, and the calls that they add up to."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from ..core import ToolCall
from .controls import INVISIBLE_BREAK


class CallFragment(BaseModel):
    index: int | None = None
    id: str | None = None
    name: str | None = Field(None, validation_alias=AliasPath("function", "name"))
    arguments: str | dict[str, Any] | None = Field(None, validation_alias=AliasPath("function", "arguments"))


class Delta(BaseModel):
    content: str | None = None
    reasoning: Any = Field(None, validation_alias=AliasChoices("reasoning_content", "reasoning"))
    tool_calls: list[CallFragment] | None = None


class Chunk(BaseModel):
    """One streamed event, or the whole reply of a server that does not stream."""

    delta: Delta | None = Field(
        None,
        validation_alias=AliasChoices(AliasPath("choices", 0, "delta"), AliasPath("choices", 0, "message")),
    )
    finish_reason: str | None = Field(None, validation_alias=AliasPath("choices", 0, "finish_reason"))
    prompt_tokens: int | None = Field(None, validation_alias=AliasPath("usage", "prompt_tokens"))
    output_tokens: int | None = Field(None, validation_alias=AliasPath("usage", "completion_tokens"))
    cached_tokens: int | None = Field(
        None, validation_alias=AliasPath("usage", "prompt_tokens_details", "cached_tokens")
    )
    reasoning_tokens: int | None = Field(
        None, validation_alias=AliasPath("usage", "completion_tokens_details", "reasoning_tokens")
    )
    error: Any = None


@dataclass
class PartialCall:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""

    def whole(self, cut_off: bool) -> ToolCall | None:
        """None if the arguments are not a JSON object. Only a finished call may leave them out."""
        text = self.arguments.replace(INVISIBLE_BREAK, "").strip() or ("" if cut_off else "{}")
        try:
            arguments = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            return None
        if not self.name or not isinstance(arguments, dict):
            return None
        return ToolCall(name=self.name, arguments=arguments, **({"id": self.id} if self.id else {}))

    def as_broken_text(self) -> str:
        """Recognisably a call, yet no JSON, so that a part of its arguments is never run as the whole."""
        return f"<tool_call>{self.name}({json.dumps(self.arguments)})</tool_call>"


def add_fragment(calls: list[PartialCall], fragment: CallFragment) -> None:
    """Some servers number their calls, some give each an id and the index 0, and some do neither."""
    call = next((call for call in reversed(calls) if fragment.index in (None, call.index)), None)
    has_new_id = call is not None and bool(fragment.id and call.id) and fragment.id != call.id
    if call is None or (fragment.name and (has_new_id or (call.name and call.whole(cut_off=True)))):
        calls.append(call := PartialCall(fragment.index, fragment.id))
    call.name = call.name or fragment.name or ""
    arguments = fragment.arguments
    call.arguments += json.dumps(arguments) if isinstance(arguments, dict) else arguments or ""
