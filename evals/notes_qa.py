"""The `notes-qa` and `follow-ups` suites: the whole assistant on questions about `--notes`."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from ..agent import Conversation
from ..core import Answer, Checked, Citation
from ..retrieval.readers import read_document
from .suite import Output, Sample, Setup, Suite, read_jsonl

# Longer answers are wrong, so that pasting passages does not score.
_MAX_WORDS = 100
_NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?")


class Label(BaseModel):
    kind: str = "question"
    accept: list[list[str]] = []
    value: float | None = None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.kind != "unanswerable" and self.value is None and not self.accept:
            raise ValueError("it needs `accept`, `value`, or the kind `unanswerable`")
        return self


class _Question(Label):
    id: str
    question: str


class _Dialogue(Label):
    id: str
    turns: list[str] = Field(min_length=1)


def is_right(label: Label, answer: Answer) -> bool:
    if label.kind == "unanswerable":
        return answer.status == "not_in_notes"
    if answer.status != "answered" or len(answer.answer.split()) > _MAX_WORDS:
        return False
    if label.value is not None:
        stated = (float(number.replace(",", "")) for number in _NUMBER.findall(answer.answer))
        return any(_rounds_to(number, label.value) for number in stated)
    return all(
        any(re.search(rf"(?<!\w){re.escape(text)}", answer.answer, re.IGNORECASE) for text in group)
        for group in label.accept
    )


def _rounds_to(number: float, value: float) -> bool:
    decimals = len(repr(value).partition(".")[2].rstrip("0"))
    return number == value or (decimals > 0 and round(number, decimals) == value)


def _sample(record: _Question | _Dialogue) -> Sample:
    turns = [record.question] if isinstance(record, _Question) else record.turns
    return Sample(
        id=record.id, input={"turns": turns}, target=record.model_dump(include=set(Label.model_fields))
    )


@contextmanager
def _solver(setup: Setup) -> Iterator[Callable[[dict[str, Any]], Output]]:
    with closing(setup.open_notes(setup.notes)) as index:
        agent = setup.open_agent(index)

        def solve(given: dict[str, Any]) -> Output:
            conversation = Conversation()
            events = [
                event for turn in given["turns"] for event in agent.stream(turn, conversation, setup.context)
            ]
            answer = conversation.exchanges[-1].answer
            return {
                "answer": answer.model_dump(mode="json"),
                "failed_checks": [
                    f"{e.check}: {e.detail}" for e in events if isinstance(e, Checked) and not e.passed
                ],
                "inexact_quotes": [
                    citation.quote for citation in answer.citations if not _is_exact(citation)
                ],
            }

        yield solve


def _is_exact(citation: Citation) -> bool:
    """Read from the file again, and not from the index."""
    return any(citation.quote in section.text for section in read_document(Path(citation.path)))


def _score(sample: Sample, output: Output | None) -> dict[str, float]:
    label = Label.model_validate(sample.target)
    answer = Answer.model_validate(output["answer"]) if output else None
    right = answer is not None and is_right(label, answer)
    return {
        "right": right,
        f"right_{label.kind}": right,
        "answered_wrongly": answer is not None and answer.status == "answered" and not right,
        "inexact_quotes": bool(output and output["inexact_quotes"]),
    }


NOTES_QA = Suite(
    "notes-qa",
    "Questions about --notes, some of which the notes do not answer",
    lambda data: [_sample(record) for record in read_jsonl(data, _Question)],
    _solver,
    _score,
)
FOLLOW_UPS = Suite(
    "follow-ups",
    "Short conversations about --notes, scored on the last answer",
    lambda data: [_sample(record) for record in read_jsonl(data, _Dialogue)],
    _solver,
    _score,
)
