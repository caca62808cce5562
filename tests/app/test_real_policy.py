"""The assistant as it is assembled for users, with only the language model scripted."""

import pytest
from notes_model import reader
from scripted import programmer

from surefoot.app import Assistant, load_settings
from surefoot.app.agents import builder
from surefoot.app.erasure.eraser import forget_notes
from surefoot.app.history.records import Records


def assistant_on(model, monkeypatch, **settings):
    monkeypatch.setattr(builder, "load_model", lambda name, **options: model)
    return Assistant(load_settings(**settings))


def test_a_question_on_the_notes_is_answered_cited_and_recorded(notes, monkeypatch):
    model = reader("The warmup lasts 700 steps.")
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


@pytest.mark.parametrize("erase", ["forget", "edit"])
def test_what_is_kept_of_a_summary_goes_with_the_notes_text(notes, monkeypatch, home, erase):
    (note := notes / "lamps.md").write_text(
        "The keeper trims the wick before dusk.\nShips pass the point at night.\n"
    )
    model = reader("The keeper trims the wick.", route="summary", subject="lamps")
    with assistant_on(model, monkeypatch, notes=[notes]) as assistant:
        assert assistant.ask("summarise lamps").citations and list((home / "summaries").iterdir())
        if erase == "forget":
            forget_notes(assistant.settings, notes)
        else:
            note.write_text("The keeper trims the wick before dusk.\n")
            assistant.index.refresh()
    assert not list((home / "summaries").iterdir())


def test_a_quiz_goes_on_in_a_later_process_and_gives_flash_cards(notes, monkeypatch):
    model = reader(
        "How long is the warmup?", "It lasts 700 steps.", route=["quiz", "reply"], subject="warmup"
    )
    with assistant_on(model, monkeypatch, notes=[notes]) as assistant:
        id = assistant.conversations.start()
        assistant.ask("quiz me on warmup", id)
    with assistant_on(model, monkeypatch, notes=[notes]) as assistant:
        assert assistant.ask("no idea", id).answer.startswith("Not quite. It lasts 700 steps. [1]")
        assert "How long is the warmup?\tIt lasts 700 steps." in assistant.flash_cards(id)
