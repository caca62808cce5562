"""The real commands in processes of their own: how soon they start, and the memory that they take."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

# The command itself, which also prints the time at which each pass through the model begins.
_WATCHED = """
import sys, time
from surefoot.cli.main import main
from surefoot.models.kernel.backend import KernelBackend
forward = KernelBackend.forward
KernelBackend.forward = lambda *given: print("pass", time.time(), file=sys.stderr) or forward(*given)
main()
"""


def start_up(flags: Sequence[str], home: str, first: str, second: str) -> tuple[float, float]:
    """For the second of two questions: seconds from launch to the first prefill, and to the answer."""
    command, environment = (
        [sys.executable, "-c", _WATCHED, "ask", *flags],
        os.environ | {"SUREFOOT_HOME": home},
    )
    subprocess.run([*command, first], env=environment, capture_output=True, check=True)
    started = time.time()
    done = subprocess.run([*command, second], env=environment, capture_output=True, check=True, text=True)
    passes = [float(line.split()[1]) for line in done.stderr.splitlines() if line.startswith("pass ")]
    return passes[0] - started, time.time() - started


def chat_memory(flags: Sequence[str], home: str, questions: Sequence[str]) -> float:
    """The peak resident bytes of a chat and its children together, mapped weights included."""
    environment = os.environ | {"SUREFOOT_HOME": home, "SUREFOOT_CONTEXT_WINDOW": "2048"}
    command = [sys.executable, "-m", "surefoot.cli", "chat", *flags]
    chat, peak = psutil.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL), 0
    chat.stdin.write("\n".join(questions).encode())
    chat.stdin.close()
    while chat.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [chat, *chat.children(recursive=True)]))
        time.sleep(0.05)
    if chat.returncode:
        raise SystemExit("The chat failed.")
    return peak
