"""The real commands in processes of their own: how soon they start, and the memory that they take."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

# The command itself, which also prints when it first turns to the model: here, or in the background process.
_WATCHED = """
import sys, time
from surefoot.cli.main import main
try:
    from surefoot.app.resident.client import _Session as Session
except ImportError:
    from surefoot.models.local import LocalSession as Session
def watched(method):
    return lambda *given: print("pass", time.time(), file=sys.stderr) or method(*given)
Session.stream, Session.choose = watched(Session.stream), watched(Session.choose)
main()
"""


def seconds_to_prefill(notes: Path, question: str, variables: Mapping[str, str]) -> float:
    """From the launch of `ask`, which is stopped there."""
    command, started = [sys.executable, "-P", "-c", _WATCHED, "ask", "--notes", notes, question], time.time()
    with subprocess.Popen(command, env={**os.environ, **variables}, stderr=subprocess.PIPE, text=True) as ask:
        began = next(float(line.split()[1]) for line in ask.stderr if line.startswith("pass "))
        ask.kill()
    return began - started


def chat_cost(notes: Path, questions: Sequence[str]) -> tuple[float, float]:
    """Of a chat and its children together: the CPU seconds, and the peak resident bytes with mapped weights."""
    command = [sys.executable, "-m", "surefoot.cli", "chat", "--notes", notes]
    chat, seconds, peak = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL), 0, 0
    chat.stdin.write("\n".join(questions).encode())
    chat.stdin.close()
    while chat.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [chat, *chat.children(recursive=True)]))
            seconds = sum(chat.cpu_times()[:4])
        time.sleep(0.05)
    if chat.returncode:
        raise SystemExit("The chat failed.")
    return seconds, peak
