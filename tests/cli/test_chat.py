import json
import shlex

import pytest

from surefoot.cli.typed_paths import typed_paths


def test_the_first_screen_names_the_notes_and_help_needs_no_model(surefoot, loaded, home):
    code, out, _ = surefoot("chat", typed="/help\n/tools\n/sources\n/quit\nsay too late\n")
    assert code == 0 and "sample notes" in out and "/notes add PATH" in out
    assert "run_python" in out and "too late" not in out
    assert loaded == [] and not (home / "conversations").exists()


def test_added_notes_replace_the_samples_and_are_remembered(surefoot, notes, loaded):
    (notes / "scan.pdf").write_bytes(b"not a PDF")
    out = surefoot("chat", typed=f"say hi\n/notes add '{notes}'\nwarmup\n/sources\n").out
    assert out.count("scan.pdf") == 1 and out.count("warmup.md:1") == 2
    assert len(loaded) == 1
    assert "700 steps" in surefoot("ask", "warmup").out
    assert "sample notes" in surefoot("chat", typed=f"/notes remove {notes}\n").out
    assert "700 steps" not in surefoot("ask", "warmup").out


def test_a_folder_with_nothing_readable_is_not_added(surefoot, notes):
    (notes / "warmup.md").rename(notes / "scan.pdf")
    assert "scan.pdf" in surefoot("chat", typed=f"/notes add {notes}\n").err
    assert "sample notes" in surefoot("chat").out


def test_a_missing_saved_folder_can_be_removed(surefoot, notes):
    surefoot("chat", typed=f"/notes add {notes}\n")
    notes.rename(notes.with_name("unplugged"))
    _, out, err = surefoot("chat", typed=f"say one\n/notes remove {notes}\nsay two\n")
    assert "(missing)" in out and "does not exist" in err and out.endswith("\ntwo\n")


def test_an_error_ends_only_its_line(surefoot, notes):
    lines = [
        "/notes add /no/such",
        "/notes add",
        "/nonsense",
        "/attach /no/such",
        "x" * 30_000,
        "say still here",
    ]
    code, out, err = surefoot("chat", "--notes", notes, typed="\n".join(lines))
    assert code == 1 and err.count("\n") == 5 and out.endswith("\nstill here\n")
    assert "sample notes" in surefoot("chat").out


def test_resume_goes_on_and_new_starts_afresh(surefoot, notes):
    assert "nothing to resume" in surefoot("chat", "--notes", notes, "--resume", typed="say one\n").out
    out = surefoot("chat", "--notes", notes, "--resume", typed="recall\n/new\nrecall\n").out
    assert out.index("Earlier: ['say one']") < out.index("Earlier: []")


def test_an_attachment_lasts_for_its_conversation(surefoot, notes):
    read = "call run_python " + json.dumps({"code": "print(open('warmup.md').read())"})
    out = surefoot("chat", "--notes", notes, typed=f"/attach {notes}/warmup.md\n{read}\n/new\n{read}\n").out
    assert out.index("Outcome ok: The warmup") < out.index("Outcome failed")


def test_a_server_that_will_not_start_is_told_and_the_chat_goes_on(surefoot, notes, tmp_path):
    (config := tmp_path / "mcp.json").write_text('{"mcpServers": {"broken": {"command": "/no/such/server"}}}')
    _, out, err = surefoot("chat", "--notes", notes, "--mcp-config", config, typed="say hi\n")
    assert "broken" in err and out.endswith("\nhi\n")


@pytest.mark.parametrize("name", ["My Notes", "Bob's (old) notes", "café 100%"])
def test_a_path_is_read_as_people_type_or_drag_it(tmp_path, monkeypatch, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / name).mkdir()
    escaped = "".join(f"\\{letter}" if letter in " '()" else letter for letter in str(folder))
    forms = [
        str(folder),
        f'"{folder}"',
        f"{shlex.quote(str(folder))} ",
        escaped,
        f"“{folder}”",
        folder.as_uri(),
    ]
    for text in [*forms, f"~/{name}/", f'"~/{name}"', name]:
        assert typed_paths(text) == [folder], text
    assert typed_paths(f"{escaped} {tmp_path}") == [folder, tmp_path]
