"""The `bfcl` suite: the agent's first calls, on the Berkeley Function Calling Leaderboard's own files."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, field_validator

from ...core import (
    Agreed,
    CallContext,
    CallStarted,
    Event,
    Finished,
    Prompted,
    Reply,
    SurefootError,
    ToolCall,
    ToolResult,
    ToolSpec,
)
from ...retrieval.data_files import jsonl_rows
from ..exhibits import Table
from ..suite import Output, Sample, SampleRecord, Setup, Solve, Suite
from ..transcript import transcript
from .bfcl_checker import TYPES, Json, mismatch

CATEGORIES = (
    *("simple_python", "simple", "multiple", "parallel", "parallel_multiple", "irrelevance"),
    *("live_simple", "live_multiple", "live_parallel", "live_parallel_multiple", "live_irrelevance"),
)
_FILE = re.compile(r"BFCL_v\d+_(\w+)\.jsonl?")
_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


class _Message(BaseModel):
    content: str


class _Function(BaseModel):
    name: str
    description: str = ""
    parameters: Json

    @field_validator("parameters")
    @classmethod
    def _typed(cls, parameters: Json) -> Json:
        properties = parameters.setdefault("properties", {})
        for name, schema in properties.items() if isinstance(properties, dict) else [("properties", None)]:
            if not isinstance(schema, dict) or str(schema.get("type")) not in TYPES:
                raise ValueError(f"{name} needs one of the types {', '.join(TYPES)}")
        return parameters


class _Question(BaseModel):
    id: str
    question: tuple[list[_Message]]
    function: list[_Function]


class _Answer(BaseModel):
    id: str
    ground_truth: list[dict[str, dict[str, list[Any]]]] = Field(min_length=1)


def _load(data: Path, kinds: Sequence[str] | None) -> list[Sample]:
    files = sorted(data.iterdir()) if data.is_dir() else [data]
    named = {match[1]: file for file in files if (match := _FILE.fullmatch(file.name))}
    if not (found := [category for category in CATEGORIES if category in named]):
        raise SurefootError(
            f"{data} holds no file of a single-turn Python category, such as BFCL_v4_multiple.json."
        )
    if missing := [kind for kind in kinds or () if kind not in found]:
        raise SurefootError(f"There is no category {missing[0]!r} to run. {data} has: {', '.join(found)}.")
    return [sample for category in kinds or found for sample in _category(category, named[category])]


def _category(category: str, file: Path) -> Iterator[Sample]:
    needs_call, key = "irrelevance" not in category, file.parent / "possible_answer" / file.name
    answers = {(a := row.parse(_Answer)).id: a.ground_truth for row in jsonl_rows(key)} if needs_call else {}
    for row in jsonl_rows(file):
        item = row.parse(_Question)
        expected, names = answers.get(item.id, []), {function.name for function in item.function}
        if needs_call and not (
            expected and all(len(call) == 1 and call.keys() <= names for call in expected)
        ):
            raise row.fault(f"{key} has no answer for {item.id} that calls its functions.")
        given = {
            "question": "\n\n".join(message.content for message in item.question[0]),
            "functions": [function.model_dump() for function in item.function],
        }
        yield Sample(id=item.id, input=given, target={"calls": expected}, group=category)


def json_schema(schema: Any) -> Any:
    """BFCL names types as Python does."""
    if not isinstance(schema, dict):
        return schema
    converted = dict(schema)
    if isinstance(kind := schema.get("type"), str):
        converted["type"] = _JSON_TYPES.get(kind, kind)
    if isinstance(schema.get("properties"), dict):
        converted["properties"] = {name: json_schema(part) for name, part in schema["properties"].items()}
    return converted | ({"items": json_schema(schema["items"])} if "items" in schema else {})


@dataclass(frozen=True)
class Described:
    """BFCL's functions are only described, so a call to one gives nothing."""

    functions: Sequence[Json]

    def list_tools(self) -> Sequence[ToolSpec]:
        return [
            ToolSpec(name=f["name"], description=f["description"], input_schema=json_schema(f["parameters"]))
            for f in self.functions
        ]

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], context: CallContext | None = None
    ) -> ToolResult:
        return ToolResult(text="")


@contextmanager
def _solver(setup: Setup) -> Iterator[Solve]:
    def solve(given: dict[str, Any]) -> Output:
        """The leaderboard scores one reply, so the run ends where its first calls would be made."""
        agent, events, calls = setup.new_agent([Described(given["functions"])]), [], ()
        with closing(agent.stream(given["question"], context=setup.context)) as stream:
            for event in stream:
                if isinstance(event, Finished) and event.answer.reason == "time":
                    raise SurefootError(event.answer.answer)  # or it would count as a wise refusal
                events.append(event)
                if calls := _first_calls(event):
                    break
        return {
            "calls": [call.model_dump(exclude={"id"}) for call in calls],
            "transcript": transcript(given["question"], [*events, *map(CallStarted, calls)]),
        }

    yield solve


def _first_calls(event: Event) -> Sequence[ToolCall]:
    match event:
        case Agreed(intended=calls) | Prompted(outcome=Reply(calls=calls)):
            return calls
        case CallStarted(call=call):
            return [call]
    return ()


def _mismatch(sample: Sample, output: Output | None) -> str | None:
    functions = {function["name"]: function["parameters"] for function in sample.input["functions"]}
    return mismatch(output["calls"], sample.target["calls"], functions) if output else "crash"


def _score(sample: Sample, output: Output | None) -> dict[str, float]:
    return dict.fromkeys(("overall", sample.group), _mismatch(sample, output) is None)


def _exhibits(records: Sequence[SampleRecord]) -> list[Table]:
    counts = Counter((r.sample.group, why) for r in records if (why := _mismatch(r.sample, r.output)))
    rows = [[group, why, str(count)] for (group, why), count in sorted(counts.items())]
    return [Table("Why samples failed", ["Category", "Cause", "Samples"], rows)] if rows else []


BFCL = Suite(
    "bfcl",
    "Tool calls on the Berkeley Function Calling Leaderboard's files, by its rules",
    _load,
    _solver,
    _score,
    options=("kinds",),
    batches=True,
    exhibits=_exhibits,
)
