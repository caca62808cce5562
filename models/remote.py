"""A model on an OpenAI-compatible server, behind the `Model` protocol."""

import difflib
import json
import re
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from ..core import CallContext, Choice, Reply, Request, Usage, UserMessage
from .completions import Chunk, PartialCall, add_fragment
from .controls import COMMON_CONTROLS, defuse
from .endpoint import Endpoint, Rejected, Unavailable
from .reply_text import END_THINK, THINK, ReplyText, without_streaming
from .wire import wire_message, wire_tool

RETRY_DELAYS = (0.5, 2.0)
_LONGEST_DELAY = 20.0
_REASONING_TOKENS = 2048
_MAX_STOPS = 4
# A server that names one of these in a refusal is asked again without it. Replies are validated either way.
_OPTIONAL_FIELDS = (
    "chat_template_kwargs",
    "reasoning_effort",
    "stream_options",
    "parallel_tool_calls",
    "response_format",
    "tool_choice",
    "seed",
    "stop",
)
# Tokenizers seldom split finer: a few letters, or one digit, mark or line break.
_PIECE = re.compile(r" ?[A-Za-z]{1,4}| {1,4}|[\x00-\x7f]")
_TOKENS_PER_MESSAGE = 8
_TEMPLATE_TOKENS = 40
_TOOL_INSTRUCTION_TOKENS = 120


class RemoteModel:
    """It is its own session, since the server keeps whatever cache there is."""

    knows_when_to_call = False
    batch_size = 1

    def __init__(self, name: str, base_url: str, api_key: str | None, context_window: int) -> None:
        self.name = name
        self.context_window = context_window
        self._endpoint = Endpoint(base_url, api_key, name)
        self._refused_fields: set[str] = set()
        self._reasons = False

    def count_tokens(self, request: Request) -> int:
        """An estimate that errs high, since servers share no way of asking."""
        count = _TEMPLATE_TOKENS + (_TOOL_INSTRUCTION_TOKENS if request.tools else 0)
        count += sum(_estimate(json.dumps(wire_tool(spec), ensure_ascii=False)) for spec in request.tools)
        for message in request.messages:
            calls = wire_message(message).get("tool_calls", "")
            count += _TOKENS_PER_MESSAGE + _estimate(f"{message.text}{calls}")
        return count

    def open_session(self) -> "RemoteModel":
        return self

    def stream(self, request: Request, context: CallContext) -> Generator[str, None, Reply]:
        if request.start:
            # Servers do not continue a reply, so it starts afresh, and a closing fence would stop it at its opening.
            request = replace(request, start="", stop=())
        delays, spent, refused = iter(RETRY_DELAYS), 0, set(self._refused_fields)
        while True:
            body = {field: value for field, value in self._body(request).items() if field not in refused}
            attempt = _Attempt(request)
            try:
                with closing(self._endpoint.complete(body, context)) as chunks:
                    yield from attempt.read(chunks)
            except Rejected as error:
                if not (named := {f for f in _OPTIONAL_FIELDS if f in body and f in error.reason}):
                    raise
                refused |= named
                continue
            except Unavailable as error:
                if attempt.text.text or (delay := next(delays, None)) is None:
                    raise
                context.cancel.wait(min(max(delay, error.retry_after), _LONGEST_DELAY))
                continue
            self._refused_fields = refused  # only now is it known that they were the cause
            reply = attempt.reply(self.count_tokens(request))
            spent += reply.usage.output_tokens
            is_surprise = attempt.has_reasoned and not self._reasons
            self._reasons |= attempt.has_reasoned
            if reply.text or reply.calls or not is_surprise:
                return replace(reply, usage=replace(reply.usage, output_tokens=spent))

    def choose(self, request: Request, options: Sequence[str], context: CallContext) -> Choice:
        """There are no logits to score, so the server picks, and its pick gets all the probability."""
        listing = "\n".join(options)
        ask = f'Reply with JSON, {{"reply": "..."}}, holding exactly one of these lines:\n{listing}'
        messages = list(request.messages)
        if messages and isinstance(messages[-1], UserMessage):  # many templates demand that roles alternate
            ask = f"{messages.pop().text}\n\n{ask}"
        schema = {
            "type": "object",
            "properties": {"reply": {"type": "string", "enum": list(options)}},
            "required": ["reply"],
            "additionalProperties": False,
        }
        room = max(map(_estimate, options)) + 32
        picking = Request([*messages, UserMessage(ask)], schema=schema, max_tokens=room)
        reply = without_streaming(self.stream(picking, context))
        best = _nearest(reply.text, options)
        return Choice({option: float(option == best) for option in options}, reply.usage)

    def _body(self, request: Request) -> dict[str, Any]:
        messages = [wire_message(message, arguments_as_text=True) for message in request.messages]
        body: dict[str, Any] = {
            "messages": defuse(messages, COMMON_CONTROLS),
            "stream": True,
            "stream_options": {"include_usage": True},
            "max_tokens": request.max_tokens,
            "temperature": request.sampling.temperature,
            "top_p": request.sampling.top_p,
            "seed": request.sampling.seed,
            # Reasoning off, as llama.cpp and vLLM spell it, and as Ollama does.
            "chat_template_kwargs": {"enable_thinking": False},
            "reasoning_effort": "none",
        }
        if self._reasons:
            # This model reasons anyway. That takes room, and a stop string could end it before the reply.
            room = self.context_window - self.count_tokens(request)
            body["max_tokens"] = max(request.max_tokens, min(room, request.max_tokens + _REASONING_TOKENS))
        elif request.stop:
            body["stop"] = request.stop[:_MAX_STOPS]
        # Tools are withheld for "none", because Ollama ignores `tool_choice`.
        if request.tools and request.tool_choice != "none":
            body["tools"] = defuse([wire_tool(spec) for spec in request.tools], COMMON_CONTROLS)
            body |= {"tool_choice": request.tool_choice, "parallel_tool_calls": request.max_calls > 1}
        if request.schema is not None and request.constrain and body.get("tool_choice") != "required":
            shape = {"name": "reply", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        return body


class _Attempt:
    """What one response has brought so far."""

    def __init__(self, request: Request) -> None:
        self.text = ReplyText(request.stop)
        self._max_calls = request.max_calls
        self._calls: list[PartialCall] = []
        self._reasoned_apart = self._cut_off = False
        self._deltas = 0
        self._usage = Chunk.model_validate({})

    @property
    def has_reasoned(self) -> bool:
        return self._reasoned_apart or self.text.has_reasoned

    def read(self, chunks: Generator[Chunk, None, None]) -> Generator[str, None, None]:
        for chunk in chunks:
            self._cut_off |= chunk.finish_reason == "length"
            if chunk.output_tokens is not None:
                self._usage = chunk
            if (delta := chunk.delta) is None:
                continue
            self._deltas += 1
            self._reasoned_apart |= bool(delta.reasoning)
            for fragment in delta.tool_calls or ():
                add_fragment(self._calls, fragment)
            if shown := self.text.add(delta.content or ""):
                yield shown
            if self.text.stopped_at is not None:
                self._cut_off = False
                return
        if rest := self.text.finish():
            yield rest

    def reply(self, estimated_prompt_tokens: int) -> Reply:
        text = self.text.text
        # Where the server's template opened the reasoning, only its end shows, on a line of its own.
        reasoning, closed, rest = text.partition(f"\n{END_THINK}\n")
        if closed and THINK not in reasoning:
            text = rest.lstrip()
        written = text + "".join(call.arguments for call in self._calls)
        usage = Usage(
            self._usage.prompt_tokens or estimated_prompt_tokens,
            self._usage.cached_tokens or 0,
            self._usage.output_tokens or max(self._deltas, _estimate(written)),
        )
        partials = self._calls[: self._max_calls]
        calls = [partial.whole(self._cut_off) for partial in partials]
        if broken := [partial for partial, call in zip(partials, calls, strict=True) if call is None]:
            # None is run, since a later call may depend on the broken one.
            return Reply(text + broken[0].as_broken_text(), cut_off=self._cut_off, usage=usage)
        return Reply(text, tuple(filter(None, calls)), self._cut_off, usage)


def _estimate(text: str) -> int:
    rest, pieces = _PIECE.subn("", text)
    return (
        pieces + len(rest.encode(errors="replace")) * 2 // 3
    )  # other scripts can take most of a token a byte


def _nearest(reply: str, options: Sequence[str]) -> str:
    """The option that a reply gives, or names first, or is spelled most like."""
    with suppress(ValueError, LookupError, TypeError):
        reply = str(json.loads(reply)["reply"])
    if reply in options:
        return reply
    reply = reply.casefold()
    cores = {option: option.casefold().strip(" .!") for option in options}
    matches = {option: re.search(rf"(?<!\w){re.escape(core)}(?!\w)", reply) for option, core in cores.items()}
    if named := [(match.start(), -len(option), option) for option, match in matches.items() if match]:
        return min(named)[2]
    return max(options, key=lambda option: difflib.SequenceMatcher(None, cores[option], reply).ratio())
