"""The installed command as a process of its own, with nothing scripted."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from surefoot.core.hub import fetch_model
from surefoot.retrieval import DEFAULT_EMBEDDER

SUREFOOT = str(Path(sys.executable).with_name("surefoot"))
SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
HEAVY = {"torch", "transformers", "sentence_transformers", "faiss", "mcp"}
LIST_MODULES = """
import json, sys
from surefoot.cli.main import run
codes = [run(arguments) for arguments in json.loads(sys.argv[1])]
print(json.dumps([codes, list(sys.modules)]))
"""


def run(*arguments, **variables):
    environment = os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"} | variables
    return subprocess.run([SUREFOOT, *arguments], env=environment, capture_output=True, encoding="utf-8")


def modules_after(*commands):
    done = subprocess.run(
        [sys.executable, "-c", LIST_MODULES, json.dumps(commands)], capture_output=True, input=b"/tools"
    )
    codes, modules = json.loads(done.stdout.splitlines()[-1])
    assert set(codes) == {0}, done.stderr
    return set(modules)


def test_light_commands_import_nothing_heavy(surefoot, notes):
    surefoot("index", "--notes", notes)
    index = ["index", "--notes", str(notes)]
    assert not modules_after(["--help"], ["--version"], ["serve", "--help"], index) & {
        *HEAVY,
        "surefoot.agent",
    }
    assert not modules_after(["logs"], ["eval", "list"], ["chat"]) & HEAVY


def test_with_models_downloaded_nothing_waits_on_the_hub(notes):
    for name in (SMALLEST, DEFAULT_EMBEDDER):
        fetch_model(name)
    (notes / "café.md").write_text("The café opens at nine.", encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as hub:
        endpoint = f"http://127.0.0.1:{hub.getsockname()[1]}"
        arguments = ("ask", "When does the café open?", "--notes", notes, "--model", SMALLEST, "--json")
        done = run(*arguments, HF_ENDPOINT=endpoint, LC_ALL="C", SUREFOOT_MAX_TOKENS="40")
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    record = json.loads(run("logs", json.loads(done.stdout)["run_id"], "--json").stdout)
    assert record["question"] == "When does the café open?"
    assert "prompted" in [step["event"]["kind"] for step in record["steps"]]


@pytest.mark.parametrize("command", [("ask", "hello"), ("index",)])
def test_with_no_models_and_no_network_there_is_one_message(tmp_path, command):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        done = run(*command, HF_ENDPOINT=endpoint, HF_HOME=str(tmp_path), HF_HUB_CACHE=str(tmp_path))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
    assert "cannot be reached" in done.stderr


@pytest.mark.parametrize("command", [("logs",), ("logs", "--json"), ("--version",)])
def test_a_closed_pipe_ends_the_command_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with os.fdopen(writer, "w") as pipe:
        done = subprocess.run([SUREFOOT, *command], stdout=pipe, stderr=subprocess.PIPE, env=buffered)
    assert (done.returncode, done.stderr) == (1, b"")


def test_output_that_takes_only_ascii_still_gets_the_text(surefoot):
    surefoot("ask", "say café")
    done = run("logs", "last", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert done.returncode == 0 and r"caf\xe9" in done.stdout
