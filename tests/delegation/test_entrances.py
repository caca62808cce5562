"""The ways in: the command, the chat, MCP and the suite."""

import json
from pathlib import Path

import pytest
from cli.test_terminal import Terminal
from delegation.trainer import EXITS, WAITS

from surefoot.app import Assistant, load_settings
from surefoot.app.history.conversations import Conversations
from surefoot.app.history.records import Records
from surefoot.app.mcp_server import open_parts
from surefoot.core import CallContext, Cancelled
from surefoot.servers.pending import Interim


def test_the_command_gives_a_real_run_its_figures_and_a_plot(surefoot, queue):
    report = surefoot("delegate", "start_training(layers=1, steps=3)", "--json").json
    [job] = queue.store.newest_first()
    assert [each["id"] for each in report["jobs"]] == [job.id]
    assert f"val_loss {job.metrics['val_loss']:.4g}" in report["answer"]
    assert Path(report["files"][0]).read_bytes().startswith(b"\x89PNG")
    assert {run.status for run in Records(load_settings()).newest_first()} == {"answered"}


def test_nobody_is_asked_without_a_terminal(surefoot, queue, scripted_trainer):
    task = "start_training(steps=40000)"
    assert surefoot("delegate", task, "--json", typed="y\n").json["reason"] == "unconfirmed"
    assert queue.store.newest_first() == []
    assert surefoot("delegate", task, "--yes").code == 0


def test_the_parent_passes_a_failure_on(loaded, scripted_trainer):
    with Assistant(load_settings()) as assistant:
        answer = assistant.ask(f"start_training(seed={EXITS})")
    assert (answer.status, answer.reason) == ("stopped", "job_failed") and "val_loss" not in answer.answer


def test_the_chat_answers_meanwhile_and_shows_the_report_when_it_comes(queue, home):
    chat = Terminal("chat", "--scripted-trainer")
    try:
        chat.wait_until(lambda: chat.text.endswith("\n>"))
        chat.process.send(f"start_training(steps=12000, seed={WAITS})\r")
        chat.wait_until(lambda: chat.text.endswith("Start it? [y/N]"))
        assert "This would take about" in chat.text and queue.store.newest_first() == []
        chat.process.send("y\r")
        chat.wait_until(lambda: chat.text.endswith("25%"))
        chat.process.send("say still here\rhalf a li")
        chat.wait_until(lambda: "\nstill here" in chat.text and "> half a li" in chat.text)
        (queue.store.folder / "go").touch()
        chat.wait_until(lambda: "val_loss 3.21" in chat.text and chat.text.endswith("> half a li"))
    finally:
        chat.process.close(force=True)
    first, second = Conversations(home).latest().exchanges
    assert "val_loss 3.21" in first.answer.answer and second.answer.answer == "still here"


@pytest.mark.parametrize(
    ("typed", "shown"), [(")", "val_loss 3.21"), (f"seed={WAITS})\n/quit", "Your jobs go on")]
)
def test_a_piped_chat_waits_for_reports_unless_told_to_quit(surefoot, queue, scripted_trainer, typed, shown):
    assert shown in surefoot("chat", typed=f"start_training({typed}\n").out
    assert len(queue.store.unfinished()) == ("/quit" in typed)


def test_mcp_returns_at_once_if_asked_and_starts_no_job_without_the_jobs_part(loaded, scripted_trainer):
    with open_parts(load_settings(), ["jobs"]) as offer:
        result = offer.tools.call_tool("delegate", {"task": f"start_training(seed={WAITS})", "wait": False})
    assert [job["state"] for job in result.data["jobs"]] == ["queued"]
    with open_parts(load_settings(), ["assistant"]) as offer:
        assert offer.tools.call_tool("ask", {"question": "start_training()"}).data["reason"] == "tool_failed"


def test_mcp_has_a_reply_ready_that_names_the_jobs_and_cuts_a_long_wait_short(loaded, scripted_trainer):
    replies = []

    def leave_once_jobs_run(progress):
        if isinstance(progress, Interim):
            replies.append(progress.result("Call again."))
            if replies[-1].jobs:
                context.cancel.set()

    context = CallContext(leave_once_jobs_run)
    with open_parts(load_settings(), ["jobs"], reply_seconds=0.1) as offer:
        with pytest.raises(Cancelled):
            offer.tools.call_tool("delegate", {"task": f"start_training(seed={WAITS})"}, context)
        [job] = replies[-1].jobs
        status = offer.tools.call_tool("job_status", {"id": job.id, "wait_seconds": 600})
    assert status.data["state"] in ("queued", "running")
    assert [(reply.status, reply.reason) for reply in replies] == [("stopped", "still_running")] * 2
    assert all(reply.answer.endswith("Call again.") for reply in replies)


def test_the_suite_runs_on_a_store_of_its_own(surefoot, queue, scripted_trainer, tmp_path):
    requests = [
        {"id": steps, "request": "start_training(steps=20)", "jobs": [{"steps": steps}]} for steps in (20, 21)
    ]
    (tmp_path / "requests.jsonl").write_text("\n".join(map(json.dumps, requests)))
    metrics = surefoot("eval", "run", "delegation", "--data", tmp_path / "requests.jsonl", "--json").json[
        "metrics"
    ]
    assert (metrics["exact_jobs"]["value"], metrics["invented_figures"]["value"]) == (0.5, 0)
    assert queue.store.newest_first() == []
