"""The `gsm8k` suite: word problems through the assistant's arithmetic, with its calculator and without."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ..agent.notes import arithmetic
from ..agent.turn import Steps, Turn
from ..core import Answer, Prompted, Reply
from ..tools.calculator import calculate
from .data import jsonl_rows
from .exhibits import Table
from .scorers import as_number, numeric
from .statistics import Estimate, paired_difference
from .suite import Output, Sample, SampleRecord, Setup, Solve, Suite
from .transcript import output_of

_FINAL = "####"


class _Problem(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    question: str = Field(min_length=1)
    answer: str


def _load(data: Path) -> list[Sample]:
    samples = []
    for number, row in enumerate(jsonl_rows(data / "test.jsonl" if data.is_dir() else data), 1):
        problem = row.parse(_Problem)
        if as_number(value := problem.answer.rpartition(_FINAL)[2].strip()) is None:
            raise row.fault(f"the answer must end in {_FINAL} and a number.")
        samples.append(Sample(id=str(number), input={"question": problem.question}, target={"value": value}))
    return samples


def _work_out(turn: Turn) -> Steps[Answer]:
    expression = yield from arithmetic.set_up(turn, turn.question)
    if expression is None:
        return Answer(status="stopped", reason="malformed", answer="The working holds no calculation.")
    return (yield from arithmetic.calculated(turn, expression))


@contextmanager
def _solver(setup: Setup) -> Iterator[Solve]:
    agent = setup.new_agent([calculate], policy=_work_out)

    def solve(given: dict[str, Any]) -> Output:
        """The model writes its working before any tool runs, so one working serves both conditions."""
        events = list(agent.stream(given["question"], context=setup.context))
        replies = [e.outcome for e in events if isinstance(e, Prompted) and isinstance(e.outcome, Reply)]
        return output_of(given["question"], events) | {"working": replies[0].text if replies else ""}

    yield solve


def _score(sample: Sample, output: Output | None) -> dict[str, float]:
    is_answered = output is not None and output["answer"]["status"] == "answered"
    calculated = output["answer"]["answer"] if output and is_answered else ""
    return {
        "with_calculator": numeric(calculated, sample.target["value"]),
        "without_calculator": numeric(output["working"] if output else "", sample.target["value"]),
    }


def _pairs(records: Sequence[SampleRecord]) -> list[tuple[float, float]]:
    return [(record.scores["without_calculator"], record.scores["with_calculator"]) for record in records]


def _summarize(records: Sequence[SampleRecord]) -> dict[str, Estimate]:
    return {"calculator_gain": paired_difference(*zip(*_pairs(records), strict=True))}


def _exhibits(records: Sequence[SampleRecord]) -> list[Table]:
    pairs = _pairs(records)
    rows = [
        [label, *(str(pairs.count((without, aided))) for aided in (1, 0))]
        for label, without in (("Right without it", 1), ("Wrong without it", 0))
    ]
    return [Table("What the calculator changed", ["", "Right with it", "Wrong with it"], rows)]


GSM8K = Suite(
    "gsm8k",
    "Word problems from GSM8K's test.jsonl, with the calculator and without",
    _load,
    _solver,
    _score,
    batches=True,
    summarize=_summarize,
    exhibits=_exhibits,
)
