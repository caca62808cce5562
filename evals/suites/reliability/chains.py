"""Seeded chains of steps. Each step is one turn of a conversation, and needs the value of the turn before."""

import random
from collections.abc import Sequence

from pydantic import BaseModel

from .operations import KEYS, OPERATIONS, TOOLS

KINDS = (*TOOLS, "mixed")
_VALUES = range(2, 1000)
_REFERENCES = (
    "that number",
    "that result",
    "the result",
    "your last answer",
    "the previous result",
    "that value",
)
_OPENINGS = ("", "", "Next step. ", "Good. ", "OK. ", "Thanks. ")
_DRAWS = 40


class Step(BaseModel, frozen=True):
    operation: str
    before: int
    constant: int
    after: int
    request: str

    @property
    def kind(self) -> str:
        return OPERATIONS[self.operation].kind

    def reworded(self, count: int, rng: random.Random) -> list[str]:
        """Follow-up requests for the same step, in as many different wordings as there are."""
        wordings = OPERATIONS[self.operation].wordings
        order = rng.sample(wordings, len(wordings))
        return [_request(order[i % len(order)], self.before, self.constant, False, rng) for i in range(count)]


def make_chain(kind: str, length: int, rng: random.Random) -> list[Step]:
    kinds = [rng.choice(list(TOOLS)) if kind == "mixed" else kind for _ in range(length)]
    steps: list[Step] = []
    while len(steps) < length:
        position, value = len(steps), steps[-1].after if steps else rng.choice(KEYS)
        allowed = _VALUES if kinds[position + 1 : position + 2] in ([], ["arithmetic"]) else KEYS
        if step := _draw(kinds[position], value, allowed, not steps, rng):
            steps.append(step)
        else:  # a dead end
            del steps[-rng.randint(1, 3) :]
    return steps


def mismatched(steps: Sequence[Step], rng: random.Random) -> list[Step]:
    """The same steps under other requests, so that each looks like a mistake while the last value stays right."""
    others = []
    for position, step in enumerate(steps):
        name = rng.choice([name for name in ("add", "subtract", "multiply") if name != step.operation])
        constant = rng.choice(OPERATIONS[name].constants[:9])
        request = _request(rng.choice(OPERATIONS[name].wordings), step.before, constant, not position, rng)
        others.append(step.model_copy(update={"request": request}))
    return others


def _draw(kind: str, value: int, allowed: range, is_first: bool, rng: random.Random) -> Step | None:
    names = [name for name, operation in OPERATIONS.items() if operation.kind == kind]
    for name in rng.sample(names, len(names)):
        operation = OPERATIONS[name]
        for constant in rng.choices(operation.constants, k=_DRAWS):
            after = operation.apply(value, constant)
            # A reply repeats the step's other numbers, so the right one must differ from them.
            if after in allowed and len({after, value, constant}) == 3:
                request = _request(rng.choice(operation.wordings), value, constant, is_first, rng)
                return Step(
                    operation=name, before=value, constant=constant, after=int(after), request=request
                )
    return None


def _request(wording: str, value: int, constant: int, is_first: bool, rng: random.Random) -> str:
    """Only the first step names the value."""
    if is_first:
        return wording.format(n=value, k=constant)
    return rng.choice(_OPENINGS) + wording.format(n=rng.choice(_REFERENCES), k=constant)
