"""Waiting for jobs and their processes, and making data for them."""

import random
import shutil
import subprocess

import psutil
import pytest
from servers.launching import eventually

TINY = {"tokenizer": "char", "layers": 1, "heads": 1, "width": 16, "context": 16, "batch_size": 4}


def write_corpus(file):
    words = random.Random(0).choices(["warmup", "decay", "loss", "step", "rate", "norm"], k=1500)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(" ".join(words))
    return file


def until(queue, job, condition):
    """The job, once the condition holds."""

    def holds():
        now = queue.store.get(job.id)
        assert condition(now) or not now.has_ended, (now, queue.log(job.id).lines())
        return condition(now)

    eventually(holds, 120)
    return queue.store.get(job.id)


def until_waiting(queue, job):
    return until(queue, job, lambda job: job.progress and job.progress.task == "Waiting")


def processes_of(job):
    """Its supervisor, its command and the command's descendants."""
    command = psutil.Process(job.pid)
    return [command.parent(), command, *command.children(recursive=True)]


def until_dead(processes):
    def is_dead(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(lambda: all(map(is_dead, processes)))


def in_namespaces(*flags):
    """The start of a command that runs in namespaces of its own."""
    command = ["unshare", "--map-root-user", *flags]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip(f"no private namespace can be made here with unshare {' '.join(flags)}")
    return command
