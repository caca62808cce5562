"""A model whose replies and choices come from functions, so that what surrounds it can be tested exactly."""

import re
from dataclasses import dataclass

from surefoot.core import Choice, Reply, ToolCall, Usage

NO_MORE_TOOLS = object()


@dataclass(frozen=True)
class Hang:
    """A reply that streams its text, and then waits to be cancelled."""

    text: str


def call(name, /, **arguments):
    return ToolCall(name=name, arguments=arguments)


def in_order(*steps):
    """A script that gives each step in turn, and then the last one for ever."""
    left = list(steps)
    return lambda *_: left.pop(0) if len(left) > 1 else left[0]


def estimate_tokens(request):
    return sum(len(message.text) for message in request.messages) // 4


class ScriptedModel:
    """`reply(request)` gives a string, a `ToolCall`, a list of calls, a whole `Reply` or a `Hang`.

    `choose(request, options)` gives part of the chosen option's text, or a dict of probabilities. A model that
    has it is asked what to do before each step, as a small model is. `requests` holds all that was asked.
    Each word of a reply counts as one token. `doubt` is the odds that it gives to a tool's not fitting.
    """

    name = "scripted"

    def __init__(self, reply, choose=None, *, context_window=4096, count_tokens=estimate_tokens):
        self._reply, self._choose = reply, choose
        self.context_window, self.count_tokens = context_window, count_tokens
        self.knows_when_to_call = choose is None
        self.batch_size = 1
        self.requests = []
        self.doubt = 0.0

    def open_session(self):
        return self

    def stream(self, request, context):
        self.requests.append(request)
        step = self._reply(request)
        reply = step if isinstance(step, Reply | Hang) else self._as_reply(step, request)
        for word in _words(reply.text):
            context.raise_if_cancelled()
            yield word
        if isinstance(reply, Hang):
            context.cancel.wait()
        context.raise_if_cancelled()
        return reply

    def choose(self, request, options, context):
        context.raise_if_cancelled()
        if request.tools:
            return Choice(dict.fromkeys(options, 0.0) | {options[0]: 1 - self.doubt, options[-1]: self.doubt})
        self.requests.append(request)
        chosen = self._choose(request, options)
        if isinstance(chosen, dict):
            return Choice({option: chosen.get(option, 0.0) for option in options})
        chosen = options[-1] if chosen is NO_MORE_TOOLS else chosen
        best = chosen if chosen in options else next((each for each in options if chosen in each), None)
        assert best, f"{chosen!r} is not among {options}"
        return Choice({option: float(option == best) for option in options})

    def _as_reply(self, step, request):
        if isinstance(step, str):
            words = _words(step)
            kept = words[: request.max_tokens]
            return Reply("".join(kept), cut_off=kept != words, usage=Usage(output_tokens=len(kept)))
        calls = (step,) if isinstance(step, ToolCall) else tuple(step)
        return Reply(calls=calls, usage=Usage(output_tokens=len(calls)))


def _words(text):
    return re.findall(r"\S+\s*|\s+", text)
