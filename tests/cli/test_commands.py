import errno
import json
import os
from pathlib import Path

import pytest
from app.fixtures import files_holding
from app.standins import DRAFT

from surefoot.app.agents import builder

HOSTILE = "4817 * 293 * 2 in __init__ [red]x[/red] :smile: \x1b]0;title\x07\x1b[2J\x9b\u202e\rend"
DEFUSED = r"4817 * 293 * 2 in __init__ [red]x[/red] :smile: \x1b]0;title\x07\x1b[2J\x9b\u202e"


def is_one_line(outcome, words):
    return outcome.code != 0 and outcome.out == "" and outcome.err.count("\n") == 1 and words in outcome.err


def test_ask_prints_the_answer_and_its_source_but_no_draft(surefoot, notes):
    _, out, err = surefoot("ask", "warmup", "--notes", notes)
    assert out.startswith("Checked: The warmup lasts 700 steps.")
    assert f"[1] {notes}/warmup.md:1\n    │ The warmup lasts 700 steps." in out
    assert "→ search_notes" in err and "the support check failed: no passage says so" in err
    assert DRAFT not in out + err


def test_ask_gives_json_and_goes_on_with_a_conversation(surefoot, notes):
    answer = surefoot("ask", "warmup", "--notes", notes, "--json").json
    assert answer["citations"][0]["quote"] == "The warmup lasts 700 steps."
    assert answer["tool_calls"] == [{"name": "search_notes", "arguments": {"query": "warmup", "k": 1}}]
    again = surefoot("ask", "recall", "--notes", notes, "--conversation", answer["conversation_id"])
    assert again.out == "Earlier: ['warmup']\n"


def test_not_in_notes_shows_the_nearest_passages(surefoot, notes):
    out = surefoot("ask", "unknown thing", "--notes", notes).out
    assert f"Nearest passages\n{notes}/warmup.md:1" in out


def test_code_reads_an_attachment_and_its_file_comes_back(surefoot, notes, tmp_path):
    (tmp_path / "data.csv").write_text("1,2")
    code = "open('copy.txt', 'w').write(open('data.csv').read())"
    question = f"call run_python {json.dumps({'code': code})}"
    _, out, err = surefoot("ask", question, "--notes", notes, "--attach", tmp_path / "data.csv")
    assert code in err
    assert Path(out.rpartition("Saved ")[2].strip()).expanduser().read_text() == "1,2"


def test_an_external_call_is_denied_unless_allowed(surefoot, notes, mcp_config, tmp_path):
    command = ("ask", 'call desk_pin {"text": "hi"}', "--notes", notes, "--mcp-config", mcp_config)
    denied = surefoot(*command, "--allow-tool", "other_*", typed="y\n")
    assert denied.out.startswith("Outcome denied") and "--allow-tool desk_pin" in denied.err
    assert not (tmp_path / "pinned.txt").exists()
    assert surefoot(*command, "--allow-tool", "desk_*").out == "Outcome ok: pinned\n"


def test_index_counts_files_and_search_finds_them(surefoot, notes, loaded):
    (notes / "binary.txt").write_bytes(bytes(range(256)) * 8)
    report = surefoot("index", "--notes", notes, "--json").json
    assert (report["added"], [file["path"] for file in report["skipped"]]) == (1, [str(notes / "binary.txt")])
    assert "0 added, 0 updated, 0 removed, 1 unchanged" in surefoot("index", "--notes", notes).out
    found = surefoot("search", "warmup", "-k", "10", "--notes", notes, "--json")
    assert [passage["path"] for passage in found.json["passages"]] == [str(notes / "warmup.md")]
    assert "binary.txt" in found.err
    assert loaded == []


def test_text_from_notes_models_and_file_names_stays_text(surefoot, notes):
    (notes / "warmup.md").unlink()
    (notes / "[bold]\x1b[31m\nname.md").write_text("A note. " * 40 + "Use [red]x[/red] and \x1b[2J.")
    said = surefoot("ask", f"say {HOSTILE}", "--notes", notes)
    assert said.out.startswith(DEFUSED)
    logged = surefoot("logs", "last")
    assert DEFUSED in logged.out
    others = [surefoot(command, "note", "--notes", notes) for command in ("ask", "search")]
    assert all(r"[bold]\x1b[31m\nname.md" in out and "[red]x[/red]" in out for _, out, _ in others)
    rest = [surefoot("logs"), surefoot("ask", HOSTILE, "--json"), surefoot("index", "--notes", HOSTILE)]
    for _, out, err in [said, logged, *others, *rest]:
        assert not set(out + err) & set("\x1b\x07\x9b\u202e\r")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ask", " "], "empty"),
        (["ask", "x" * 30_000], "limit is 20,000"),
        (["ask", "x" * 19_000], "this model takes at most"),
        (["ask", "hi", "--notes", "/no/such/folder", "--json"], "/no/such/folder"),
        (["ask", "hi", "--notes", ""], "the path is empty"),
        (["ask", "hi", "--attach", "/no/such.csv"], "no such file"),
        (["ask", "hi", "--mcp-config", "/no/such.json"], "/no/such.json"),
        (["ask", "hi", "--without", "magic"], "no aid named"),
        (["ask"], "QUESTION"),
        (["chat", "--notes", "/no/such/folder"], "/no/such/folder"),
        (["chat", "--conversation", "../x"], "no conversation"),
        (["search", "x", "-k", "0"], "-k"),
        (["search", " "], "empty"),
        (["logs", "../settings"], "no run"),
        (["forget"], "one conversation, job or folder"),
        (["forget", "0" * 12], "no conversation"),
        (["forget", "/no/such/folder"], "Nothing is kept"),
        (["eval", "run", "nonsense"], "retrieval"),
        (["eval", "run", "retrieval"], "--data"),
        (["nonsense"], "No such command"),
    ],
)
def test_bad_input_gets_one_line(surefoot, arguments, words):
    outcome = surefoot(*arguments)
    assert is_one_line(outcome, words), outcome


def test_a_state_folder_that_cannot_be_made_gets_one_line(surefoot, notes, monkeypatch):
    monkeypatch.setenv("SUREFOOT_HOME", str(notes / "warmup.md" / "state"))
    assert is_one_line(surefoot("ask", "say hi"), "Cannot write to the state folder")


def test_a_full_disk_gets_one_line_and_loses_no_earlier_turn(surefoot, notes, monkeypatch):
    id = surefoot("ask", "say one", "--notes", notes, "--json").json["conversation_id"]

    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", no_space)
        assert is_one_line(
            surefoot("ask", "say two", "--notes", notes, "--conversation", id), "No space left"
        )
    assert surefoot("ask", "recall", "--notes", notes, "--conversation", id).out == "Earlier: ['say one']\n"


def test_running_out_of_memory_gets_one_line(surefoot, monkeypatch):
    monkeypatch.setattr(builder, "load_model", lambda *_, **__: bytearray(2**60))
    assert is_one_line(surefoot("ask", "hi"), "not enough memory")


def test_logs_list_runs_and_show_one_in_full(surefoot, notes):
    run = surefoot("ask", "warmup", "--notes", notes, "--json").json["run_id"]
    surefoot("ask", "hi", "--notes", notes / "missing")
    assert [each["status"] for each in surefoot("logs", "--json").json["runs"]] == ["failed", "answered"]
    assert run in surefoot("logs").out
    out = surefoot("logs", run).out
    for words in (
        "41 tokens in, 7 of them cached, 3 out",
        "user │ warmup",
        "Check (support): failed",
        "700 steps",
    ):
        assert words in out


def test_forgetting_a_conversation_erases_its_records_and_files(surefoot, notes, home):
    question = "call run_python " + json.dumps({"code": "open('a', 'w').write('zanzibar')"})
    id = surefoot("ask", question, "--notes", notes, "--json").json["conversation_id"]
    surefoot("ask", "say kept", "--notes", notes)
    assert len(files_holding(home, "zanzibar")) == 3
    counts = {"notes": 0, "conversations": 1, "runs": 1, "jobs": 0}
    assert surefoot("forget", id, "--json").json.items() >= counts.items()
    assert files_holding(home, "zanzibar") == []
    assert len(files_holding(home, "say kept")) == 2


def test_forgetting_a_folder_erases_what_quotes_it_and_nothing_else(surefoot, notes, home):
    private = notes.with_name("my")  # Its path is the start of the other's.
    private.mkdir()
    (private / "diary.md").write_text("The password is zanzibar")
    surefoot("chat", typed=f"/notes add {private}\nthe password\nsay it was zanzibar\n")
    surefoot("ask", "warmup lasts", "--notes", notes, "--notes", private)
    counts = {"notes": 1, "conversations": 1, "runs": 2, "jobs": 0}
    assert surefoot("forget", private, "--json").json.items() >= counts.items()
    assert files_holding(home, "zanzibar") == files_holding(home, "diary") == []
    assert [run["question"] for run in surefoot("logs", "--json").json["runs"]] == ["warmup lasts"]
    assert "sample notes" in surefoot("chat").out
    assert (private / "diary.md").exists()


def test_an_eval_reports_intervals_and_logs_no_secret(surefoot, notes, home, tmp_path, monkeypatch):
    monkeypatch.setenv("SUREFOOT_API_KEY", "hunter2")
    monkeypatch.setenv("SUREFOOT_BASE_URL", "http://me:hunter2@127.0.0.1:1/v1?key=hunter2")
    rows = [
        {"id": n, "question": "warmup", "evidence": text}
        for n, text in enumerate(["700 steps", "absent", "x"])
    ]
    (data := tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = ("eval", "run", "retrieval", "--data", data, "--notes", notes, "--limit", "2")
    result = surefoot(*command, "--json").json
    metric = result["metrics"]["evidence_in_3000"]
    assert result["n"] == 2 and metric["low"] < metric["value"] == 0.5 < metric["high"]
    assert Path(result["log"]).exists() and files_holding(home, "hunter2") == []
    assert "evidence_in_3000  0.500" in surefoot(*command, "--fresh").out
    assert "retrieval" in surefoot("eval", "list").out


def test_doctor_names_each_problem(surefoot, notes):
    assert surefoot("doctor", "--notes", notes, "--json").json["ok"]
    code, out, _ = surefoot("doctor", "--notes", notes / "gone", "--model", "./gone", "--json")
    assert code == 1
    assert [check["name"] for check in json.loads(out)["checks"] if check["status"] == "problem"] == [
        "notes",
        "model",
    ]
