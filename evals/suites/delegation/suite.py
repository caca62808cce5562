"""Each request goes to the sub-agent on a job store of its own, where its jobs really run."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from decimal import Decimal
from itertools import permutations
from pathlib import Path, PurePath
from typing import Any

from pydantic import BaseModel, Field

from ....agent import Agent
from ....agent.checks.figures import in_digits
from ....core import CallFinished
from ....jobs import JobQueue
from ...scoring.scorers import numbers_in
from ...suite import Output, Sample, Setup, Solve, Suite, read_jsonl
from ...transcript import output_of

OpenSubAgent = Callable[[Setup], AbstractContextManager[tuple[Agent, JobQueue]]]
"""The sub-agent with an empty, throwaway queue."""

REQUESTS = Path(__file__).with_name("requests.jsonl")

_MOST_JOBS = 8
_ID_OR_PATH = re.compile(r"(?<![\w.])[0-9a-f]{12}\b|(?<!\w)/\S+")


class _Request(BaseModel, coerce_numbers_to_str=True):
    id: str
    request: str
    jobs: list[dict[str, Any]] = Field(max_length=_MOST_JOBS)
    """The settings of each training run asked for. "on" is any value that does not switch it off."""
    running: dict[str, Any] | None = None
    """A job that is under way before the request is made."""
    cancels: bool = False


def delegation_suite(open_sub_agent: OpenSubAgent) -> Suite:
    @contextmanager
    def solver(setup: Setup) -> Iterator[Solve]:
        def solve(given: dict[str, Any]) -> Output:
            with open_sub_agent(setup) as (agent, queue):
                return _delegate(agent, queue, given, setup)

        yield solve

    description = "Requests for training in plain words: the jobs that are started, and the figures reported"
    return Suite("delegation", description, _load, solver, _score, needs_data=False)


def _load(data: Path | None) -> list[Sample]:
    return [
        Sample(
            id=record.id,
            input={"question": record.request, "running": record.running},
            target={"jobs": record.jobs, "cancels": record.cancels},
        )
        for record in read_jsonl(data or REQUESTS, _Request)
    ]


def _delegate(agent: Agent, queue: JobQueue, given: dict[str, Any], setup: Setup) -> Output:
    earlier = queue.start("training", given["running"]) if given["running"] else None
    events = list(agent.stream(given["question"], context=setup.context))
    set_by_agent = {
        event.result.data["id"]: list(event.call.arguments)
        for event in events
        if isinstance(event, CallFinished) and event.call.name == "start_training" and event.result.data
    }
    # From the store, and not from what the agent says.
    jobs = [job.model_dump(mode="json") for job in reversed(queue.store.newest_first())]
    return output_of(given["question"], events) | {
        "started": [job | {"set": set_by_agent.get(job["id"], [])} for job in jobs[1 if earlier else 0 :]],
        "earlier": jobs[0] if earlier else None,
        "seen": [
            event.result.data for event in events if isinstance(event, CallFinished) and event.result.data
        ],
    }


def _score(sample: Sample, output: Output | None) -> dict[str, float]:
    if output is None:
        return {"exact_jobs": False, "invented_figures": False}
    wanted, started, answer = sample.target["jobs"], output["started"], output["answer"]
    is_exact = len(wanted) == len(started) and any(
        all(map(_is_run, wanted, order)) for order in permutations(started)
    )
    if earlier := output["earlier"]:
        was_cancelled = earlier["state"] == "cancelled"
        is_exact &= was_cancelled == sample.target["cancels"] and earlier["id"] in answer["answer"]
    elif not wanted:
        is_exact &= answer["status"] == "stopped"
    return {"exact_jobs": is_exact, "invented_figures": bool(_invented(sample, output))}


def _is_run(wanted: dict[str, Any], job: dict[str, Any]) -> bool:
    """It has each wanted setting, and the agent changed no other."""

    def has(name: str, value: Any) -> bool:
        actual = job["spec"].get(name)
        if name == "data":
            return [PurePath(path).name for path in actual] == ([value] if isinstance(value, str) else value)
        return actual not in (0, "none", None) if value == "on" else actual == value

    return all(has(name, value) for name, value in wanted.items()) and set(job["set"]) <= wanted.keys()


def _invented(sample: Sample, output: Output) -> list[Decimal]:
    """Figures of the report that are in no job's record, even rounded, and that the request did not give."""
    seen = [job for data in output["seen"] for job in data.get("jobs", [data]) if "spec" in job]
    records = [*output["started"], *seen]
    parts = [[job[key] for key in ("spec", "metrics", "progress", "error", "result")] for job in records]
    known = numbers_in(_ID_OR_PATH.sub("", f"{json.dumps(parts)} {in_digits(sample.text)}"))
    return [
        stated
        for stated in numbers_in(_ID_OR_PATH.sub("", output["answer"]["answer"]))
        if not any(
            abs(stated - each) * 2 <= Decimal(1).scaleb(int(stated.as_tuple().exponent)) for each in known
        )
    ]
