"""The `calculator` suite: arithmetic in words, through the tool loop, on numbers that no tool model has seen."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any

from ...agent import Conversation
from ...tools.calculator import calculate
from ..scoring.scorers import numbers_in
from ..suite import Output, Sample, Setup, Solve, Suite
from ..transcript import run_agent

_SAMPLES = {"familiar": 200, "reworded": 100, "follow_up": 100}
_REFERENCES = ("it", "that", "that result", "the last answer")

# None of these is taught. Some only arrange taught words anew, and some rest on a word never seen.
REWORDED = {
    "{a} + {b}": [
        "If I add {a} to {b}, what do I get?",
        "What do {a} and {b} add up to?",
        "Combine {a} with {b} by addition.",
        "Sam had {a} stamps and bought {b} more. How many has he now?",
        "Total these for me: {a} and {b}.",
    ],
    "{a} - {b}": [
        "If you subtract {b} from {a}, what is left?",
        "What remains when {b} is taken from {a}?",
        "By how much does {a} exceed {b}?",
        "A tank holds {a} litres and {b} leak out. How many are left?",
        "Knock {b} off {a}.",
    ],
    "{a} * {b}": [
        "If I multiply {a} by {b}, what comes out?",
        "I'd like {a} and {b} multiplied together.",
        "Do the multiplication of {a} and {b}.",
        "A hall has {a} rows with {b} seats each. How many seats is that?",
        "Would you mind telling me what {a} times {b} equals?",
    ],
    "{a} / {b}": [
        "When {a} is divided by {b}, what is the answer?",
        "How many times does {b} go into {a}?",
        "Do the division of {a} by {b}.",
        "Share {a} sweets equally between {b} children.",
        "Cut {a} into {b} equal pieces.",
    ],
}


@dataclass(frozen=True)
class Taught:
    """What a tool model is trained on, so that the suite can keep to it or away from it."""

    wordings: Mapping[str, Sequence[str]]
    """By the expression that they ask for."""
    openings: Sequence[str]
    is_held_out: Callable[[int], bool]


def calculator_suite(taught: Taught) -> Suite:
    return Suite(
        "calculator",
        "Arithmetic in words through the calculator: familiar wordings, new wordings and follow-ups",
        lambda _, seed: [
            _sample(taught, group, n, seed) for group in _SAMPLES for n in range(_SAMPLES[group])
        ],
        _solver,
        _score,
        needs_data=False,
        options=("seed",),
        batches=True,
    )


def _sample(taught: Taught, group: str, place: int, seed: int) -> Sample:
    random = Random(f"{group} {place} {seed}")

    def draw(table: Mapping[str, Sequence[str]]) -> tuple[str, str]:
        return random.choice([(wording, expression) for expression in table for wording in table[expression]])

    def number(most_digits: int) -> int:
        digits = random.randint(3, most_digits)
        while not taught.is_held_out(drawn := random.randrange(10 ** (digits - 1), 10**digits)):
            pass
        return drawn

    def filled(wording: str, expression: str, last: str = "") -> tuple[str, str]:
        numbers = {slot: number(6 if group != "follow_up" else 4) for slot in "abc"}
        if "^ {b}" in expression:
            numbers |= {"a": number(3), "b": random.randint(2, 4)}
        shown = numbers | {"things": "apples"} | ({"a": random.choice(_REFERENCES)} if last else {})
        opening = random.choice(taught.openings) if group != "reworded" and random.random() < 0.5 else ""
        request = f"{opening} {wording.format(**shown)}".strip()
        value = calculate(expression.format(**numbers | ({"a": f"({last})"} if last else {})))
        return request[0].upper() + request[1:], value

    basic = {expression: taught.wordings[expression] for expression in REWORDED}
    table = {"familiar": taught.wordings, "reworded": REWORDED, "follow_up": basic}[group]
    turns = [filled(*draw(table))]
    if group == "follow_up":
        turns.append(filled(*draw(table), last=turns[0][1]))
    given = {"question": [request for request, _ in turns]}
    return Sample(id=f"{group}-{place}", input=given, target={"value": turns[-1][1]}, group=group)


@contextmanager
def _solver(setup: Setup) -> Iterator[Solve]:
    agent = setup.new_agent([calculate])

    def solve(given: dict[str, Any]) -> Output:
        conversation = Conversation()
        turns = [run_agent(agent, request, setup.context, conversation) for request in given["question"]]
        return turns[-1] | {"transcript": [entry for turn in turns for entry in turn["transcript"]]}

    yield solve


def _score(sample: Sample, output: Output | None) -> dict[str, float]:
    """The answer's last number is the value. One with decimals may be rounded a little."""
    value, answer = Decimal(sample.target["value"]), output["answer"] if output else {}
    slack = 0 if value == value.to_integral_value() else min(Decimal("0.005"), abs(value) / 1000)
    stated = numbers_in(answer["answer"])[-1:] if answer.get("status") == "answered" else []
    return {sample.group: any(abs(number - value) <= slack for number in stated)}
