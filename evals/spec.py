"""What `eval run` takes. The descriptions serve as flag help and as a tool's schema."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from ..core import SurefootError
from ..core.tools import ESSENTIAL
from ..jobs.kinds import Topic

MAX_PARALLEL = 64
MAX_CHAIN_STEPS = 200
MAX_SHOTS, MAX_SAMPLES = 128, 64


def split_at_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


_LIST = BeforeValidator(split_at_commas)
_Names = Annotated[tuple[str, ...], Field(min_length=1), _LIST]
_Lengths = Annotated[tuple[Annotated[int, Field(ge=1, le=MAX_CHAIN_STEPS)], ...], Field(min_length=1), _LIST]
_Shots = Annotated[
    tuple[Annotated[int, Field(ge=0, le=MAX_SHOTS)], ...], Field(min_length=1, max_length=16), _LIST
]
_Samples = Annotated[tuple[Annotated[int, Field(ge=1, le=MAX_SAMPLES)], ...], Field(min_length=1), _LIST]


class EvalSpec(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    suite: str = Field(min_length=1, description="A suite's name, or a .jsonl, .csv or .py file of your own.")
    data: str | None = Field(default=None, description="The suite's data: a file or a folder.")
    model: str | None = Field(default=None, min_length=1, description="The model under test.")
    limit: int | None = Field(default=None, ge=1, description="How many questions to take from each group.")
    seed: int = Field(default=0, ge=0, lt=2**63, description="Seeds generated samples, and sampling.")
    parallel: int | None = Field(
        default=None, ge=1, le=MAX_PARALLEL, description="Samples at once. Default: the model's batch size."
    )
    fresh: bool = Field(default=False, description="Start over, and do not resume an interrupted run.")
    check_training: bool = Field(
        default=True, description="Look for the samples in the training data of a model trained here."
    )

    shots: _Shots | None = Field(
        default=None,
        json_schema_extra=ESSENTIAL,
        examples=[[0, 1, 4, 8]],
        description="In-context learning: the numbers of few-shot examples to compare. The suite patterns suits it.",
    )
    samples: _Samples | None = Field(
        default=None,
        json_schema_extra=ESSENTIAL,
        examples=[[1, 4, 8]],
        description="Test-time compute: the numbers of samples to vote over. The suite arithmetic suits it.",
    )

    # Each of these is for the suites that name it in `Suite.options`. None leaves the choice to the suite.
    lengths: _Lengths | None = Field(
        default=None, description="reliability: steps in a chain, such as 1,5,10."
    )
    policies: _Names | None = Field(
        default=None, description="reliability and answers: such as plain,checked."
    )
    kinds: _Names | None = Field(default=None, description="reliability: kinds of chain. bfcl: categories.")
    trials: int | None = Field(
        default=None,
        ge=0,
        le=100,
        description="reliability: wordings of the step probed for pass^k. 0: no probes.",
    )
    faults: float | None = Field(
        default=None, ge=0, lt=1, description="reliability: the share of tool calls that are made to fail."
    )
    scorers: _Names | None = Field(default=None, description="Your own suite: such as exact,token_f1.")


TOPICS = (
    Topic(
        "In-context learning",
        "few-shot prompting, accuracy against the number of examples in the prompt",
        "can a model pick up a task from its prompt alone?",
        {"shots": [0, 1, 4, 8], "suite": "patterns"},
        ("shots", "suite", "data", "limit"),
    ),
    Topic(
        "Test-time compute",
        "self-consistency, voting, accuracy against the number of sampled answers",
        "is it worth asking the model several times?",
        {"samples": [1, 4, 8], "suite": "arithmetic"},
        ("samples", "suite", "data", "limit"),
    ),
)

SUITE_OPTIONS = ("lengths", "policies", "kinds", "trials", "faults", "scorers")


def spec_from_flags(**flags: Any) -> EvalSpec:
    try:
        return EvalSpec.model_validate({name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise SurefootError(
            f"--{fault['loc'][0]} is not valid: {fault['msg'].replace('Tuple', 'It')}."
        ) from None
