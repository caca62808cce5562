import itertools
import json
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import psutil
import pytest
from servers.awkward_server import reply
from servers.launching import AWKWARD, bearer, eventually
from servers.sample_tools import TOKEN

from surefoot.core import CallContext, SurefootError
from surefoot.servers import connect


@pytest.fixture
def awkward():
    with connect(AWKWARD) as tools:
        yield tools


@pytest.fixture
def forgetful_url():
    """The awkward server over HTTP. It has forgotten its first session by the time of a call."""
    sessions = itertools.count()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if request["method"] == "tools/call" and self.headers["Mcp-Session-Id"] == "0":
                return self.send_error(404)
            body = reply(request["method"], request.get("params") or {})
            self.send_response(200 if "id" in request else 202)
            self.send_header("Content-Type", "application/json")
            if request["method"] == "initialize":
                self.send_header("Mcp-Session-Id", str(next(sessions)))
            self.end_headers()
            return self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **body}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp"
        server.shutdown()


def test_every_page_is_listed_and_a_read_only_hint_does_not_lift_approval(awkward):
    assert len(awkward.list_tools()) == 9
    assert all(spec.read_only and spec.needs_approval for spec in awkward.list_tools())


def test_a_hang_fails_that_call_alone():
    with connect(AWKWARD, timeout=2) as tools:
        result = tools.call_tool("hang", {})
        assert tools.call_tool("calculate", {}).text == "calculate"
    assert result.failure == "limit"
    assert "no answer for 2 s" in result.text


def test_a_death_is_explained_from_stderr_and_the_server_is_started_again(awkward):
    result = awkward.call_tool("die", {})
    assert result.failure == "unavailable"
    assert result.text.endswith("it closed the connection. It wrote: Error: the database is gone")
    assert awkward.call_tool("calculate", {}).text == "calculate"


def test_a_protocol_error_about_arguments_is_a_failure_of_that_kind(awkward):
    result = awkward.call_tool("reject", {})
    assert result.failure == "invalid_arguments"
    assert result.text.endswith("path is required")


def test_arguments_that_are_not_json_are_refused_and_the_connection_is_kept(awkward):
    before = awkward.call_tool("environment", {})
    assert awkward.call_tool("calculate", {"text": "\ud83d"}).failure == "invalid_arguments"
    assert awkward.call_tool("environment", {}) == before


def test_a_session_that_the_server_has_forgotten_is_made_again(forgetful_url):
    with connect(forgetful_url) as tools:
        assert tools.call_tool("calculate", {}).text == "calculate"


def test_an_image_is_named_and_its_bytes_are_left_out(awkward):
    assert awkward.call_tool("picture", {}).text == "[image/png image, not shown]"


def test_closing_ends_the_child_for_good(awkward):
    pid = json.loads(awkward.call_tool("environment", {}).text)["pid"]
    awkward.close()
    assert not psutil.pid_exists(pid)
    assert awkward.call_tool("calculate", {}).failure == "unavailable"


def test_a_child_gets_no_secret_that_it_was_not_given(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "secret")
    with connect(AWKWARD, env={"GIVEN": "yes"}) as tools:
        env = json.loads(tools.call_tool("environment", {}).text)["env"]
    assert env["GIVEN"] == "yes"
    assert "HF_TOKEN" not in env


def test_a_noisy_server_leaves_our_terminal_clean():
    program = (
        f"from surefoot.servers import connect\nwith connect({AWKWARD!r}) as t: t.call_tool('die', {{}})"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stdout + done.stderr == b""


def test_ctrl_c_during_a_call_cancels_it_on_the_server(sample_url, tmp_path):
    def interrupt(progress):
        raise KeyboardInterrupt

    with connect(sample_url, headers=bearer(TOKEN)) as tools:
        with pytest.raises(KeyboardInterrupt):
            tools.call_tool("work", {"folder": str(tmp_path)}, CallContext(interrupt))
        eventually((tmp_path / "cancelled").exists)
        assert tools.call_tool("fail", {"kind": "limit"}).failure == "limit"


@pytest.mark.parametrize(
    ("command", "timeout", "cause"),
    [
        ("no-such-program --flag", 30, "no-such-program: No such file"),
        ([sys.executable, "-c", "import no_such_module"], 30, "No module named 'no_such_module'"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], 0.3, "no answer for 0.3 s"),
        ([*AWKWARD, "--endless"], 30, "tool list did not end"),
        ("", 30, "command is empty"),
        ("python 'unclosed", 30, "No closing quotation"),
    ],
)
def test_a_server_that_will_not_start_gets_one_line_with_the_cause(command, timeout, cause):
    before = psutil.Process().children()
    with pytest.raises(SurefootError, match=cause) as raised:
        connect(command, timeout=timeout)
    assert str(raised.value).isprintable()
    assert psutil.Process().children() == before


def test_a_wrong_token_is_named_and_not_repeated(sample_url):
    with pytest.raises(SurefootError, match=r"refused the token \(HTTP 401\)") as raised:
        connect(f"{sample_url}?key=hunter2", headers=bearer("hunter2"))
    assert "hunter2" not in str(raised.value)


def test_a_wrong_path_is_named(sample_url):
    with pytest.raises(SurefootError, match="HTTP 404"):
        connect(sample_url.replace("/mcp", "/sse"), headers=bearer(TOKEN))


def test_a_port_where_nothing_listens_is_named():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        with pytest.raises(SurefootError, match=f"{port}: it cannot be reached"):
            connect(f"http://127.0.0.1:{port}/mcp", timeout=5)
