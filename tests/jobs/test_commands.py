"""Real training and evals as jobs, from the command line and over MCP."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pexpect
import psutil
import pytest
from app.fixtures import files_holding
from jobs.watching import TINY, processes_of, until, until_dead, until_waiting
from models.loopback import Handler, serving
from servers.launching import SUREFOOT, RawClient

from surefoot.app import load_settings
from surefoot.jobs import Caps, JobQueue
from surefoot.models import load_model
from surefoot.tools.jobs import job_tools
from surefoot.training import Row, TrainSpec, train

TINY_FLAGS = [part for name, value in TINY.items() for part in (f"--{name.replace('_', '-')}", str(value))]


def test_j2_a_killed_training_resumes_to_the_weights_of_an_unbroken_run(surefoot, queue, corpus, tmp_path):
    flags = [*TINY_FLAGS, "--steps", 200, "--dropout", 0.1, "--early-stopping", 0]
    job = queue.store.get(
        surefoot("train", "--notes", corpus.parent, *flags, "--detach", "--json").json["id"]
    )
    processes = processes_of(until(queue, job, lambda job: job.pid))
    until(queue, job, lambda job: (job.output / "metrics.jsonl").exists())
    processes[1].kill()
    assert queue.wait(job.id).state == "lost"

    assert surefoot("jobs", "resume", job.id, "--json").json["state"] == "queued"
    unbroken = train(TrainSpec(**job.spec), tmp_path / "unbroken")
    done = surefoot("jobs", "show", "last", "--wait", "--plot", tmp_path / "loss.svg", "--json").json
    assert done["metrics"]["val_loss"] == unbroken.metrics["val_loss"]
    weights = [
        (Path(at) / "model.safetensors").read_bytes() for at in (done["checkpoint"], unbroken.checkpoint)
    ]
    assert weights[0] == weights[1]
    assert sum(line.startswith("Step 10:") for line in queue.log(job.id).lines()) <= 1, "it started over"
    assert "<svg" in (tmp_path / "loss.svg").read_text()
    (tmp_path / "mine.svg").write_text("a drawing")
    assert "--overwrite" in surefoot("jobs", "show", "last", "--plot", tmp_path / "mine.svg").err

    shown = surefoot("jobs", "show", job.id[:5]).out
    assert all(word in shown for word in ("validation", "succeeded", "val_loss", "Checkpoint:", "report.png"))
    assert f"val_loss {done['metrics']['val_loss']:.4g}" in surefoot("jobs", "list").out
    assert load_settings(model=job.id[:5]).model == done["checkpoint"]
    assert "nothing to resume" in surefoot("jobs", "resume", job.id).err

    assert surefoot("forget", corpus, "--json").json["jobs"] == 1
    assert not job.output.parent.exists() and not files_holding(queue.store.folder, "my notes")


def test_m3_and_j3_a_job_outlives_its_server_and_keeps_its_last_good_checkpoint(queue, corpus):
    # The rate climbs through the whole run, so the loss falls at first and then explodes.
    exploding = {
        "optimizer": "sgd",
        "learning_rate": 12,
        "gradient_clip": 0,
        "steps": 200,
        "warmup_steps": 200,
    }
    command = [SUREFOOT, "serve", "jobs", "--notes", corpus.parent]
    with RawClient(command) as server:
        started = server.call("start_training", **TINY, **exploding, norm="none", early_stopping=50)
        id = started["structuredContent"]["id"]
        assert server.call("list_jobs")["structuredContent"]["jobs"][0]["state"] in ("queued", "running")
        server.send("tools/call", name="job_status", arguments={"id": id, "wait_seconds": 600})
        assert not psutil.Process(server.pid).children(recursive=True)
        server.stdin.close()
        assert server.wait(5) == 0
    job = queue.wait(id)
    assert job.state == "failed"
    assert "diverged" in job.error
    assert load_model(job.checkpoint, device="cpu")


def test_the_tools_wait_for_a_job_read_its_log_cancel_it_and_resume_it(queue):
    caps = Caps(seconds=600, disk_bytes=10**9, queue_length=1)
    tools = job_tools(JobQueue(queue.store.folder, queue.kinds.values(), caps))
    id = tools.call_tool("start_chore", {"steps": 3, "then": "wait"}).data["id"]
    until_waiting(queue, queue.store.get(id))
    assert "running. So far: step 3." in tools.call_tool("job_status", {"id": id, "wait_seconds": 0.1}).text
    assert tools.call_tool("job_logs", {"id": id, "lines": 2}).data["log"] == "step 3\nWaiting"
    assert tools.call_tool("cancel_job", {"id": id}).data["state"] == "cancelled"
    (queue.store.get(id).output / "go").touch()
    assert tools.call_tool("resume_job", {"id": id}).data["max_seconds"] == 600
    assert tools.call_tool("job_status", {"id": id, "wait_seconds": 600}).data["state"] == "succeeded"
    persons = queue.cancel(queue.start("chore", {"then": "wait"}).id)
    assert tools.call_tool("resume_job", {"id": persons.id}).failure == "denied"
    for name in ("job_status", "job_logs", "cancel_job", "resume_job"):
        assert tools.call_tool(name, {"id": "../\ud800"}).failure
    assert [spec.name for spec in tools.list_tools() if spec.polls] == ["job_status", "job_logs", "list_jobs"]


def test_ctrl_c_stops_an_attached_job_and_a_closed_terminal_does_not(queue):
    job = queue.start("chore", {"then": "wait"})
    queue.cancel(job.id)
    for number, state in ((signal.SIGINT, "cancelled"), (signal.SIGHUP, "running")):
        command = [SUREFOOT, "jobs", "resume", job.id, "--wait"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as attached:
            assert "Ctrl-C stops it" in attached.stderr.readline()
            processes = processes_of(until_waiting(queue, job))
            os.killpg(attached.pid, number)
            said = attached.stderr.read()
        assert queue.wait(job.id, 0.3).state == state
        if state == "cancelled":
            assert (attached.returncode, said) == (130, f"To go on: surefoot jobs resume {job.id} --wait\n")
            until_dead(processes)


def test_a_terminal_shows_the_curves_and_figures_while_the_job_runs(queue):
    job = until_waiting(queue, queue.start("chore", {"steps": 3, "then": "wait"}))
    rows = [Row(step=n, train_loss=4 / n, val_loss=5 / n, learning_rate=1, seconds=n) for n in (1, 2, 3)]
    (job.output / "metrics.jsonl").write_text("\n".join(row.model_dump_json() for row in rows))
    env = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    with pexpect.spawn(SUREFOOT, ["jobs", "show", "last", "--wait"], env=env, timeout=120) as terminal:
        for shown in ("validation", "step 3", "Waiting"):
            terminal.expect(shown)
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
    assert (terminal.exitstatus, queue.store.get(job.id).state) == (130, "running")


def test_a_detached_eval_gets_its_secrets_and_stores_none(surefoot, queue, home, tmp_path, monkeypatch):
    class Four(Handler):
        def do_POST(self):
            self.server.seen.append(self.headers["Authorization"])
            self.rfile.read(int(self.headers["Content-Length"]))
            event = {"choices": [{"delta": {"content": "4"}, "finish_reason": "stop"}]}
            body = f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n".encode()
            self.respond(200, body, {"Content-Type": "text/event-stream"})

    (tmp_path / "sums.csv").write_text("input,target\n2 + 2?,4\n2 + 3?,5\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUREFOOT_API_KEY", "sk-hunter2")
    with serving(Four) as server:
        flags = ["--model", "any", "--base-url", f"{server.url}/v1?key=hunter2", "--detach", "--json"]
        job = queue.wait(surefoot("eval", "run", "sums.csv", *flags).json["id"])
    assert (job.state, job.metrics["numeric"], job.metrics["n"]) == ("succeeded", 0.5, 2), job.error
    assert set(server.seen) == {"Bearer sk-hunter2"}
    assert Path(job.result["log"]).is_relative_to(job.output)
    assert "0.5 (95% interval" in surefoot("jobs", "show", job.id).out
    assert not files_holding(home, "hunter2")
    assert surefoot("forget", job.id, "--json").json["jobs"] == 1
    assert not files_holding(home, "2 + 3")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "--steps", "many"], "steps: Input should be a valid integer"),
        (["train", "--data", "absent.txt"], "absent.txt' does not exist"),
        (["train", "--ray-address", "{own}"], "its dashboard's URL"),
        (["train", "--ray-address", "http://me:hunter2@{own}"], "must hold no secret"),
        (["train", "--ray-address", "http://{own}"], "Ray is not installed"),
        (["train", "--ray-gpus", "1"], "give --ray-address too"),
        (["eval", "run", "bfcl", "--detach"], "--data"),
        (["eval", "run", "calculator", "--model", "./absent", "--detach"], "./absent does not exist"),
        (["eval", "run", "calculator", "--model", "last", "--detach"], "There is no job 'last'"),
        (["jobs", "show", "last"], "There is no job 'last'"),
        (["jobs", "cancel", ""], "There is no job ''"),
    ],
)
def test_bad_input_gets_one_line_and_makes_no_job(surefoot, queue, monkeypatch, arguments, cause):
    monkeypatch.setitem(sys.modules, "ray", None)
    with socket.socket() as own:  # Should a check let the job through, it reaches nobody else.
        own.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*own.getsockname())
        code, out, err = surefoot(*(part.format(own=address) for part in arguments), "--json")
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert cause in err
    assert surefoot("jobs", "list", "--json").json == {"jobs": []}


def test_starting_and_listing_jobs_import_no_model_library(corpus):
    script = (
        "import sys; from surefoot.cli.main import run\n"
        "assert run(['jobs', 'list']) == 0 and 'surefoot.training' not in sys.modules\n"
        "assert run(['train', '--detach', *sys.argv[1:]]) == 0\n"
        "assert not {'torch', 'transformers', 'faiss', 'ray'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, "--data", corpus, *TINY_FLAGS], check=True)
