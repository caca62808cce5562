"""The examples, run as a user runs them."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from notes_model import reader
from scripted import programmer

from surefoot import models
from surefoot.agent import Agent, Limits
from surefoot.core import Prompted
from surefoot.tools.calculator import calculate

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
    ("name", "programs", "shown"),
    [
        ("first_agent.py", ["count_letter('strawberry', 'r')"], "3\n"),
        ("stream_events.py", ["calculate('4817 * 293')"], "gave 1411381\nanswered: 1411381"),
        (
            "use_mcp_server.py",
            ["to_fahrenheit(37)"],
            "'celsius': 37})]\n98.6\n",
        ),  # which starts serve_tools.py
        (
            "sub_agent.py",
            [*["ask_mathematician('4817 * 293')"] * 3, "calculate('4817 * 293')"],
            "\n1411381\n",
        ),
    ],
)
def test_an_example_gets_the_right_result_from_its_tool(monkeypatch, capsys, name, programs, shown):
    """The smallest model is too small to write the programs."""
    monkeypatch.setattr(models, "load_model", lambda: programmer(*programs))
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert shown in capsys.readouterr().out


def test_a_real_models_programs_are_sampled_as_a_batch_over_one_prefix(smallest):
    events = Agent(smallest, [calculate], limits=Limits(steps=1, tokens=90)).stream("Calculate 4817 * 293")
    written = [each.outcome for each in events if isinstance(each, Prompted) and each.purpose == "plan"]
    assert len(written) == 3 and len({each.text for each in written}) > 1
    assert all(each.usage.prompt_tokens - each.usage.cached_tokens < 64 for each in written)


def test_the_typed_result_holds_what_the_text_said(printed_by):
    assert printed_by("typed_result.py") == "Run(optimizer='Adam', epochs=30)\n"


def test_the_notes_are_cited(printed_by, monkeypatch):
    monkeypatch.setattr(models, "load_model", lambda name: reader("BERT-base has 12 layers."))
    assert re.search(
        r"(?s)12 layers.*transformer\.md:\d+ BERT-base has 12 layers", printed_by("ask_notes.py")
    )


def test_the_manual_shows_the_examples_as_they_are():
    page = (ROOT / "docs" / "developer-tour.md").read_text(encoding="utf-8")
    programs = [file.read_text(encoding="utf-8").split('"""\n\n', 1)[1] for file in EXAMPLES.glob("*.py")]
    assert sorted(re.findall(r"```python\n(.*?)```", page, re.DOTALL)) == sorted(programs)
