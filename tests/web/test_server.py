"""What the page's server gives and refuses, without a browser."""

import json
import os
import signal
import subprocess
import sys
import threading

import httpx2
import pytest
from app.fixtures import files_holding
from retrieval.test_readers_pdf import at, pdf
from servers.launching import bearer, eventually

from app import standins
from surefoot.app import load_settings
from surefoot.app.agents import builder
from surefoot.app.folders import saved_folders
from surefoot.app.jobs import open_own_jobs
from surefoot.app.study.conversation_files import MAX_UPLOAD_BYTES
from surefoot.app.study.pdf_pages import view_pdf
from surefoot.core import SurefootError
from web import hosting


def plain_get(url, **options):
    return httpx2.get(url, trust_env=False, verify=False, **options)


def test_only_a_local_request_with_the_token_is_served(client):
    port = client.origin.rpartition(":")[2]
    for headers, status in [
        ({}, 401),
        (bearer(client.token[:-1]), 401),
        (bearer(client.token) | {"Origin": "https://example.test"}, 403),
        (bearer(client.token) | {"Origin": "null"}, 403),
        (bearer(client.token) | {"Host": f"example.test:{port}"}, 421),
        (bearer(client.token) | {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
    ]:
        for path in ("/", "/api/state"):
            assert plain_get(client.origin + path, headers=headers).status_code == status
    assert plain_get(f"{client.origin}/static/%2e%2e/guard.py").status_code == 404
    policy = plain_get(client.site.link).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_the_link_for_the_browser_works_once(client):
    once = client.site.one_time_link
    assert client.token not in once
    assert str(plain_get(once, follow_redirects=True).url) == client.site.link
    assert plain_get(once).status_code == 401


def test_only_indexed_files_and_those_of_a_run_are_served(client, notes, tmp_path):
    for file in (tmp_path / "outside.pdf", notes / ".hidden.pdf"):
        file.write_bytes(pdf([at(72, 700, "A secret")]))
    (notes / "link.pdf").symlink_to(tmp_path / "outside.pdf")
    for path in (
        tmp_path / "outside.pdf",
        notes / "../outside.pdf",
        notes / ".hidden.pdf",
        notes / "link.pdf",
    ):
        for address, query in (("text", {"line": 1}), ("page", {"page": 1}), ("picture", {})):
            reply = client.get(f"source/{address}", params={"path": str(path), **query})
            assert "not among the notes" in reply.json()["error"]

    code = "open('a.html', 'w').write('<script>1</script>')"
    answer = client.ask(f"call run_python {json.dumps({'code': code})}")
    address, [file] = f"conversations/{answer['conversation_id']}/file", answer["files"]
    reply = client.get(address, params={"path": file})
    assert reply.text == "<script>1</script>" and reply.headers["content-type"] == "application/octet-stream"
    assert "sandbox" in reply.headers["content-security-policy"]
    for path in (str(notes / "warmup.md"), "/files/../conversation.json"):
        assert client.get(address, params={"path": path}).status_code == 400
    assert client.get("evals/..%2F..%2Foutside.pdf").is_error and client.get("evals/warmup.md").is_error


def test_an_upload_is_read_by_code_in_its_own_conversation_and_goes_with_it(client, home):
    id = client.post("conversations").json()

    def upload(name, content=b"quokka,7"):
        return client.put(f"conversations/{id}/attached", params={"name": name}, content=content)

    assert upload("runs.csv").is_success
    assert "key file" in upload(".env").json()["error"]
    assert "not a file's name" in upload("../runs.csv").json()["error"]
    assert "limit of 25 MB" in upload("big.csv", bytes(MAX_UPLOAD_BYTES + 1)).json()["error"]
    assert client.get(f"conversations/{id}").json()["attached"] == ["runs.csv"]
    [listed] = client.get("conversations", params={"query": "", "limit": 5}).json()["conversations"]
    assert listed["title"] == "runs.csv"

    question = "call run_python " + json.dumps({"code": "print(open('runs.csv').read())"})
    assert "quokka,7" in client.ask(question, id)["answer"]
    assert "FileNotFoundError" in client.ask(question)["answer"]
    client.post(f"forget/{id}", json={"dry_run": False}).raise_for_status()
    assert files_holding(home, "quokka") == []


def test_bad_input_gets_one_message(client, tmp_path):
    id = client.post("conversations").json()
    for reply, words in [
        (client.post(f"conversations/{id}/turns", json={"question": " "}), "empty"),
        (client.post(f"conversations/{id}/turns", json={"question": 7}), "question"),
        (client.post(f"conversations/{id}/turns", content=b"[1"), "JSON"),
        (client.post("conversations/nonsense/turns", json={"question": "say hi"}), "no conversation"),
        (client.post("turns/nonsense/stop"), "ended"),
        (client.post("notes/add", json={"path": ""}), "path"),
        (client.post("notes/add", json={"path": str(tmp_path / "gone")}), "gone"),
        (client.post("notes/remove", json={"path": str(tmp_path)}), "not among"),
        (client.get("notes/search", params={"query": " "}), "empty"),
        (client.get("jobs/nonsense"), "no job"),
    ]:
        assert reply.status_code == 400 and words in reply.json()["error"]


def test_an_experiment_has_its_report_and_its_picture(client):
    queue = open_own_jobs(load_settings())
    job = queue.wait(queue.start("training", {"architecture": "cbow", "steps": 2}).id)
    shown = client.get(f"jobs/{job.id}").json()
    assert shown["has_picture"] and "Nearest to" in shown["report"]
    assert client.get(f"jobs/{job.id}/picture").content.startswith(b"\x89PNG")


def test_notes_can_be_added_while_the_model_loads_and_a_question_waits_for_both(
    start, notes, home, monkeypatch
):
    load, is_downloaded = builder.load_model, threading.Event()

    def download(name, context, **options):
        context.report("Downloading it", 1, 4)
        is_downloaded.wait(60)
        return load(name, **options)

    monkeypatch.setattr(builder, "load_model", download)
    client = start()
    eventually(
        lambda: (
            client.state()["loading"]["progress"]["total"] and not client.state()["indexing"]["is_running"]
        )
    )
    client.post("notes/add", json={"path": f'"{notes}"'}).raise_for_status()
    id = client.begin("cite 700 steps")
    eventually(lambda: saved_folders(home) == [notes])
    assert [turn["state"] for turn in client.state()["turns"]] == ["queued"]
    assert (
        "still answering"
        in client.post(f"conversations/{id}/turns", json={"question": "say"}).json()["error"]
    )
    is_downloaded.set()
    client.settle()
    [turn] = client.get(f"conversations/{id}").json()["turns"]
    assert turn["answer"]["citations"][0]["path"] == str(notes / "warmup.md")


def test_a_model_that_cannot_load_is_reported_and_can_be_tried_again(start, monkeypatch):
    def refuse(name, **options):
        raise SurefootError("There is no network.")

    with monkeypatch.context() as patch:
        patch.setattr(builder, "load_model", refuse)
        (client := start()).begin("say hi")
        client.settle()
    assert client.state()["loading"]["error"] == client.state()["turns"][0]["error"] == "There is no network."
    client.post("model/load")
    assert client.ask("say hi")["answer"] == "hi" and client.state()["loading"]["error"] is None


def test_forgetting_a_folder_erases_its_text_even_in_the_middle_of_an_answer(client, notes, home):
    id = client.ask("cite warmup lasts 700 steps")["conversation_id"]
    client.begin("slowly The warmup lasts 700 steps.", id)
    eventually(lambda: client.state()["turns"][0]["draft"])
    assert (
        client.post("notes/forget", json={"path": str(notes), "dry_run": True}).json()["conversations"] == 1
    )
    assert files_holding(home, "lasts 700")
    client.post("notes/forget", json={"path": str(notes), "dry_run": False}).raise_for_status()
    hosting.go_on.set()
    client.settle()
    assert files_holding(home, "lasts 700") == [] and client.state()["turns"] == []
    assert [folder["is_sample"] for folder in client.get("notes").json()["folders"]] == [True]


def test_conversations_are_searched_and_exported_and_a_damaged_one_is_passed_over(client, notes, home):
    ids = [client.ask(question)["conversation_id"] for question in ("say Café", "cite 700 steps", "say lost")]
    (home / "conversations" / ids[2] / "conversation.json").write_text("{")

    def found(query, limit=5):
        reply = client.get("conversations", params={"query": query, "limit": limit}).json()
        return [each["id"] for each in reply["conversations"]], reply["has_more"]

    assert found("") == ([ids[1], ids[0]], False) and found("", limit=1) == ([ids[1]], True)
    assert found("CAFÉ say") == ([ids[0]], False) and found("is so. [1]") == ([ids[1]], False)
    exported = client.get(f"conversations/{ids[1]}/markdown").text
    assert "## cite 700 steps" in exported and f"[1] `{notes / 'warmup.md'}`:1\n> 700 steps" in exported


def test_a_long_note_comes_a_stretch_at_a_time_and_a_table_by_its_columns(start, notes):
    lines = [f"Line {number} says very little indeed, and then it stops." for number in range(1, 4001)]
    (notes / "long.txt").write_text("\n".join(lines))
    (notes / "runs.csv").write_text(
        "run,remark,loss\n" + "".join(f"{n},,{n}.5\n" for n in range(400)) + '400,"a; b: c",9'
    )
    client = start(notes=[notes])

    def view(name, line):
        return client.get("source/text", params={"path": str(notes / name), "line": line}).json()

    middle = view("long.txt", 2000)
    assert middle["earlier_line"] < 2000 < middle["later_line"]
    for part in middle["parts"]:
        assert part["text"].split("\n") == lines[part["start_line"] - 1 : part["end_line"]]
    rows = view("runs.csv", 10**6)["parts"]
    assert rows[-1]["columns"] == ["run", "remark", "loss"] and len(rows) < 400
    assert [row["cells"] for row in rows[-2:]] == [["399", "", "399.5"], ["400", "a; b: c", "9"]]


@pytest.mark.parametrize("quote", ["lasts seven hundred steps", "Phase: lasts seven; Count: hundred steps"])
def test_a_quote_is_placed_on_its_page_despite_hyphens_and_rewording(tmp_path, quote):
    lines = [
        at(72, 700, "Something else."),
        at(72, 396, "The warmup lasts seven hun-"),
        at(72, 384, "dred steps."),
    ]
    (file := tmp_path / "a.pdf").write_bytes(pdf([at(72, 700, "Cover")], lines))
    first, second = view_pdf(file, 2, quote).boxes
    assert first[0] > second[0] == pytest.approx(72 / 612, abs=0.01)
    assert (first[1], second[1]) == pytest.approx((0.49, 0.505), abs=0.005)
    assert view_pdf(file, 1, quote).boxes == []


def test_the_command_prints_its_link_and_ends_on_ctrl_c(notes):
    command = [sys.executable, standins.__file__, "web", "--notes", notes, "--port", "0", "--no-browser"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            assert "<title>Surefoot" in plain_get(process.stdout.readline().strip(), timeout=60).text
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0
