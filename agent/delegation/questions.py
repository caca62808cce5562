"""The narrow questions that the model answers about a request, each by scoring a few sentences.

Left to write a spec, a small model copies settings from its examples and drops some that were asked for.
"""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from ...core import Message, SystemMessage, UserMessage
from ..deciding import worked
from ..fitting import Prompt
from ..turn import Steps, Turn
from .fields import Field
from .wording import Wording

T = TypeVar("T")


def _asked(request: str, question: str) -> str:
    return f"Request: {request}\n{question}"


def _examples(instructions: str, examples: Sequence[tuple[str, str, str]]) -> list[Message]:
    pairs = [(_asked(request, question), reply) for request, question, reply in examples]
    return [SystemMessage(instructions), *worked(pairs)]


_USES = _examples(
    "Say what a request for training wants.",
    [
        ("use char rather than bpe", "What about tokenizer?", "Train with char."),
        ("which activation suits my notes?", "What about activation?", "Compare every kind of activation."),
        ("not adamw this time but sgd", "What about optimizer?", "Train with sgd."),
        ("is momentum any use?", "What about momentum?", "Compare runs with and without momentum."),
    ],
)


def wanted_choice(turn: Turn, wording: Wording, field: Field, choices: Sequence[str]) -> Steps[str]:
    options = {f"Train with {choice}.": choice for choice in choices}
    return (yield from _pick(turn, "use", _USES, wording, f"What about {field.title}?", options))


def wants_every_kind(turn: Turn, wording: Wording, field: Field) -> Steps[bool]:
    options = {
        f"Compare every kind of {field.title}.": True,
        f"Compare runs with and without {field.title}.": False,
    }
    return (yield from _pick(turn, "use", _USES, wording, f"What about {field.title}?", options))


_TESTED = "Which setting is being tested?"
_WHICH_JOBS = "Which jobs are meant?"
_SUBJECTS = _examples(
    "Say what a request is about.",
    [
        ("with 3 layers and sgd, is momentum any use?", _TESTED, "The momentum."),
        ("would gelu beat the default? batch of 6, no clipping", _TESTED, "The activation."),
        ("score it on bfcl", "Which model is meant?", "The one that was trained."),
        ("stop that run", _WHICH_JOBS, "Just the one."),
        ("kill everything", _WHICH_JOBS, "All of them."),
        ("run the bfcl eval, 15 samples", "Which model is meant?", "The assistant itself."),
    ],
)


def tested_setting(turn: Turn, wording: Wording, fields: Sequence[Field]) -> Steps[Field]:
    return (
        yield from _pick(turn, "subject", _SUBJECTS, wording, _TESTED, {f"The {f.title}.": f for f in fields})
    )


def means_trained_model(turn: Turn, wording: Wording) -> Steps[bool]:
    options = {"The one that was trained.": True, "The assistant itself.": False}
    return (yield from _pick(turn, "subject", _SUBJECTS, wording, "Which model is meant?", options))


def means_all_jobs(turn: Turn, wording: Wording) -> Steps[bool]:
    options = {"All of them.": True, "Just the one.": False}
    return (yield from _pick(turn, "subject", _SUBJECTS, wording, _WHICH_JOBS, options))


def _pick(
    turn: Turn,
    purpose: str,
    fixed: Sequence[Message],
    wording: Wording,
    question: str,
    options: Mapping[str, T],
) -> Steps[T]:
    if len(options) == 1:
        return next(iter(options.values()))
    prompt = Prompt(fixed, [UserMessage(_asked(wording.text, question))], lasting=True)
    return options[(yield from turn.choose(purpose, prompt, list(options))).best]
