"""The `notes-qa`, `study-qa` and `follow-ups` suites: the whole assistant on questions about `--notes`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from ...agent import Conversation
from ...agent.notes.citations import without_marks
from ...core import Answer, Checked, Citation, SurefootError
from ...retrieval.readers import read_document
from ...tools.notes import notes_tools
from ..scoring.scorers import numbers_in, rounds_to
from ..suite import Output, Sample, Setup, Solve, Suite, read_jsonl
from ..transcript import transcript
from .plain_rag import plain_rag

# Longer answers are wrong, so that pasting passages does not score.
_MAX_WORDS, _MAX_STUDY_WORDS = 100, 160
_CHECKED, _PLAIN = "checked", "plain"


class Label(BaseModel):
    kind: str = "question"
    accept: list[list[str]] = []
    reject: list[str] = []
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


def is_right(label: Label, answer: Answer, max_words: int = _MAX_WORDS) -> bool:
    if label.kind == "unanswerable":
        return answer.status == "not_in_notes"
    if answer.status != "answered":
        return False
    text = without_marks(_result(answer))
    if label.value is not None:
        return any(rounds_to(number, Decimal(str(label.value))) for number in numbers_in(text))

    def has_one_of(starts: Sequence[str]) -> bool:
        return any(re.search(rf"(?<!\w){re.escape(start)}", text, re.IGNORECASE) for start in starts)

    return (
        len(text.split()) <= max_words and all(map(has_one_of, label.accept)) and not has_one_of(label.reject)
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


def for_policies(samples: Sequence[Sample], policies: Sequence[str] | None) -> list[Sample]:
    """Each sample for the assistant (`checked`), for plain RAG (`plain`), or for both."""
    if unknown := [name for name in policies or () if name not in (_CHECKED, _PLAIN)]:
        raise SurefootError(f"There is no policy {unknown[0]!r}. Choose from: {_CHECKED}, {_PLAIN}.")
    plain = [
        each.model_copy(
            update={
                "id": f"plain-{each.id}",
                "input": each.input | {_PLAIN: True},
                "group": f"plain {each.group}",
            }
        )
        for each in samples
    ]
    return [
        each
        for name in dict.fromkeys(policies or [_CHECKED])
        for each in (plain if name == _PLAIN else samples)
    ]


def named_by_policy(sample: Sample, scores: dict[str, float]) -> dict[str, float]:
    return {f"plain_{name}" if sample.input.get(_PLAIN) else name: value for name, value in scores.items()}


@contextmanager
def solver(setup: Setup, notes: Sequence[Path] = ()) -> Iterator[Solve]:
    with closing(setup.open_notes(notes or setup.notes)) as index:
        assistant = setup.open_agent(index)
        baseline = replace(assistant, tools=[notes_tools(index)], policy=plain_rag)

        def solve(given: dict[str, Any]) -> Output:
            conversation, agent = Conversation(), baseline if given.get(_PLAIN) else assistant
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


def _score(max_words: int, sample: Sample, output: Output | None) -> dict[str, float]:
    label = Label.model_validate(sample.target)
    answer = Answer.model_validate(output["answer"]) if output else None
    right = answer is not None and is_right(label, answer, max_words)
    scores: dict[str, float] = {
        "right": right,
        f"right_{label.kind}": right,
        "answered_wrongly": answer is not None and answer.status == "answered" and not right,
        "inexact_quotes": bool(output and output["inexact_quotes"]),
    }
    return named_by_policy(sample, scores)


def _suite(name: str, description: str, shape: type[_Question | _Dialogue], max_words: int) -> Suite:
    def load(data: Path, policies: Sequence[str] | None = None) -> list[Sample]:
        return for_policies([_sample(record) for record in read_jsonl(data, shape)], policies)

    score = partial(_score, max_words)
    return Suite(name, description, load, solver, score, uses_notes=True, options=("policies",), batches=True)


NOTES_QA = _suite(
    "notes-qa", "Questions about --notes, some of which the notes do not answer", _Question, _MAX_WORDS
)
STUDY_QA = _suite("study-qa", "The same, for questions that need an explanation", _Question, _MAX_STUDY_WORDS)
FOLLOW_UPS = _suite(
    "follow-ups", "Short conversations about --notes, scored on the last answer", _Dialogue, _MAX_WORDS
)
