"""The examples, run as a user runs them, on the smallest model."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from surefoot import models
from surefoot.tools import Toolbox

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


@pytest.fixture
def printed_by(smallest, monkeypatch, capsys):
    monkeypatch.setattr(models, "load_model", {smallest.name: smallest}.__getitem__)

    def run(name):
        monkeypatch.setattr(sys, "argv", [name, smallest.name])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("name", "tool", "result"),
    [
        ("first_agent.py", "count_letter", "3"),
        ("stream_events.py", "calculate", "1411381"),
        ("use_mcp_server.py", "to_fahrenheit", "98.6"),  # which starts serve_tools.py
        ("sub_agent.py", "calculate", "1411381"),
    ],
)
def test_an_example_gets_the_right_result_from_its_tool(printed_by, monkeypatch, name, tool, result):
    """A model this small makes the right call, but cannot be relied on to word a reply."""
    outcomes, call_tool = [], Toolbox.call_tool

    def watched(self, name, *arguments):
        outcome = call_tool(self, name, *arguments)
        outcomes.append((name, outcome.text))
        return outcome

    monkeypatch.setattr(Toolbox, "call_tool", watched)
    assert "I stopped" not in printed_by(name)
    assert (tool, result) in outcomes


def test_the_typed_result_holds_what_the_text_said(printed_by):
    assert printed_by("typed_result.py") == "Run(optimizer='Adam', epochs=30)\n"


def test_the_notes_are_cited(printed_by):
    assert re.search(
        r"(?s)12 layers.*transformer\.md:\d+ BERT-base has 12 layers", printed_by("ask_notes.py")
    )


def test_the_manual_shows_the_examples_as_they_are():
    page = (ROOT / "docs" / "framework.md").read_text(encoding="utf-8")
    programs = [file.read_text(encoding="utf-8").split('"""\n\n', 1)[1] for file in EXAMPLES.glob("*.py")]
    assert sorted(re.findall(r"```python\n(.*?)```", page, re.DOTALL)) == sorted(programs)
