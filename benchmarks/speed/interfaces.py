"""Each feature through each interface, in processes that are already warm."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from surefoot.app import Assistant, load_settings
from surefoot.servers import connect
from surefoot.tools.calculator import calculate
from surefoot.tools.toolbox import Toolbox

COMMAND = [sys.executable, "-m", "surefoot.cli"]
Features = Mapping[str, Callable[[str], object]]


@contextmanager
def python(notes: Path) -> Iterator[Features]:
    with Assistant(load_settings(notes=[notes])) as assistant:
        calculator = Toolbox(calculate)
        yield {
            "ask": assistant.ask,
            "search": assistant.index.search,
            "calculate": lambda text: calculator.call_tool("calculate", {"expression": text}),
            "run code": assistant.code.run_python,
        }


@contextmanager
def cli(notes: Path) -> Iterator[Features]:
    def run(command: str) -> Callable[[str], object]:
        return lambda text: subprocess.run(
            [*COMMAND, command, "--notes", notes, text], capture_output=True, check=True
        )

    yield {"ask": run("ask"), "search": run("search")}


@contextmanager
def chat(notes: Path) -> Iterator[Features]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*COMMAND, "chat", "--notes", notes], text=True, **pipes) as process:

        def ask(question: str) -> None:
            print(question, "/new", sep="\n", file=process.stdin, flush=True)
            next(line for line in process.stdout if "new conversation" in line)

        yield {"ask": ask}


@contextmanager
def mcp(notes: Path) -> Iterator[Features]:
    with connect([*COMMAND, "serve", "--notes", str(notes)], env=dict(os.environ), timeout=600) as server:

        def tool(name: str, argument: str) -> Callable[[str], None]:
            def call(text: str) -> None:
                if (result := server.call_tool(name, {argument: text})).failure:
                    raise RuntimeError(result.text)

            return call

        yield {
            "ask": tool("ask", "question"),
            "search": tool("search_notes", "query"),
            "calculate": tool("calculate", "expression"),
            "run code": tool("run_python", "code"),
        }


@contextmanager
def floor(notes: Path) -> Iterator[Features]:
    """The least that each needs: the query's vector, Python's own arithmetic, and a bare interpreter."""
    with Assistant(load_settings(notes=[notes])) as assistant:
        yield {
            "search": lambda text: assistant.index.embedder.embed_queries([text]),
            "calculate": eval,
            "run code": lambda code: subprocess.run(
                [sys.executable, "-I", "-c", code], capture_output=True, check=True
            ),
        }


INTERFACES = {"Python": python, "chat": chat, "CLI": cli, "MCP": mcp, "floor": floor}


def least_seconds(feature: Callable[[str], object], inputs: Sequence[str]) -> float:
    """The first input only warms it."""
    seconds = []
    for text in inputs:
        started = time.perf_counter()
        feature(text)
        seconds.append(time.perf_counter() - started)
    return min(seconds[1:])
