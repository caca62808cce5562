import asyncio
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from servers.launching import HELLO, SAMPLE, bearer, http_server
from servers.sample_tools import TOKEN, TOOLS

from surefoot.core import CallContext, SurefootError
from surefoot.servers import connect, serve
from surefoot.servers.token import stored_token, token_file

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
FIRST_REQUESTS = {
    "2025-11-25": ("initialize", HELLO),
    "2026-07-28": ("tools/list", {"_meta": {VERSION_KEY: "2026-07-28", CAPABILITIES_KEY: {}}}),
}


@pytest.mark.parametrize("revision", FIRST_REQUESTS)
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (bearer(TOKEN), 200),
        ({}, 401),
        (bearer(TOKEN[:-1]), 401),
        ({"Authorization": b"Bearer caf\xe9"}, 401),
        (bearer(TOKEN) | {"Origin": "https://example.test"}, 403),
        (bearer(TOKEN) | {"Origin": "http://localhost:1"}, 403),
        (bearer(TOKEN) | {"Host": "example.test"}, 421),
    ],
)
def test_only_a_local_request_with_the_token_is_served(sample_url, revision, headers, status):
    method, params = FIRST_REQUESTS[revision]
    usual = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": revision,
        "Mcp-Method": method,
    }
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    response = httpx2.post(sample_url, json=body, headers=usual | headers, trust_env=False, verify=False)
    assert response.status_code == status


@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_both_revisions_are_served(sample_url, mode, revision):
    point = {"label": "a", "values": []}

    async def call():
        async with (
            httpx2.AsyncClient(headers=bearer(TOKEN), trust_env=False) as http,
            Client(streamable_http_client(sample_url, http_client=http), mode=mode) as client,
        ):
            return client.protocol_version, (
                await client.call_tool("echo", {"point": point})
            ).structured_content

    assert asyncio.run(call()) == (revision, point)


def test_by_default_it_listens_on_loopback_and_needs_the_stored_token(home):
    with http_server([*SAMPLE, "--http", "--stored-token"]) as url:
        (process,) = [child for child in psutil.Process().children() if "--stored-token" in child.cmdline()]
        assert [connection.laddr.ip for connection in process.net_connections()] == ["127.0.0.1"]
        with pytest.raises(SurefootError, match="needs a token"):
            connect(url)
        with connect(url, headers=bearer((home / "mcp-token").read_text())) as tools:
            assert tools.list_tools()
    assert (home / "mcp-token").stat().st_mode & 0o777 == 0o600
    assert home.stat().st_mode & 0o777 == 0o700


def test_stopping_the_server_cancels_calls_quietly_and_the_client_is_told(tmp_path):
    with subprocess.Popen([*SAMPLE, "--http"], stderr=subprocess.PIPE, text=True) as server:
        try:
            with connect(server.stderr.readline().split()[-1], headers=bearer(TOKEN)) as tools:
                context = CallContext(lambda progress: server.terminate())
                assert tools.call_tool("work", {"folder": str(tmp_path)}, context).failure == "unavailable"
            assert server.communicate(timeout=10)[1] == ""
        finally:
            server.kill()
    assert (tmp_path / "cancelled").exists()


def test_servers_that_start_together_agree_on_the_token():
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(stored_token, [token_file()] * 8))) == 1


def test_an_empty_token_is_refused(home):
    with pytest.raises(SurefootError, match="empty"):
        serve(TOOLS, http=True, port=0, token="")
    home.mkdir()
    token_file().write_text("\n")
    with pytest.raises(SurefootError, match="no usable token"):
        serve(TOOLS, http=True, port=0)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SurefootError, match=f"port {port}: Address already in use"):
            serve(TOOLS, http=True, port=port)
