"""A model on an OpenAI-compatible server, behind the `Model` protocol."""

import difflib
import json
import re
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from ..core import CallContext, Cancelled, Choice, Reply, Request, SurefootError, UserMessage
from .attempt import Attempt
from .controls import COMMON_CONTROLS, defuse
from .dialect import Dialect
from .endpoint import Endpoint, Rejected, Unavailable
from .reply_text import without_streaming
from .served_model import describe_model
from .text_calls import read_calls
from .token_estimates import fewest_tokens, most_tokens
from .wire import wire_message, wire_tool

RETRY_DELAYS = (0.5, 2.0)
_LONGEST_DELAY = 20.0
_REASONING_TOKENS = 2048
_MAX_STOPS = 4
_TOKENS_PER_MESSAGE = 8
_TEMPLATE_TOKENS = 40
_TOOL_INSTRUCTION_TOKENS = 120
# No context is smaller, so a server that reports a shorter prompt may be counting only what it had not cached.
_SMALLEST_CONTEXT = 256
_PROBE = UserMessage("Reply with the one word OK.")
_SHORT_PROBE_TOKENS, _LONG_PROBE_TOKENS = 32, 1024


class RemoteModel:
    """It is its own session, since the server keeps whatever cache there is."""

    knows_when_to_call = False
    batch_size = 1

    def __init__(
        self,
        name: str,
        base_url: str,
        api_key: str | None,
        context_window: int,
        context: CallContext | None = None,
    ) -> None:
        self.name = name
        self.context_window = context_window
        self._endpoint = Endpoint(base_url, api_key, name)
        self._dialect = Dialect()
        self._has_met_server = False
        self._silent_limit: int | None = None  # past which the server cuts a prompt without saying so
        self._meet_server(context or CallContext())

    def count_tokens(self, request: Request) -> int:
        """An estimate that errs high, since servers share no way of asking."""
        count = _TEMPLATE_TOKENS + (_TOOL_INSTRUCTION_TOKENS if request.tools else 0)
        for spec in request.tools:
            count += most_tokens(json.dumps(wire_tool(spec, is_plain=True), ensure_ascii=False))
        for message in request.messages:
            calls = wire_message(message).get("tool_calls", "")
            count += _TOKENS_PER_MESSAGE + most_tokens(f"{message.text}{calls}")
        return count

    def open_session(self) -> "RemoteModel":
        return self

    def stream(self, request: Request, context: CallContext) -> Generator[str, None, Reply]:
        self._require_room(request, context)
        if request.start:
            # Servers do not continue a reply, so it starts afresh, and a closing fence would stop it at its opening.
            request = replace(request, start="", stop=())
        if request.tool_choice == "none":  # Ollama ignores `tool_choice`.
            request = replace(request, tools=())
        return (yield from self._reply(request, context))

    def choose(self, request: Request, options: Sequence[str], context: CallContext) -> Choice:
        """There are no logits to score, so the server picks, and its pick gets all the probability."""
        self._require_room(request, context)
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
        room = max(map(most_tokens, options)) + 32
        picking = Request([*messages, UserMessage(ask)], schema=schema, max_tokens=room)
        reply = without_streaming(self._reply(picking, context))
        best = _nearest(reply.text, options)
        odds = {option: float(option == best) if best is not None else 1 / len(options) for option in options}
        return Choice(odds, reply.usage)

    def _meet_server(self, context: CallContext) -> None:
        if self._has_met_server:
            return
        with suppress(Unavailable):  # The first request says so, if the server is still down by then.
            model = describe_model(self._endpoint, self.name, context)
            self._silent_limit = model.context_window if model.cuts_silently else None
            self.context_window = min(self.context_window, model.context_window or self.context_window)
            self._dialect = replace(
                self._dialect, takes_tools=model.takes_tools and self._dialect.takes_tools
            )
            self._has_met_server = True

    def _require_room(self, request: Request, context: CallContext) -> None:
        self._meet_server(context)
        if self._silent_limit and self.count_tokens(request) > self._silent_limit:
            raise self._endpoint.overflow(f"It would cut the prompt to {self._silent_limit:,} tokens.")

    def _reply(self, request: Request, context: CallContext) -> Generator[str, None, Reply]:
        """Asks again whenever a response shows reasoning that was not allowed for."""
        spent = 0
        while True:
            before = self._dialect.reasoning
            attempt = yield from self._respond(request, context)
            reply = attempt.reply(self.count_tokens(request))
            spent += reply.usage.output_tokens
            self._check_prompt_was_read(request, attempt)
            is_void = self._learn_reasoning(request, attempt, context)
            if self._dialect.reasoning == before or ((reply.text or reply.calls) and not is_void):
                break
        reply = replace(reply, usage=replace(reply.usage, output_tokens=spent))
        if request.tools and not self._dialect.takes_tools:
            if calls := read_calls(reply.text, request.tools):
                return replace(reply, text="", calls=calls[: request.max_calls])
            if reply.text:
                yield reply.text
        return reply

    def _respond(self, request: Request, context: CallContext) -> Generator[str, None, Attempt]:
        """One response, after any retries and in a form that the server takes."""
        delays, dialect = iter(RETRY_DELAYS), self._dialect
        while True:
            body = self._body(request, dialect)
            attempt = Attempt(request, dialect.reasoning == "bare" and "response_format" not in body)
            try:
                with closing(self._endpoint.complete(body, context)) as chunks:
                    for piece in attempt.read(chunks, stops_at_reasoning=dialect.may_turn_reasoning_off):
                        if dialect.takes_tools or not request.tools:  # Else it may yet prove to be a call.
                            yield piece
            except Rejected as refusal:
                if (simpler := dialect.after(refusal, body)) is None:
                    raise
                dialect = simpler
            except Unavailable as error:
                if attempt.has_text or (delay := next(delays, None)) is None:
                    raise
                context.cancel.wait(min(max(delay, error.retry_after), _LONGEST_DELAY))
            else:
                # Only now is it known that these were the cause.
                self._dialect = replace(
                    self._dialect, omitted=dialect.omitted, takes_tools=dialect.takes_tools
                )
                return attempt

    def _check_prompt_was_read(self, request: Request, attempt: Attempt) -> None:
        if attempt.is_empty:
            raise self._endpoint.empty_reply()
        read = (attempt.usage.prompt_tokens or 0) + (attempt.usage.cached_tokens or 0)
        if _SMALLEST_CONTEXT <= read < sum(fewest_tokens(message.text) for message in request.messages):
            raise self._endpoint.overflow(f"It read only {read:,} tokens of it.")

    def _learn_reasoning(self, request: Request, attempt: Attempt, context: CallContext) -> bool:
        """True if the attempt's text turns out to be reasoning."""
        reasoning, is_void = self._dialect.reasoning, False
        if attempt.has_bare_reasoning:
            reasoning = "bare"
        elif attempt.has_reasoned and self._dialect.may_turn_reasoning_off:
            probe = self._probe(replace(self._dialect, reasoning="off"), _SHORT_PROBE_TOKENS, context)
            obeys = probe and probe.has_text and not (probe.has_reasoned or probe.cut_off)
            reasoning = "off" if obeys else "marked"
        elif attempt.has_reasoned and reasoning == "off":
            reasoning = "marked"
        elif reasoning == "unknown" and attempt.has_text and request.schema is None:
            if attempt.cut_off or request.stop:  # It may have ended before a closing tag could show.
                probe = self._probe(self._dialect, _LONG_PROBE_TOKENS, context)
                is_void = bool(probe and probe.has_bare_reasoning)
            reasoning = "bare" if is_void else "unseen"
        self._dialect = replace(self._dialect, reasoning=reasoning)
        return is_void

    def _probe(self, dialect: Dialect, max_tokens: int, context: CallContext) -> Attempt | None:
        request = Request([_PROBE], max_tokens=min(max_tokens, self.context_window // 2))
        attempt = Attempt(request, expects_bare_reasoning=False)
        try:
            with closing(self._endpoint.complete(self._body(request, dialect), context)) as chunks:
                without_streaming(attempt.read(chunks))
        except Cancelled:
            raise
        except SurefootError:
            return None
        return attempt

    def _body(self, request: Request, dialect: Dialect) -> dict[str, Any]:
        room = self.context_window - self.count_tokens(request)
        request = dialect.phrase(request)
        messages = [wire_message(message, arguments_as_text=True) for message in request.messages]
        body: dict[str, Any] = {
            "messages": defuse(messages, COMMON_CONTROLS),
            "stream": True,
            "stream_options": {"include_usage": True},
            "max_tokens": request.max_tokens,
            "temperature": request.sampling.temperature,
            "top_p": request.sampling.top_p,
            "seed": request.sampling.seed,
            "chat_template_kwargs": {"enable_thinking": False},  # as llama.cpp and vLLM spell it
        }
        if dialect.reasoning == "off":
            body["reasoning_effort"] = "none"
        if dialect.reasoning in ("marked", "bare"):
            # Reasoning takes room, and a stop string could end it before the reply.
            body["max_tokens"] = max(request.max_tokens, min(room, request.max_tokens + _REASONING_TOKENS))
        elif request.stop:
            body["stop"] = request.stop[:_MAX_STOPS]
        if request.tools:
            body["tools"] = defuse(
                [wire_tool(spec, is_plain=True) for spec in request.tools], COMMON_CONTROLS
            )
            body |= {"tool_choice": request.tool_choice, "parallel_tool_calls": request.max_calls > 1}
        if request.schema is not None and request.constrain and body.get("tool_choice") != "required":
            shape = {"name": "reply", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        return {field: value for field, value in body.items() if field not in dialect.omitted}


def _nearest(reply: str, options: Sequence[str]) -> str | None:
    """The option that a reply gives, or names first, or is spelled much like."""
    with suppress(ValueError, LookupError, TypeError):
        reply = str(json.loads(reply)["reply"])
    if reply in options:
        return reply
    reply = reply.casefold()
    cores = {option: option.casefold().strip(" .!") for option in options}
    matches = {option: re.search(rf"(?<!\w){re.escape(core)}(?!\w)", reply) for option, core in cores.items()}
    if named := [(match.start(), -len(option), option) for option, match in matches.items() if match]:
        return min(named)[2]
    close = difflib.get_close_matches(reply, cores.values(), n=1)
    return next((option for option, core in cores.items() if core in close), None)
