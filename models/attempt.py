"""One response of an OpenAI-compatible server, read into a reply."""

import re
from collections.abc import Generator, Iterable

from ..core import Reply, Request, Usage
from .completions import Chunk, PartialCall, add_fragment
from .reply_text import END_THINK, THINK, ReplyText
from .token_estimates import most_tokens

_UNOPENED_END = re.compile(rf"(?:(?!{THINK}).)*?{END_THINK}", re.DOTALL)
_UNOPENED_END_ON_ITS_LINE = re.compile(rf"(?:(?!{THINK}).)*?\n{END_THINK}\n", re.DOTALL)


class Attempt:
    """Reasoning comes in a field of its own, in tags, or bare: the template opened it, so only its end shows."""

    def __init__(self, request: Request, expects_bare_reasoning: bool) -> None:
        self.usage = Chunk.model_validate({})
        self.cut_off = self.has_bare_reasoning = False
        self._request = request
        self._text = ReplyText(request.stop)
        self._is_holding = expects_bare_reasoning
        self._written = ""
        self._calls: list[PartialCall] = []
        self._reasoned_apart = False
        self._finish_reason: str | None = None
        self._deltas = 0
        mentions_tag = any(END_THINK in message.text for message in request.messages)
        self._bare_reasoning = _UNOPENED_END_ON_ITS_LINE if mentions_tag else _UNOPENED_END

    @property
    def has_reasoned(self) -> bool:
        return self._reasoned_apart or self.has_bare_reasoning or self._text.has_reasoned

    @property
    def has_text(self) -> bool:
        return bool(self._text.text)

    @property
    def is_empty(self) -> bool:
        """The server wrote nothing, which is not a model's choosing to say nothing."""
        count = self.usage.output_tokens
        may_have_met_stop = count is None and bool(self._request.stop) and self._finish_reason == "stop"
        chose_silence = (count and not self.cut_off) or may_have_met_stop
        return not (self._written or self._calls or self.has_reasoned or chose_silence)

    def read(self, chunks: Iterable[Chunk], stops_at_reasoning: bool = False) -> Generator[str, None, None]:
        for chunk in chunks:
            self._note(chunk)
            if stops_at_reasoning and self._reasoned_apart and not self.has_text:
                return
            if chunk.delta and (shown := self._add(chunk.delta.content or "")):
                yield shown
            if self._text.stopped_at is not None:
                self.cut_off = False
                return
        # Text that was held and then cut off is reasoning that never reached its end.
        rest = self._text.add(self._written) if self._is_holding and not self.cut_off else ""
        if rest := rest + self._text.finish():
            yield rest

    def reply(self, estimated_prompt_tokens: int) -> Reply:
        text = self._text.text
        written = text + "".join(call.arguments for call in self._calls)
        usage = Usage(
            self.usage.prompt_tokens or estimated_prompt_tokens,
            self.usage.cached_tokens or 0,
            self.usage.output_tokens or max(self._deltas, most_tokens(written)),
        )
        partials = self._calls[: self._request.max_calls]
        calls = [partial.whole(self.cut_off) for partial in partials]
        if broken := [partial for partial, call in zip(partials, calls, strict=True) if call is None]:
            # None is run, since a later call may depend on the broken one.
            return Reply(text + broken[0].as_broken_text(), cut_off=self.cut_off, usage=usage)
        return Reply(text, tuple(filter(None, calls)), self.cut_off, usage)

    def _note(self, chunk: Chunk) -> None:
        self._finish_reason = chunk.finish_reason or self._finish_reason
        self.cut_off |= chunk.finish_reason == "length"
        if chunk.output_tokens is not None:
            self.usage = chunk
            # Hosted models keep their reasoning to themselves, and only count it.
            spent_unseen = chunk.output_tokens >= self._request.max_tokens and not self._written
            self._reasoned_apart |= bool(chunk.reasoning_tokens) or (spent_unseen and not self._calls)
        if delta := chunk.delta:
            self._deltas += 1
            self._reasoned_apart |= bool(delta.reasoning)
            for fragment in delta.tool_calls or ():
                add_fragment(self._calls, fragment)

    def _add(self, piece: str) -> str:
        self._written += piece
        may_have_ended = END_THINK in self._written[-len(piece) - len(END_THINK) :] and not self.has_reasoned
        if may_have_ended and (reasoning := self._bare_reasoning.match(self._written)):
            self.has_bare_reasoning, self._is_holding = True, False
            self._text, piece = ReplyText(self._request.stop), self._written[reasoning.end() :]
        elif self._is_holding and (self._reasoned_apart or self._written.lstrip().startswith(THINK)):
            self._is_holding, piece = False, self._written
        return "" if self._is_holding else self._text.add(piece)
