"""What a suite is: samples, a solver and a scorer, kept apart so that a log can be scored again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..agent import Agent
from ..core import CallContext, SurefootError
from ..retrieval import NotesIndex
from ..tools.function import describe_invalid

Output = dict[str, Any]
Record = TypeVar("Record", bound=BaseModel)


class Sample(BaseModel, frozen=True):
    id: str
    input: dict[str, Any]
    """All that the solver is given."""
    target: dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """The product under test, as `app/` assembles it from the user's settings."""

    data: Path
    notes: Sequence[Path]
    scratch: Path
    """A folder for this suite and data, kept between runs: for a corpus written out as files."""
    open_notes: Callable[[Sequence[Path]], NotesIndex]
    open_agent: Callable[[NotesIndex], Agent]
    context: CallContext


@dataclass(frozen=True)
class Suite:
    name: str
    description: str
    load: Callable[[Path], list[Sample]]
    solver: Callable[[Setup], AbstractContextManager[Callable[[dict[str, Any]], Output]]]
    score: Callable[[Sample, Output | None], dict[str, float]]
    """A sample's value for each metric that it counts towards. The output is None if the solver crashed."""


def read_jsonl(file: Path, shape: type[Record]) -> Iterator[Record]:
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise SurefootError(f"Cannot read {file}: {getattr(error, 'strerror', 'it is not UTF-8')}.") from None
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield shape.model_validate_json(line)
        except ValidationError as error:
            raise SurefootError(f"{file}, line {number}: {describe_invalid(error)}") from None
