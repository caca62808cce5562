"""What a suite is: samples, a solver and a scorer, kept apart so that a log can be scored again."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..agent import Agent
from ..core import CallContext, Model, SurefootError, Toolset
from ..retrieval import NotesIndex
from ..retrieval.data_files import read_jsonl
from .exhibits import Exhibit
from .statistics import Estimate, Pooled

__all__ = ["Output", "Sample", "SampleRecord", "Setup", "Solve", "Suite", "read_jsonl"]

Output = dict[str, Any]
"""Any JSON. Reports show what stands under "transcript" (see `transcript.py`) as a conversation."""
Solve = Callable[[dict[str, Any]], Output]


class Sample(BaseModel, frozen=True):
    id: str
    input: dict[str, Any]
    """All that the solver is given."""
    target: dict[str, Any]
    group: str = ""
    """`--limit` counts within each group."""
    warning: str = ""
    """Shown with the results, if this sample is not scored as the others are."""

    @property
    def text(self) -> str:
        """What a leak into training data would hold: the input's "question", or else all its strings."""
        return "\n".join(_strings(self.input.get("question", self.input)))


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [
            text for part in (value.values() if isinstance(value, dict) else value) for text in _strings(part)
        ]
    return [value] if isinstance(value, str) else []


class SampleRecord(BaseModel, frozen=True):
    sample: Sample
    output: Output | None
    error: str | None = None
    scores: dict[str, float]
    seconds: float

    @property
    def failed(self) -> bool:
        """A suite's first score is the one that says whether a sample went well."""
        return self.error is not None or next(iter(self.scores.values()), 1) < 1


def _no_model() -> Agent:
    raise SurefootError("This suite needs a model, and its setup has none.")


@dataclass(frozen=True)
class Setup:
    """The product under test, as `app/` assembles it from the user's settings."""

    data: Path | None
    notes: Sequence[Path]
    scratch: Path
    """A folder for this suite and data, kept between runs: for a corpus written out as files."""
    open_notes: Callable[[Sequence[Path]], NotesIndex]
    open_agent: Callable[[NotesIndex], Agent]
    """The notes assistant."""
    context: CallContext
    _: KW_ONLY
    base_agent: Callable[[], Agent] = _no_model
    """The model, loaded at the first call, with the user's aids, limits and sampling, and no tools."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The values of `Suite.options`."""

    @property
    def model(self) -> Model:
        return self.base_agent().model

    def new_agent(self, tools: Sequence[Toolset] = (), **changes: Any) -> Agent:
        """An agent with caches of its own over the shared model. `changes` are its `policy`, `aids` and so on."""
        return replace(self.base_agent(), tools=tools, **changes)


@dataclass(frozen=True)
class Suite:
    name: str
    description: str
    load: Callable[..., list[Sample]]
    """Given the data's path, and each of `options` by keyword."""
    solver: Callable[[Setup], AbstractContextManager[Solve]]
    score: Callable[[Sample, Output | None], dict[str, float]]
    """A sample's value for each metric that it counts towards. The output is None if the solver crashed."""
    _: KW_ONLY
    needs_data: bool = True
    """If not, the path may be None."""
    uses_notes: bool = False
    """If not, a built-in suite is given none, and none go with its job to a cluster."""
    options: tuple[str, ...] = ()
    """The fields of `EvalSpec` that it takes."""
    batches: bool = False
    """Whether samples may be solved at once. `solver` is then entered once for each thread."""
    averages: bool = True
    """Whether the mean of each score is a metric."""
    summarize: Callable[[Sequence[SampleRecord]], Mapping[str, Estimate | Pooled]] = lambda records: {}
    """The metrics that are not means of scores. It may be given any part of a run's records."""
    exhibits: Callable[[Sequence[SampleRecord]], Sequence[Exhibit]] = lambda records: ()
