"""Times the launch of `surefoot serve`, then loads it over HTTP, checking every reply and tracking memory.

    python benchmarks/mcp_load.py [--clients 16] [--calls 2000]

Half of the clients speak each protocol revision. Each call has an answer of its own, so a reply that
reaches the wrong caller counts as wrong. Exits 1 if a target is missed.
"""

import argparse
import asyncio
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread

import httpx2
import psutil
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from surefoot.servers import connect

SUREFOOT = str(Path(sys.executable).with_name("surefoot"))
NOTES = 200
ROUNDS = 10
LAUNCH_TARGET_SECONDS = 3
GROWTH_ALLOWED = 0.02


@dataclass
class Tally:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    wrong: int = 0
    lost: int = 0


@contextmanager
def http_server(options: list[str]) -> Iterator[tuple[str, psutil.Process]]:
    command = [SUREFOOT, "serve", *options, "--http", "--port", "0"]
    server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        url = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+/mcp", line)))
        Thread(target=shutil.copyfileobj, args=(server.stderr, sys.stderr), daemon=True).start()
        yield url, psutil.Process(server.pid)
    finally:
        server.terminate()
        server.wait()


def launch_seconds(notes: Path) -> float:
    started = time.perf_counter()
    with connect([SUREFOOT, "serve", "--notes", str(notes)]):
        return time.perf_counter() - started


def note_text(number: int) -> str:
    return f"The experiment run{number:03d} reached a loss of {number * 7 + 1} points."


async def call_and_check(client: Client, number: int, tally: Tally) -> None:
    note = number % NOTES
    name, arguments, expected = [
        ("search_notes", {"query": f"run{note:03d}", "k": 1}, note_text(note)),
        ("calculate", {"expression": f"{number} * 1009 + 7"}, str(number * 1009 + 7)),
        ("run_python", {"code": f"print(sum(range({number})))"}, f"{number * (number - 1) // 2}\n"),
    ][number % 3]
    started = time.perf_counter()
    try:
        result = await client.call_tool(name, arguments, read_timeout_seconds=120)
    except Exception as error:
        tally.lost += 1
        print(f"Lost {name}{arguments}: {error!r}", file=sys.stderr)
        return
    tally.seconds[name].append(time.perf_counter() - started)
    match result.structured_content:
        case {"passages": [{"text": got}]} | {"result": got} | {"stdout": got} if got == expected:
            pass
        case _:
            tally.wrong += 1
            print(f"Wrong {name}{arguments}: {result.content}", file=sys.stderr)


async def run_round(url: str, token: str, clients: int, numbers: Iterator[int], tally: Tally) -> None:
    """Clients connect anew in each round, so that leaked sessions would show too."""

    async def run_client(mode: str) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=None, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            for number in numbers:
                await call_and_check(client, number, tally)

    await asyncio.gather(*(run_client("legacy" if n % 2 else "auto") for n in range(clients)))


def megabytes(server: psutil.Process) -> float:
    total = 0
    for process in [server, *server.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def load(notes: Path, home: Path, clients: int, calls: int) -> bool:
    tally, memory, files, elapsed = Tally(), [], [], []
    with http_server(["notes", "calculator", "code", "--notes", str(notes)]) as (url, server):
        token = (home / "mcp-token").read_text().strip()
        for part in range(ROUNDS):
            started = time.perf_counter()
            numbers = iter(range(calls * part // ROUNDS, calls * (part + 1) // ROUNDS))
            asyncio.run(run_round(url, token, clients, numbers, tally))
            elapsed.append(time.perf_counter() - started)
            memory.append(megabytes(server))
            files.append(server.num_fds())
    print(f"{calls} calls, {clients} clients, {sum(elapsed):.0f} s: {tally.wrong} wrong, {tally.lost} lost")
    print(f"The first of {ROUNDS} rounds, which loads the embedder and indexes, took {elapsed[0]:.0f} s")
    for name, seconds in sorted(tally.seconds.items()):
        cuts = statistics.quantiles(seconds, n=20)
        print(f"{name}: {len(seconds)} calls, median {cuts[9] * 1000:.0f} ms, p95 {cuts[18] * 1000:.0f} ms")
    print("MB resident after each round, with children:", *(f"{size:.1f}" for size in memory))
    print("Open files after each round:", *files)
    return not tally.wrong and not tally.lost and memory[-1] <= memory[0] * (1 + GROWTH_ALLOWED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--calls", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        notes, home = Path(folder, "notes"), Path(folder, "home")
        os.environ["SUREFOOT_HOME"] = str(home)
        notes.mkdir()
        for number in range(NOTES):
            (notes / f"{number}.md").write_text(note_text(number))
        launches = [launch_seconds(notes) for _ in range(5)]
        print(
            f"Launch to tools: median {statistics.median(launches):.2f} s, worst {max(launches):.2f} s of 5"
        )
        held = load(notes, home, options.clients, options.calls)
    sys.exit(not held or max(launches) > LAUNCH_TARGET_SECONDS)


if __name__ == "__main__":
    main()
