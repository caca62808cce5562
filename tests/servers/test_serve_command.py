import json
import os
import subprocess
from pathlib import Path

import psutil
import pytest
from servers.launching import SUREFOOT, RawClient, eventually

from surefoot.servers import connect_config


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "my notes").mkdir()
    (tmp_path / "my notes/a.md").write_text("The warmup lasts 700 steps.")
    return tmp_path / "my notes"


def run(*arguments, **options):
    return subprocess.run(
        [SUREFOOT, *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL, **options
    )


def test_all_tools_are_listed_truthfully_with_no_model_library_imported(notes, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with (
        (tmp_path / "imports").open("w") as log,
        RawClient([SUREFOOT, "serve", "--notes", notes], log) as server,
    ):
        tools = server.request("tools/list")["result"]["tools"]
        (note,) = server.request("resources/list")["result"]["resources"]
        assert server.request("resources/read", uri=note["uri"])["result"]["contents"]
        assert server.call("calculate", expression="45/2")["structuredContent"] == {"result": "22.5"}
    imported = {line.rpartition("|")[2].strip() for line in (tmp_path / "imports").read_text().splitlines()}
    assert "mcp" in imported
    assert not imported & {"torch", "transformers", "faiss"}
    assert all(tool["description"] and tool["outputSchema"] for tool in tools)
    assert {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in tools} == {
        "search_notes": True,
        "read_note": True,
        "calculate": True,
        "run_python": False,
        "start_training": False,
        "start_eval": False,
        "job_status": True,
        "job_logs": True,
        "cancel_job": False,
        "resume_job": False,
        "list_jobs": True,
        "delegate": False,
        "ask": False,
        "get_result": True,
    }


def test_a_part_serves_only_its_own_tools_and_no_notes():
    with RawClient([SUREFOOT, "serve", "calculator", "calculator"]) as server:
        assert [tool["name"] for tool in server.request("tools/list")["result"]["tools"]] == ["calculate"]
        assert server.request("resources/list")["error"]["code"] == -32601


def test_the_server_and_its_sandbox_exit_when_stdin_closes_during_a_call():
    with RawClient([SUREFOOT, "serve", "code"]) as server:
        assert server.call("run_python", code="6 * 7")["structuredContent"]["stdout"] == "42\n"
        server.send("tools/call", name="run_python", arguments={"code": "import time; time.sleep(60)"})
        eventually(psutil.Process(server.pid).children)
        sandboxes = psutil.Process(server.pid).children(recursive=True)
        server.stdin.close()
        assert server.wait(5) == 0
        assert not psutil.wait_procs(sandboxes, 1)[1]


@pytest.mark.parametrize("client", ["claude-desktop", "claude-code", "cursor", "vscode"])
def test_each_client_gets_absolute_paths_and_no_secret(client, notes, tmp_path):
    secrets = {
        "HF_TOKEN": "hunter2",
        "SUREFOOT_API_KEY": "hunter2",
        "HF_ENDPOINT": "https://me:hunter2@hub.test",
    }
    env = os.environ | secrets | {"SUREFOOT_HOME": "state", "HF_HOME": "hub"}
    done = run("mcp-config", client, "notes", "--notes", notes.name, cwd=tmp_path, env=env, check=True)
    entry = json.loads(done.stdout)["servers" if client == "vscode" else "mcpServers"]["surefoot"]
    assert Path(entry["command"]).is_absolute()
    assert entry["args"] == ["serve", "notes", "--notes", str(notes)]
    assert (entry["env"]["SUREFOOT_HOME"], entry["env"]["HF_HOME"]) == (
        str(tmp_path / "state"),
        str(tmp_path / "hub"),
    )
    assert "hunter2" not in done.stdout + done.stderr
    assert all(name in done.stderr for name in secrets)


def test_the_printed_config_starts_a_working_server(tmp_path):
    (tmp_path / "mcp.json").write_text(run("mcp-config", "vscode", "calculator", check=True).stdout)
    with connect_config(tmp_path / "mcp.json") as tools:
        assert tools.call_tool("surefoot_calculate", {"expression": "2^10"}).data == {"result": "1024"}


@pytest.mark.parametrize("command", [["serve"], ["mcp-config", "cursor"]])
def test_a_missing_notes_folder_is_named_at_once(command, tmp_path):
    done = run(*command, "--notes", tmp_path / "absent")
    assert (done.returncode, done.stdout) == (1, "")
    assert "absent" in done.stderr
    assert "Traceback" not in done.stderr
