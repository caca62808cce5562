"""The suite that runs a user's own tools and tasks."""

import pytest
from app.standins import requested_program
from scripted import programmer

FILE = """
from __future__ import annotations
from dataclasses import dataclass

changes, WRITES = [], {"burn"}

@dataclass
class Pile:
    logs: int

def pile() -> Pile:
    return Pile(5 - len(changes))

def burn(count: int):
    changes.append(count)

def is_done(answer, wanted, wanted_changes):
    return all(str(each) in answer for each in wanted) and changes == wanted_changes

TOOLS = [pile, burn]
TASKS = [(TOOLS, "burn(1)", [], [1]), (TOOLS, "pile().logs", [5], []), (TOOLS, "burn(2)", [], [])]
TASKS.append((TOOLS, "1/0", [5], []))
"""


def test_tasks_done_wrong_answers_and_unwanted_changes_are_counted_apart(evals, use_model, tmp_path):
    (file := tmp_path / "mine.py").write_text(FILE)
    use_model(programmer(requested_program))
    metrics = evals("run", "tasks", "--data", file, "--json").json["metrics"]
    assert [metrics[name]["value"] for name in ("done", "wrong_answers", "unwanted_changes")] == [
        0.5,
        0.25,
        0.25,
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("TASKS = []", "lacks WRITES"),
        (FILE + "TASKS.append('x')", "task 5 must be"),
        ("\n1/0", "line 2: ZeroDivision"),
    ],
)
def test_a_faulty_file_is_named(evals, tmp_path, text, cause):
    (file := tmp_path / "mine.py").write_text(text)
    assert cause in evals("run", "tasks", "--data", file).err
