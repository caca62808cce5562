"""The assistant as it is assembled for users, with only the language model scripted."""

from scripted import ScriptedModel, in_order, programmer

from surefoot.app import Assistant, load_settings
from surefoot.app.agents import builder
from surefoot.app.history.records import Records


def assistant_on(model, monkeypatch, **settings):
    monkeypatch.setattr(builder, "load_model", lambda name, **options: model)
    return Assistant(load_settings(**settings))


def test_a_question_on_the_notes_is_answered_cited_and_recorded(notes, monkeypatch):
    model = ScriptedModel(in_order("The warmup lasts 700 steps."), in_order("look that up"))
    with assistant_on(model, monkeypatch, notes=[notes]) as assistant:
        answer = assistant.ask("How long does the warmup last?")
        run = Records(assistant.settings).read(answer.run_id)
    assert "700 steps" in answer.answer
    assert [(each.path, each.start_line) for each in answer.citations] == [(str(notes / "warmup.md"), 1)]
    assert run.steps[-1].event.answer == answer


def test_an_external_call_that_nobody_allowed_is_not_reported_as_done(
    notes, mcp_config, monkeypatch, tmp_path
):
    model = programmer("desk_pin('milk')\nprint('I pinned it.')", route="connected tool")
    with assistant_on(model, monkeypatch, notes=[notes], mcp_config=mcp_config) as assistant:
        answer = assistant.ask("Pin the word milk to the board")
    assert (answer.status, answer.reason) == ("stopped", "denied") and "I pinned it" not in answer.answer
    assert not (tmp_path / "pinned.txt").exists()
