"""The `tasks` suite: one message each to an agent with a user's own tools, from a Python file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core import SurefootError
from ...tools import Tool
from ..suite import Output, Sample, Setup, Solve, Suite
from ..tasks import run_file
from ..transcript import run_agent

_NAMES = ("TASKS", "WRITES", "changes", "is_done")


@dataclass(frozen=True)
class Task:
    """On a fresh run of the file, so that no task meets another's changes."""

    functions: Sequence[Callable[..., Any]]
    message: str
    wanted: Any
    wanted_changes: Sequence[Any]
    names: dict[str, Any]

    @property
    def tools(self) -> list[Tool[..., Any]]:
        return [
            each
            if isinstance(each, Tool)
            else Tool(each, read_only=each.__name__ not in self.names["WRITES"])
            for each in self.functions
        ]

    def graded(self, answer: str) -> Output:
        made = self.names["changes"]
        unwanted = list(made)
        for change in self.wanted_changes:
            if change in unwanted:
                unwanted.remove(change)
        is_done = bool(self.names["is_done"](answer, self.wanted, self.wanted_changes))
        return {"done": is_done, "changes": list(map(repr, made)), "unwanted": list(map(repr, unwanted))}


def read_tasks(file: Path) -> list[Task]:
    if file.suffix != ".py":
        raise SurefootError(f"The suite tasks takes a Python file as --data, and not {file}.")
    names = run_file(file)
    if missing := [name for name in _NAMES if name not in names]:
        raise SurefootError(f"{file} must define {', '.join(_NAMES)}, and lacks {missing[0]}.")
    tasks = []
    for number, row in enumerate(names["TASKS"], 1):
        match row:
            case [[*functions], str(message), wanted, [*changes]] if all(map(callable, functions)):
                tasks.append(Task(functions, message, wanted, changes, names))
            case _:
                raise SurefootError(
                    f"{file}: task {number} must be (functions, message, wanted, wanted changes)."
                )
    return tasks


def _load(data: Path) -> list[Sample]:
    return [
        Sample(
            id=str(place + 1),
            input={"question": task.message, "place": place},
            target={"states": repr(task.wanted), "changes": repr(task.wanted_changes)},
        )
        for place, task in enumerate(read_tasks(data))
    ]


@contextmanager
def _solver(setup: Setup) -> Iterator[Solve]:
    def solve(given: dict[str, Any]) -> Output:
        assert setup.data
        task = read_tasks(setup.data)[given["place"]]
        output = run_agent(setup.new_agent(task.tools), task.message, setup.context)
        return output | task.graded(output["answer"]["answer"])

    yield solve


def _score(sample: Sample, output: Output | None) -> dict[str, float]:
    is_done, is_answered = (
        bool(output and output["done"]),
        bool(output and output["answer"]["status"] == "answered"),
    )
    return {
        "done": is_done,
        "wrong_answers": is_answered and not is_done,
        "unwanted_changes": bool(output and output["unwanted"]),
    }


TASKS = Suite(
    "tasks",
    "Your own tools and requests, from a Python file: tasks done, wrong answers and unwanted changes",
    _load,
    _solver,
    _score,
)
