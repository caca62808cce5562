"""A model whose replies and choices come from functions, so that what surrounds it can be tested exactly."""

import re
from dataclasses import dataclass

from surefoot.core import Choice, Reply, ToolCall, Usage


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
    lacks it gets the plain loop, as one that was trained here does. `requests` holds all that was asked.
    Each word of a reply counts as one token.
    """

    name = "scripted"

    def __init__(self, reply, choose=None, *, context_window=4096, count_tokens=estimate_tokens):
        self._reply, self._choose = reply, choose
        self.context_window, self.count_tokens = context_window, count_tokens
        self.knows_when_to_call = choose is None
        self.batch_size = 1
        self.requests = []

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
        self.requests.append(request)
        chosen = self._choose(request, options)
        if isinstance(chosen, dict):
            return Choice({option: chosen.get(option, 0.0) for option in options})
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


def is_for_program(request):
    return "```python" in request.start


def programmer(*programs, words="", things="none", is_given=True, route=None, topic=None, labels=()):
    """A model for the planner. It writes each program in turn, and then the last for ever. One may be a function
    of the request. `written` holds the requests for them. With no program it replies in `words`."""
    next_program = in_order(*programs)

    def reply(request):
        if not is_for_program(request):
            return things if request.messages[0].text.startswith("Copy the ids") else words
        model.written.append(request)
        code = code(request) if callable(code := next_program()) else code
        return (
            code
            if isinstance(code, Hang)
            else Reply(
                request.start + ("\n" + code).removeprefix("\n" * code.startswith("(")),
                usage=Usage(output_tokens=1),
            )
        )

    def choose(request, options):
        if "It does not." in options:
            return options[" that " not in request.messages[-1].text.rpartition("New message")[2]]
        if "Language model" in options:
            return topic or "Other"
        if options[0] in ("action", "changes"):
            return options[options[1] in labels]
        if "Yes" in options:
            return "Yes" if is_given else "No"
        return route if route and len(options) > 3 else "write a program" if programs else "in words"

    model = ScriptedModel(reply, choose)
    model.written = []
    return model


def _words(text):
    return re.findall(r"\S+\s*|\s+", text)
