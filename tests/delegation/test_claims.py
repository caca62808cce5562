"""A report beside what the notes claim."""

from contextlib import closing

import pytest
from app.standins import requested_program
from scripted import ScriptedModel, programmer

from surefoot.agent import Agent
from surefoot.app import load_settings
from surefoot.app.agents.sub_agent import build_sub_agent, unattended
from surefoot.app.scope import open_notes

CLAIM = "Warmup lets the estimates settle, so training goes better."


@pytest.mark.parametrize(
    ("believed", "said"),
    [
        ("network, warmup steps has", "The runs agree."),
        ("network, no warmup steps has", "do not agree"),
        ("advantage", ""),
        ("?!", ""),
    ],
)
def test_a_claim_is_quoted_and_held_against_the_runs(believed, said, scripted_trainer, queue, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "week3.md").write_text(f"{CLAIM}\n")
    planner, settings = (
        programmer(requested_program, is_given=False),
        load_settings(notes=[tmp_path / "notes"]),
    )

    def choose(request, options):
        if "Claim:" not in (text := request.messages[-1].text):
            return planner._choose(request, options)
        return "Yes" if believed in text else "No"

    model = ScriptedModel(planner._reply, choose)
    with closing(open_notes(settings)) as notes:
        agent = build_sub_agent(settings, Agent(model), queue, unattended, notes)
        report = agent.run("start_training(warmup_steps=5); start_training(warmup_steps=0)")
    assert "warmup_steps 5 did better" in report.answer and said in report.answer
    assert [citation.quote for citation in report.citations] == [CLAIM] * bool(said)
    assert (CLAIM in report.answer) == bool(said)
