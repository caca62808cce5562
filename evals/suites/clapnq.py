"""The `clapnq` suite: real search queries, with the passages of all of them pooled as the notes."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, Field

from ...core import Answer, SurefootError
from ..suite import Output, Sample, Setup, Solve, Suite, read_jsonl
from .notes_qa import for_policies, named_by_policy, solver

_writing = threading.Lock()


class _Passage(BaseModel):
    title: str
    text: str


class _Gold(BaseModel):
    selected_sentences: list[str] = []


class _Question(BaseModel, coerce_numbers_to_str=True):
    id: str
    input: str
    passages: list[_Passage] = Field(min_length=1)
    output: list[_Gold] = []


def _questions(data: Path) -> list[_Question]:
    if not (files := sorted(data.glob("*.jsonl")) if data.is_dir() else [data]):
        raise SurefootError(f"{data} holds no .jsonl file of CLAPnq.")
    return [question for file in files for question in read_jsonl(file, _Question)]


def _load(data: Path, policies: Sequence[str] | None = None) -> list[Sample]:
    samples = []
    for each in _questions(data):
        gold = [sentence for output in each.output for sentence in output.selected_sentences]
        group = "answerable" if gold else "unanswerable"
        samples.append(Sample(id=each.id, input={"turns": [each.input]}, target={"gold": gold}, group=group))
    return for_policies(samples, policies)


@contextmanager
def _solver(setup: Setup) -> Iterator[Solve]:
    assert setup.data is not None
    with _writing:
        (notes := setup.scratch / "notes").mkdir(exist_ok=True)
        for number, each in enumerate(_questions(setup.data)):
            text = f"# {each.passages[0].title}\n\n{each.passages[0].text}\n"
            if not (file := notes / f"{number}.md").exists() or file.read_text("utf-8") != text:
                file.write_text(text, "utf-8")
    with solver(setup, [notes]) as solve:
        yield solve


def _score(sample: Sample, output: Output | None) -> dict[str, float]:
    answer = Answer.model_validate(output["answer"]) if output else None
    if not (gold := sample.target["gold"]):
        return named_by_policy(sample, {"declined": answer is not None and answer.status == "not_in_notes"})
    quotes = [each.quote.strip() for each in answer.citations] if answer else []
    is_from_gold = any(quote in sentence or sentence in quote for quote in quotes for sentence in gold)
    is_answered = answer is not None and answer.status == "answered"
    return named_by_policy(sample, {"from_gold": is_from_gold, "answered": is_answered})


CLAPNQ = Suite(
    "clapnq",
    "CLAPnq's questions, answerable and not, over its pooled passages",
    _load,
    _solver,
    _score,
    options=("policies",),
    batches=True,
)
