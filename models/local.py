"""A language model in this process: the renderer, the grammars and the engine behind the `Model` protocol."""

import codecs
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from llguidance import LLMatcher

from ..core import CallContext, Choice, Reply, Request, SurefootError, Usage
from .backends import Backend
from .chat import INVISIBLE_BREAK, ChatRenderer
from .engine import Engine
from .grammar import Grammars


class LocalModel:
    def __init__(
        self, name: str, backend: Backend, tokenizer: Any, end_tokens: Sequence[int], context_window: int
    ) -> None:
        self.name = name
        self.backend = backend
        self.context_window = context_window
        self.end_tokens = frozenset(end_tokens)
        self.renderer = ChatRenderer(tokenizer, end_tokens)
        self.knows_when_to_call = self.renderer.has_native_tools
        self.grammars = Grammars(tokenizer, backend.vocab_size, end_tokens, self.renderer.call_format)

    def prompt(self, request: Request) -> str:
        return self.renderer.render(request.messages, request.tools) + self.renderer.defuse(request.start)

    def count_tokens(self, request: Request) -> int:
        return len(self.renderer.encode(self.prompt(request)))

    def open_session(self) -> "LocalSession":
        return LocalSession(self, Engine(self.backend))


@dataclass(frozen=True)
class _Written:
    text: str
    token_count: int
    stopped_at: str | None = None
    cut_off: bool = False


class LocalSession:
    def __init__(self, model: LocalModel, engine: Engine) -> None:
        self._model, self._engine = model, engine

    def stream(self, request: Request, context: CallContext) -> Generator[str, None, Reply]:
        prompt = self._model.prompt(request)
        usage = self._usage(self._model.renderer.encode(prompt))
        reply = yield from self._reply(prompt, request, context)
        return replace(reply, usage=replace(usage, output_tokens=reply.usage.output_tokens))

    def choose(self, request: Request, options: Sequence[str], context: CallContext) -> Choice:
        prompt, end = self._model.prompt(request), min(self._model.end_tokens)
        renderer = self._model.renderer
        sequences = [[*renderer.encode(prompt + renderer.defuse(option)), end] for option in options]
        usage = self._usage(renderer.encode(prompt))
        return Choice(dict(zip(options, self._engine.choose(sequences, context), strict=True)), usage)

    def _usage(self, prompt: list[int]) -> Usage:
        if len(prompt) >= (window := self._model.context_window):
            raise SurefootError(f"The prompt has {len(prompt)} tokens and the model's window holds {window}.")
        return Usage(len(prompt), self._engine.count_reusable(prompt))

    def _reply(self, prompt: str, request: Request, context: CallContext) -> Generator[str, None, Reply]:
        constrains_calls = request.constrain and bool(request.tools)
        if constrains_calls and request.tool_choice == "required":
            return self._calls(prompt, request, context, _Written("", 0))
        # The model writes freely until it opens a call, and from there on under the grammar.
        marker = self._model.renderer.call_format.marker
        may_call = constrains_calls and request.tool_choice == "auto" and request.schema is None
        stops = (*request.stop, marker) if may_call else request.stop
        if request.start:
            yield request.start
        written = yield from self._write(
            prompt, replace(request, stop=stops), self._grammar(request), context
        )
        text = request.start + written.text
        if not may_call or written.stopped_at != marker:
            return Reply(text, cut_off=written.cut_off, usage=Usage(output_tokens=written.token_count))
        reply = self._calls(prompt, request, context, written)
        if reply.calls or reply.cut_off or text.strip():
            return reply
        return (yield from self._reply(prompt, replace(request, tool_choice="none"), context))

    def _grammar(self, request: Request) -> LLMatcher | None:
        if not request.constrain or request.start:
            return None
        if request.schema is not None:
            return self._model.grammars.json(request.schema)
        return self._model.grammars.prose() if request.tools and request.tool_choice == "none" else None

    def _calls(self, prompt: str, request: Request, context: CallContext, preamble: _Written) -> Reply:
        grammar = self._model.grammars.calls(request.tools, request.max_calls, request.tool_choice == "auto")
        prompt += self._model.renderer.defuse(preamble.text)
        writing = self._write(prompt, replace(request, stop=()), grammar, context)
        try:
            while True:
                next(writing)
        except StopIteration as end:
            written: _Written = end.value
        usage = Usage(output_tokens=preamble.token_count + written.token_count)
        if written.cut_off:
            return Reply(preamble.text + written.text, cut_off=True, usage=usage)
        return Reply(preamble.text, self._model.renderer.call_format.read(written.text), usage=usage)

    def _write(
        self, prompt: str, request: Request, grammar: LLMatcher | None, context: CallContext
    ) -> Generator[str, None, _Written]:
        """Stream text up to an end token, a stop string or the token limit."""
        tokens = self._model.renderer.encode(prompt)
        room = max(0, min(request.max_tokens, self._model.context_window - len(tokens)))
        decoder = codecs.getincrementaldecoder("utf-8")("replace")  # a character may span tokens
        text, sent, count, ended, stop = "", 0, 0, False, None
        for token in islice(self._engine.generate(tokens, request.sampling, grammar, context), room):
            count += 1
            if ended := token in self._model.end_tokens:
                break
            text += decoder.decode(self._model.grammars.tokenizer.decode_bytes([token])).replace(
                INVISIBLE_BREAK, ""
            )
            if stop := next((stop for stop in request.stop if stop in text[sent:]), None):
                text = text[: text.index(stop, sent)]
                break
            if (safe := len(text) - _partial_stop_length(text, request.stop)) > sent:
                yield text[sent:safe]
                sent = safe
            if ended := grammar is not None and grammar.is_stopped() and not grammar.is_error():
                break
        if text[sent:]:
            yield text[sent:]
        return _Written(text, count, stop, cut_off=not ended and stop is None)


def _partial_stop_length(text: str, stops: Sequence[str]) -> int:
    """How much of the text's end could be the start of a stop string, and so must be held back."""
    return max((n for stop in stops for n in range(1, len(stop)) if text.endswith(stop[:n])), default=0)
