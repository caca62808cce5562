"""The narrow questions that the model answers about a request, each by scoring a few sentences.

Left to write a spec, a small model copies settings from its examples and drops some that were asked for.
"""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from ...core import SystemMessage, UserMessage
from ..deciding import worked
from ..fitting import Prompt
from ..turn import Steps, Turn
from .fields import Field
from .wording import Wording

T = TypeVar("T")


def _asked(request: str, question: str) -> str:
    return f"Request: {request}\n{question}"


_TESTED = "Which setting is being tested?"
_KINDS = "What should be compared?"
_JOBS = "Which jobs are meant?"
_FIXED = [
    SystemMessage("Say what a request is about."),
    *worked(
        [
            (_asked("with 3 layers and sgd, is momentum any use?", _TESTED), "The momentum."),
            (_asked("would gelu beat the default? batch of 6, no clipping", _TESTED), "The activation."),
            (_asked("which activation suits my notes?", _KINDS), "Every kind of activation."),
            (_asked("do I need clipping at all?", _KINDS), "With and without clipping."),
            (_asked("stop that run", _JOBS), "Just the one."),
            (_asked("kill everything", _JOBS), "All of them."),
        ]
    ),
]


def tested_setting(turn: Turn, wording: Wording, fields: Sequence[Field]) -> Steps[Field]:
    return _pick(turn, wording, _TESTED, {f"The {field.title}.": field for field in fields})


def wants_every_kind(turn: Turn, wording: Wording, field: Field) -> Steps[bool]:
    options = {f"Every kind of {field.title}.": True, f"With and without {field.title}.": False}
    return _pick(turn, wording, _KINDS, options)


def means_all_jobs(turn: Turn, wording: Wording) -> Steps[bool]:
    return _pick(turn, wording, _JOBS, {"All of them.": True, "Just the one.": False})


def _pick(turn: Turn, wording: Wording, question: str, options: Mapping[str, T]) -> Steps[T]:
    if len(options) == 1:
        return next(iter(options.values()))
    prompt = Prompt(_FIXED, [UserMessage(_asked(wording.text, question))], lasting=True)
    return options[(yield from turn.choose("subject", prompt, list(options))).best]
