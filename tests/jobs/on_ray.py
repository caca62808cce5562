"""The body of test_ray.py, which runs it in a network namespace of its own."""

import fcntl
import os
import secrets
import socket
import struct
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
from jobs.chores import CHORE
from jobs.watching import TINY, processes_of, until, until_dead, until_waiting, write_corpus
from servers.launching import eventually

from surefoot.app.jobs import open_own_jobs
from surefoot.app.settings import load_settings
from surefoot.jobs import Cluster
from surefoot.training import read_manifest, read_rows
from surefoot.training.manifest import trained_texts

CLUSTER = Cluster(address="http://127.0.0.1:8265")
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def use_loopback_only():
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == [], (
        "not isolated"
    )
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]


def use_private_home(home):
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    (home / ".ray").mkdir()
    (home / ".ray/auth_token").write_text(token := secrets.token_hex(16))
    os.environ |= {
        "HOME": str(home),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RAY_AUTH_MODE": "token",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    return token


@contextmanager
def head(home, hidden, token):
    """To the head and its jobs, `hidden` is an empty folder."""
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
    start = ["ray", "start", "--head", "--block", "--node-ip-address=127.0.0.1", "--num-cpus=3"]
    sizes = [f"--temp-dir={home}", "--object-store-memory=80000000"]

    def is_up():
        assert process.poll() is None
        with suppress(httpx2.TransportError):
            return httpx2.get(
                f"{CLUSTER.address}/api/version", headers={"Authorization": f"Bearer {token}"}
            ).is_success

    with subprocess.Popen([*hide, *start, *sizes], cwd=home) as process:
        try:
            eventually(is_up, 180)
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def command_on(ray_head, job):
    """The job's command as it runs on the cluster."""
    for process in ray_head.children(recursive=True):
        with suppress(psutil.Error):
            if (words := process.cmdline()) and words[-1].endswith(job.id) and "chores.py" in words[-2]:
                return process
    raise AssertionError("it does not run on the cluster")


def main(ours, home):
    use_loopback_only()
    token, corpus = use_private_home(home), write_corpus(ours / "notes" / "corpus.txt")
    queue = open_own_jobs(load_settings(home=ours / "state", notes=[corpus.parent]))
    queue.kinds["chore"] = CHORE
    try:
        with head(home, ours, token) as ray_head:
            training = queue.start("training", TINY | {"steps": 5, "processes": 2}, CLUSTER)
            cancelled, orphaned = (
                queue.start("chore", {"steps": 3, "then": "wait"}, CLUSTER) for _ in range(2)
            )

            until_waiting(queue, cancelled)
            there = command_on(ray_head, cancelled)
            cancelled = queue.cancel(cancelled.id)
            assert cancelled.state == "cancelled"
            assert (cancelled.output / "saved on stopping").exists()
            assert Path(cancelled.checkpoint).read_text() == "3"
            until_dead([there])
            queue.resume(cancelled.id)

            supervisor = psutil.Process(until_waiting(queue, orphaned).pid).parent()
            there = command_on(ray_head, orphaned)
            supervisor.kill()
            until_dead([there])
            assert queue.store.get(orphaned.id).state == "lost"

            # This machine goes down, and the job ends on the cluster meanwhile.
            here = processes_of(until_waiting(queue, queue.resume(orphaned.id)))
            there = command_on(ray_head, orphaned)
            for end in (psutil.Process.suspend, psutil.Process.kill):
                for process in here:
                    end(process)
            assert queue.wait(orphaned.id).state == "lost"
            Path(there.cmdline()[-1], "output/go").touch()
            until_dead([there])
            assert queue.wait(queue.resume(orphaned.id).id).state == "succeeded"
            assert (orphaned.output / "go").exists()

            training = until(queue, training, lambda job: job.state == "succeeded")
            assert training.metrics["val_loss"] > 0 and read_rows(training.output)[-1].step == 5
            assert any(line.startswith("Step 5:") for line in queue.log(training.id).lines())
            assert (Path(training.checkpoint) / "model.safetensors").stat().st_size > 10_000
            assert [path for path, _ in trained_texts(read_manifest(Path(training.checkpoint)))] == [corpus]

            sweep = {
                "task": "recall",
                "architecture": "rnn",
                "layers": 1,
                "width": 16,
                "context": 8,
                "steps": 3,
            }
            study = queue.wait(queue.start("training", sweep, CLUSTER).id)
            assert Path(study.result["picture"]).is_file() and read_rows(study.output / "gap-4")

            until_waiting(queue, cancelled)
            assert queue.log(cancelled.id).lines().count("step 1") == 1, "it started over"
            relay = psutil.Process(queue.store.get(cancelled.id).pid)
            relay.suspend()  # As a laptop sleeps while the head restarts.
        with head(home, ours, token):
            relay.resume()
            lost = queue.wait(cancelled.id)
            assert lost.state == "lost", lost
            (lost.output / "go").touch()
            assert queue.wait(queue.resume(lost.id).id).state == "succeeded"
            assert queue.log(lost.id).lines().count("step 1") == 1, "it started over"
    finally:
        for job in queue.store.newest_first():
            print(job.as_text(), *queue.log(job.id).lines(), sep="\n")
            queue.cancel(job.id)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:  # for Ray's sockets
        main(Path(sys.argv[1]), Path(short))
