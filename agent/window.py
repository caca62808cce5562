"""Fitting a prompt to the context window. Instructions, tools and the question are never cut."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

from ..core import AssistantMessage, Message, Model, Request, UserMessage
from .limits import LimitReached

EARLIER_TURNS_CUT = "[Earlier turns were cut to fit.]"
_SHORTEST_CLIP = 120


@dataclass(frozen=True)
class Prompt:
    fixed: Sequence[Message]
    """Instructions and worked examples."""
    current: Sequence[Message]
    """The question, and the calls and results since."""
    history: Sequence[Sequence[Message]] = ()
    lasting: bool = False
    """`fixed` is the same for every user and question, so a model may keep its cache on disk."""


def worked(examples: Sequence[tuple[str, str]]) -> list[Message]:
    return [message for ask, reply in examples for message in (UserMessage(ask), AssistantMessage(reply))]


def clip(text: str, limit: int) -> str:
    """Keep both ends: a result tends to open with what it is, and close with how it came out."""
    if len(text) <= limit:
        return text
    head, tail = limit * 3 // 4, limit // 4
    return f"{text[:head]}\n[... {len(text) - head - tail:,} characters cut ...]\n{text[len(text) - tail :]}"


def brief(text: str, limit: int) -> str:
    """On one line, and cut at the end."""
    text = " ".join(text[: 8 * limit].split())
    return text if len(text) <= limit else f"{text[:limit]}..."


def fit(model: Model, prompt: Prompt, request: Request) -> Request:
    """`request` with as much of the prompt as leaves room for the reply."""
    request = replace(request, lasting=len(prompt.fixed) if prompt.lasting else 0)
    room = model.context_window - min(request.max_tokens, model.context_window // 4)

    def attempt(dropped: int, current: Sequence[Message]) -> Request | None:
        messages = [*(message for turn in prompt.history[dropped:] for message in turn), *current]
        if dropped:
            messages[0] = UserMessage(f"{EARLIER_TURNS_CUT}\n{messages[0].text}")
        fitted = replace(request, messages=(*prompt.fixed, *messages))
        if (count := model.count_tokens(fitted)) > room:
            return None
        # Some servers refuse a request whose longest reply would not fit.
        return replace(fitted, max_tokens=min(request.max_tokens, model.context_window - count))

    after_cut = cache(lambda dropped: attempt(dropped, prompt.current))
    points = _cut_points(prompt.history, model.context_window)
    if (fewest := bisect_left(points, True, key=lambda dropped: bool(after_cut(dropped)))) < len(points):
        return cast(Request, after_cut(points[fewest]))
    limit = max(len(message.text) for message in prompt.current)
    while (limit := limit // 2) >= _SHORTEST_CLIP:
        clipped = [
            m if m is prompt.current[0] else replace(m, text=clip(m.text, limit)) for m in prompt.current
        ]
        if fitted := attempt(len(prompt.history), clipped):
            return fitted
    raise LimitReached("context", f"This does not fit the model's window of {model.context_window} tokens.")


def _cut_points(history: Sequence[Sequence[Message]], window: int) -> list[int]:
    """How many old turns to try dropping, fewest first.

    Each cut costs a fresh prefill, so cuts fall about a third of a window apart, and stay put as turns are added.
    """
    points, characters = [0], 0
    for count, turn in enumerate(history, 1):
        characters += sum(len(message.text) + 20 for message in turn)
        if characters >= window:
            points.append(count)
            characters = 0
    # No token is expected to hold more than eight characters on average, so older cuts need no trying.
    recent = range(max(0, min(points[-1], len(history) - 1)), len(history) + 1)
    return sorted({*points[-8:], *recent})
