import json
import os
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
from app.fixtures import files_holding

from app import standins
from surefoot.agent import limits
from surefoot.app import Assistant, load_settings
from surefoot.app.history.records import Records
from surefoot.core import CallContext, Cancelled, Draft, SurefootError

WRITE_FILE = "call run_python " + json.dumps({"code": "open('out.txt', 'w').write('made')"})


@pytest.fixture
def assistant(notes, loaded):
    with Assistant(load_settings(notes=[notes], api_key="hunter2")) as assistant:
        yield assistant


def runs(assistant):
    return list(Records(assistant.settings).newest_first())


def test_a_conversation_goes_on_in_another_assistant(assistant):
    first = assistant.ask("say one")
    with Assistant(assistant.settings) as other:
        assert other.ask("recall", first.conversation_id).answer == "Earlier: ['say one']"
        assert other.ask("recall").answer == "Earlier: []"


def test_bad_input_is_refused_before_any_model_is_loaded(assistant, notes, loaded):
    for question, conversation, words in [
        (" ", None, "empty"),
        ("x" * 50_000, None, "limit is 20,000"),
        ("say hi", "../runs", "no conversation"),
        ("say hi", "0" * 12, "no conversation"),
    ]:
        with pytest.raises(SurefootError, match=words):
            assistant.ask(question, conversation)
    (notes / "warmup.md").unlink()
    with pytest.raises(SurefootError, match="no notes in"):
        assistant.ask("say hi")
    notes.rmdir()
    with pytest.raises(SurefootError, match="does not exist"):
        assistant.ask("say hi")
    assert loaded == []


def test_indexing_does_not_eat_the_time_limit(notes, loaded, monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def slow_indexing(progress):
        clock.now += 100 * progress.task.startswith("Indexing")

    with Assistant(load_settings(notes=[notes], max_seconds=5)) as assistant:
        assert assistant.ask("warmup", context=CallContext(slow_indexing)).status == "answered"
    assert clock.now >= 100


def test_settings_reach_the_agent(notes, loaded):
    with Assistant(load_settings(notes=[notes], max_tokens=1, max_seconds=1e-9)) as assistant:
        assert assistant.ask("warmup").reason == "time"


def test_a_run_is_recorded_step_by_step_under_the_id_in_its_answer(assistant):
    answer = assistant.ask("warmup")
    run = Records(assistant.settings).read(answer.run_id)
    kinds = [step.event.kind for step in run.steps]
    assert kinds == ["call_started", "call_finished", "prompted", "checked", "finished"]
    assert run.steps[-1].event.answer == answer
    assert assistant.conversations.load(answer.conversation_id).exchanges[0].answer == answer


def test_half_a_character_in_a_call_does_not_lose_the_run(assistant):
    answer = assistant.ask('call nothing {"text": "\\ud800"}')
    assert Records(assistant.settings).read(answer.run_id).status == "answered"


def test_a_dropped_run_is_recorded_and_leaves_the_conversation_as_it_was(assistant):
    id = assistant.ask("say one").conversation_id
    events = assistant.stream("hang", id)
    assert standins.DRAFT.startswith(next(event for event in events if isinstance(event, Draft)).text)
    events.close()
    assert runs(assistant)[0].status == "interrupted"
    assert assistant.ask("recall", id).answer == "Earlier: ['say one']"


def test_a_waiting_caller_can_be_cancelled(assistant):
    running = assistant.stream("hang")
    next(running)
    waiting = threading.Event()
    context = CallContext(lambda progress: waiting.set())
    with ThreadPoolExecutor() as pool:
        second = pool.submit(assistant.ask, "say two", context=context)
        assert waiting.wait(30)
        context.cancel.set()
        assert isinstance(second.exception(30), Cancelled)
    running.close()


def test_writers_that_share_a_conversation_lose_nothing(assistant):
    id = assistant.conversations.start()

    def write(writer):
        with Assistant(assistant.settings) as own:  # They share only files, as processes do.
            for turn in range(4):
                own.ask(f"say {writer}.{turn}", id)

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(3)))
    assert len({each.question for each in assistant.conversations.load(id).exchanges}) == 12


@pytest.mark.parametrize(("content", "words"), [('{"form', "damaged"), ('{"format": 2}', "newer Surefoot")])
def test_an_unreadable_conversation_is_kept_and_breaks_no_other(assistant, home, content, words):
    good, bad = (assistant.ask("say hi").conversation_id for _ in range(2))
    file = home / "conversations" / bad / "conversation.json"
    file.write_text(content)
    with pytest.raises(SurefootError, match=words):
        assistant.ask("say more", bad)
    assert assistant.conversations.latest().id == good
    assert file.read_text() == content


def test_records_expire_and_survive_a_cut_line(assistant, home):
    old, cut, damaged = (home / "runs" / f"{assistant.ask('warmup').run_id}.jsonl" for _ in range(3))
    os.utime(old, (0, time.time() - 31 * 24 * 3600))
    cut.write_bytes(cut.read_bytes()[:-20])
    damaged.write_text("?")
    assert [(run.id, run.status, len(run.steps)) for run in runs(assistant)] == [(cut.stem, "unfinished", 4)]
    assert not old.exists()


def test_state_is_private_and_holds_no_key(home, notes, loaded):
    home.mkdir(0o755)
    with Assistant(load_settings(notes=[notes], api_key="hunter2")) as assistant:
        [file] = assistant.ask(WRITE_FILE).files
    state = [path for path in [home, *home.rglob("*")] if str(path) != file]
    assert [path for path in state if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    assert files_holding(home, "hunter2") == []


def test_external_calls_need_approval_and_closing_ends_every_child(notes, loaded, mcp_config, tmp_path):
    before = set(psutil.Process().children())
    verdicts = iter([False, True])
    settings = load_settings(notes=[notes], mcp_config=mcp_config)
    with Assistant(settings, approve=lambda spec, call: next(verdicts)) as assistant:
        assistant.ask("warmup")
        assert assistant.ask('call desk_pin {"text": "a"}').answer.startswith("Outcome denied")
        assert not (tmp_path / "pinned.txt").exists()
        assistant.ask('call desk_pin {"text": "b"}')
        assert (tmp_path / "pinned.txt").read_text() == "b"
        assert set(psutil.Process().children()) > before
    assert set(psutil.Process().children()) <= before
