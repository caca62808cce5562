"""The `notes-qa` and `follow-ups` suites: the whole assistant on questions about `--notes`."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from ...agent import Conversation
from ...core import Answer, Checked, Citation
from ...retrieval.readers import read_document
from ..scoring.scorers import numbers_in, rounds_to
from ..suite import Output, Sample, Setup, Solve, Suite, read_jsonl
from ..transcript import transcript

# Longer answers are wrong, so that pasting passages does not score.
_MAX_WORDS = 100


class Label(BaseModel):
    kind: str = "question"
    accept: list[list[str]] = []
    value: int | FiniteFloat | None = None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.kind != "unanswerable" and self.value is None and not self.accept:
            raise ValueError("it needs `accept`, `value`, or the kind `unanswerable`")
        if not all(group and all(group) for group in self.accept):
            raise ValueError("`accept` holds an empty group or string")
        return self


class _Question(Label, coerce_numbers_to_str=True):
    id: str
    question: str


class _Dialogue(Label, coerce_numbers_to_str=True):
    id: str
    turns: list[str] = Field(min_length=1)


def is_right(label: Label, answer: Answer) -> bool:
    if label.kind == "unanswerable":
        return answer.status == "not_in_notes"
    if answer.status != "answered":
        return False
    if label.value is not None:
        return any(rounds_to(number, Decimal(str(label.value))) for number in numbers_in(_result(answer)))
    return len(answer.answer.split()) <= _MAX_WORDS and all(
        any(re.search(rf"(?<!\w){re.escape(text)}", answer.answer, re.IGNORECASE) for text in group)
        for group in label.accept
    )


def _result(answer: Answer) -> str:
    """A calculation is shown as "EXPRESSION = RESULT", and a number in the expression answers nothing."""
    text = answer.answer
    for call in answer.tool_calls:
        text = text.removeprefix(f"{call.arguments.get('expression')} = ")
    return text


def _sample(record: _Question | _Dialogue) -> Sample:
    turns = [record.question] if isinstance(record, _Question) else record.turns
    return Sample(
        id=record.id, input={"turns": turns}, target=record.model_dump(include=set(Label.model_fields))
    )


@contextmanager
def _solver(setup: Setup) -> Iterator[Solve]:
    with closing(setup.open_notes(setup.notes)) as index:
        agent = setup.open_agent(index)

        def solve(given: dict[str, Any]) -> Output:
            conversation = Conversation()
            turns = [(turn, list(agent.stream(turn, conversation, setup.context))) for turn in given["turns"]]
            events = [event for _, of_turn in turns for event in of_turn]
            answer = conversation.exchanges[-1].answer
            return {
                "answer": answer.model_dump(mode="json"),
                "transcript": [entry for turn, of_turn in turns for entry in transcript(turn, of_turn)],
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
    uses_notes=True,
)
FOLLOW_UPS = Suite(
    "follow-ups",
    "Short conversations about --notes, scored on the last answer",
    lambda data: [_sample(record) for record in read_jsonl(data, _Dialogue)],
    _solver,
    _score,
    uses_notes=True,
)
