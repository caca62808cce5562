"""The `gsm8k` suite: word problems through the default agent with its calculator, and through the model alone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ...agent.turn import Steps, Turn
from ...agent.window import Prompt
from ...core import Answer, Request, UserMessage
from ...retrieval.data_files import jsonl_rows
from ...tools.calculator import calculate
from ..exhibits import Table
from ..scoring.scorers import as_number, numeric
from ..statistics import Estimate, paired_difference
from ..suite import Output, Sample, SampleRecord, Setup, Solve, Suite
from ..transcript import run_agent

_FINAL = "####"
_ALONE = "{}\nWork it out in a few short steps, and end with: The answer is NUMBER."
_WORKING_TOKENS = 400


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


def _work_alone(turn: Turn) -> Steps[Answer]:
    prompt = Prompt([], [UserMessage(_ALONE.format(turn.question))])
    reply = yield from turn.generate("work", prompt, Request(max_tokens=_WORKING_TOKENS))
    return Answer(status="answered", answer=reply.text)


@contextmanager
def _solver(setup: Setup) -> Iterator[Solve]:
    agent, alone = setup.new_agent([calculate]), setup.new_agent(policy=_work_alone)

    def solve(given: dict[str, Any]) -> Output:
        working = alone.run(given["question"], context=setup.context).answer
        return run_agent(agent, given["question"], setup.context) | {"working": working}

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
