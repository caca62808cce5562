"""A language model in this process: the renderer, the grammars and the engine behind the `Model` protocol."""

import codecs
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

from llguidance import LLMatcher

from ..core import CallContext, Choice, Reply, Request, SurefootError, Usage, UserMessage
from .backends import Backend, SharingBackend
from .chat import ChatRenderer
from .encoder_decoder import EncoderDecoder
from .engine import Engine, common_prefix
from .grammar import Grammars
from .reply_text import END_THINK, THINK, ReplyText, without_streaming


class LocalModel:
    def __init__(
        self, name: str, backend: Backend, tokenizer: Any, end_tokens: Sequence[int], context_window: int
    ) -> None:
        self.name = name
        self.backend = backend
        self.sharing = backend if isinstance(backend, SharingBackend) else None
        self.batch_size = self.sharing.batch_size if self.sharing else 1
        self.context_window = context_window
        self.end_tokens = tuple(end_tokens)
        self.renderer = ChatRenderer(tokenizer, end_tokens)
        self.knows_when_to_call = self.renderer.knows_when_to_call
        self.grammars = Grammars(tokenizer, backend.vocab_size, end_tokens, self.renderer.call_format)
        self._token_count = len(tokenizer)
        form = self.renderer.call_format
        read_later = f"{THINK}{END_THINK}{form.opening}{form.closing}"
        self._silent = {
            i
            for i, token in tokenizer.added_tokens_decoder.items()
            if (token.special or token.content.startswith("<|")) and token.content not in read_later
        }

    @property
    def is_encoder_decoder(self) -> bool:
        return isinstance(getattr(self.backend, "decoder", None), EncoderDecoder)

    def spell(self, token: int) -> bytes:
        """What a token adds to a reply. Stray controls add nothing, nor do the spare rows of an embedding table."""
        is_silent = token in self._silent or token >= self._token_count
        return b"" if is_silent else self.grammars.tokenizer.decode_bytes([token])

    def prompt(self, request: Request) -> str:
        messages = self.renderer.needed(request.messages, request.lasting)
        return self.renderer.render(messages, request.tools) + self.renderer.defuse(request.start)

    def count_tokens(self, request: Request) -> int:
        return len(self.renderer.encode(self.prompt(request)))

    def open_session(self) -> "LocalSession":
        return LocalSession(self, Engine(self.backend))


class LocalSession:
    def __init__(self, model: LocalModel, engine: Engine) -> None:
        self._model, self._engine = model, engine

    def stream(self, request: Request, context: CallContext) -> Generator[str, None, Reply]:
        prompt = self._model.prompt(request)
        usage = self._usage(tokens := self._model.renderer.encode(prompt))
        reply = yield from self._reply(prompt, request, context)
        self._save_lasting(request, tokens)
        return replace(reply, usage=replace(usage, output_tokens=reply.usage.output_tokens))

    def choose(self, request: Request, options: Sequence[str], context: CallContext) -> Choice:
        prompt, end = self._model.prompt(request), self._model.end_tokens[0]
        renderer = self._model.renderer
        sequences = [[*renderer.encode(prompt + renderer.defuse(option)), end] for option in options]
        self._require_room(max(map(len, sequences)) - 2)
        usage = self._usage(tokens := renderer.encode(prompt))
        probabilities = self._engine.choose(sequences, context)
        self._save_lasting(request, tokens)
        return Choice(dict(zip(options, probabilities, strict=True)), usage)

    def _usage(self, prompt: list[int]) -> Usage:
        self._require_room(len(prompt))
        known = self._model.sharing.count_known(prompt[:-1]) if self._model.sharing else 0
        return Usage(len(prompt), max(known, self._engine.count_reusable(prompt)))

    def _save_lasting(self, request: Request, prompt: list[int]) -> None:
        if request.lasting and (sharing := self._model.sharing):
            renderer = self._model.renderer
            fixed = renderer.needed(request.messages[: request.lasting], request.lasting)
            alone = renderer.encode(renderer.render([*fixed, UserMessage("")]))
            sharing.save(prompt[: common_prefix([prompt, alone])])

    def _require_room(self, count: int) -> None:
        if count >= (window := self._model.context_window):
            raise SurefootError(f"The prompt has {count} tokens and the model's window holds {window}.")

    def _reply(self, prompt: str, request: Request, context: CallContext) -> Generator[str, None, Reply]:
        constrains_calls = request.constrain and bool(request.tools)
        if constrains_calls and request.tool_choice == "required":
            return self._calls(prompt, request, context, Reply())
        # The model writes freely until it opens a call, and from there on under the grammar.
        form, continues = self._model.renderer.call_format, bool(request.start)
        may_call = constrains_calls and request.tool_choice == "auto" and request.schema is None
        marker = form.marker if may_call else ""
        # A call with no tag around it must open the reply: further on, the same JSON may be an example.
        text = ReplyText((*request.stop, marker if form.opening else ""), marker, continues)
        if continues:
            yield request.start
        written = yield from self._write(prompt, request, self._grammar(request), text, context)
        if text.stopped_at != marker:
            return replace(written, text=request.start + written.text)
        reply = self._calls(prompt, request, context, written)
        if reply.calls or reply.text or continues:
            return replace(reply, text=request.start + reply.text)
        # An empty list of calls is the model's way to say that it would rather answer.
        spent = reply.usage.output_tokens
        prose = replace(request, tool_choice="none", max_tokens=request.max_tokens - spent)
        reply = yield from self._reply(prompt, prose, context)
        return replace(reply, usage=Usage(output_tokens=spent + reply.usage.output_tokens))

    def _grammar(self, request: Request) -> LLMatcher | None:
        if not request.constrain or request.start:
            return None
        if request.schema is not None:
            return self._model.grammars.json(request.schema)
        return self._model.grammars.prose() if request.tools and request.tool_choice == "none" else None

    def _calls(self, prompt: str, request: Request, context: CallContext, preamble: Reply) -> Reply:
        renderer, spent = self._model.renderer, preamble.usage.output_tokens
        grammar = self._model.grammars.calls(request.tools, request.max_calls, request.tool_choice == "auto")
        prompt += renderer.defuse(preamble.text)
        request = replace(request, max_tokens=request.max_tokens - spent)
        written = without_streaming(self._write(prompt, request, grammar, ReplyText(continues=True), context))
        usage = Usage(output_tokens=spent + written.usage.output_tokens)
        if written.cut_off:
            # The marker stays even if nothing followed it, so that the reply shows as a broken call.
            marker = renderer.call_format.marker
            return Reply(preamble.text + max(written.text, marker, key=len), cut_off=True, usage=usage)
        return Reply(preamble.text, renderer.call_format.read(written.text), usage=usage)

    def _write(
        self, prompt: str, request: Request, grammar: LLMatcher | None, text: ReplyText, context: CallContext
    ) -> Generator[str, None, Reply]:
        """Stream into `text` up to an end token, a stop string, the grammar's end or the token limit."""
        tokens = self._model.renderer.encode(prompt)
        room = min(request.max_tokens, self._model.context_window - len(tokens))
        decoder = codecs.getincrementaldecoder("utf-8")("replace")  # a character may span tokens
        count, ended = 0, False
        for token in self._engine.generate(tokens, room, request.sampling, grammar, context):
            count += 1
            if ended := token in self._model.end_tokens:
                break
            if shown := text.add(decoder.decode(self._model.spell(token))):
                yield shown
            is_complete = grammar is not None and grammar.is_stopped() and not grammar.is_error()
            if ended := is_complete or text.stopped_at is not None:
                break
        if rest := text.finish():
            yield rest
        return Reply(text.text, cut_off=not ended, usage=Usage(output_tokens=count))
