import asyncio
import json
import signal
import subprocess
import sys
from itertools import takewhile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers.launching import SAMPLE, RawClient, eventually

from surefoot.core import Progress
from surefoot.servers.workers import MAX_CALLS_PER_LANE, ProgressRelay

POINT = {"label": "a", "values": [1]}


def test_prints_never_reach_the_wire():
    with RawClient(SAMPLE, stderr=subprocess.PIPE) as server:
        assert server.call("noisy")["structuredContent"] == {"result": "quiet"}
        server.stdin.close()
        assert server.stdout.read() == b""
        logged = server.stderr.read().decode().splitlines()
        assert server.wait() == 0
    assert sorted(logged) == [f"{kind} noise" for kind in ("child", "early", "flushed", "raw", "unflushed")]


def test_a_backlog_of_slow_calls_blocks_nothing_else_and_reports_progress(tmp_path):
    slow = {"name": "stuck", "arguments": {"folder": str(tmp_path)}}
    with RawClient(SAMPLE) as server:
        server.send("tools/call", **slow, _meta={"progressToken": "running"})
        for _ in range(MAX_CALLS_PER_LANE - 2):
            server.send("tools/call", **slow)
        server.send("tools/call", **slow, _meta={"progressToken": "queued"})
        assert server.request("tools/call", **slow)["result"]["_meta"] == {"surefoot/failure": "limit"}
        assert server.request("tools/list")["result"]["tools"]
        assert server.call("echo", point=POINT)["structuredContent"] == POINT
        for token in ("running", "queued"):
            server.read_until(lambda message, token=token: message["params"]["progressToken"] == token)


@pytest.mark.parametrize("tool", ["work", "stuck"])
def test_the_server_exits_when_its_client_dies_during_a_call(tool, tmp_path):
    with RawClient(SAMPLE, stderr=subprocess.PIPE) as server:
        arguments = {"folder": str(tmp_path)}
        server.send("tools/call", name=tool, arguments=arguments, _meta={"progressToken": 1})
        eventually((tmp_path / "started").exists)
        server.stdout.close()
        server.stdin.close()
        assert server.wait(5) == 0
        assert b"Traceback" not in server.stderr.read()
    assert (tmp_path / "cancelled").exists() == (tool == "work")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_cancels_running_calls_and_ends_the_server(number, tmp_path):
    with RawClient(SAMPLE, stderr=subprocess.DEVNULL) as server:
        server.send("tools/call", name="work", arguments={"folder": str(tmp_path)})
        eventually((tmp_path / "started").exists)
        server.send_signal(number)
        server.wait(5)
    assert (tmp_path / "cancelled").exists()


def test_bad_requests_get_errors_and_the_server_goes_on():
    with RawClient(SAMPLE) as server:
        unreadable = [
            b"not json \xff",
            b"",
            b'{"id": 1, "meth',
            b"[1]",
            b'{"id": "x"}',
            b'{"id": 7, "method": 1}',
        ]
        server.stdin.write(b"\n".join(unreadable) + b"\n")
        ping = server.send("ping")
        replies = takewhile(lambda reply: reply["id"] != ping, map(json.loads, server.stdout))
        errors = [(reply["id"], reply["error"]["code"]) for reply in replies]
        assert errors == [(None, -32700), (None, -32700), (None, -32600), (7, -32600)]
        assert server.request("tools/call", name="missing")["error"]["code"] == -32602
        assert server.call("echo", point=POINT)["structuredContent"] == POINT


reports = st.builds(
    Progress, st.sampled_from("ab"), st.integers(0, 10**10), st.none() | st.integers(0, 10**10)
)


@given(st.lists(reports))
def test_progress_rises_and_stays_within_its_total_whatever_a_tool_reports(reported):
    sent = []

    async def send(value, total, message):
        assert total is None or value <= total
        sent.append(value)

    async def relay_all():
        relay = ProgressRelay("Waiting", send)
        for progress in reported:
            relay.note(progress)
            await relay.flush()

    asyncio.run(relay_all())
    assert bool(sent) == bool(reported)
    assert sent == sorted(set(sent))


def test_importing_the_package_does_not_import_the_sdk():
    subprocess.run(
        [sys.executable, "-c", "import sys, surefoot.servers; assert 'mcp' not in sys.modules"], check=True
    )
