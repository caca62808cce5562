"""Calls that are slower than a client will wait."""

from threading import Timer

import pytest
from servers.launching import SAMPLE, RawClient, eventually

from surefoot.servers import connect

PROMPT = [*SAMPLE, "--prompt"]


@pytest.fixture(scope="module")
def server():
    with RawClient(PROMPT) as running:
        yield running


def left_running(server, folder):
    reply = server.call("work", folder=str(folder))
    eventually((folder / "started").exists)
    id = reply["_meta"]["surefoot/pending"]
    assert reply["isError"]
    assert f'get_result with id "{id}"' in reply["content"][0]["text"]
    return id


def picked_up(server, id):
    eventually(lambda: "surefoot/pending" not in server.call("get_result", id=id).get("_meta", {}))
    return server.call("get_result", id=id)


def test_a_slow_call_replies_with_an_id_goes_on_and_is_picked_up(server, tmp_path):
    id = left_running(server, tmp_path)
    again = server.call("get_result", id=id)
    assert again["_meta"]["surefoot/pending"] == id
    assert "Working, 30%" in again["content"][0]["text"]
    (tmp_path / "release").touch()
    assert picked_up(server, id)["structuredContent"] == {"result": "released"}


def test_cancelling_the_wait_cancels_the_call(server, tmp_path):
    id = left_running(server, tmp_path)

    def has_cancelled():
        request = server.send("tools/call", name="get_result", arguments={"id": id})
        server.request("ping")
        server.write(method="notifications/cancelled", params={"requestId": request})
        return (tmp_path / "cancelled").exists()

    eventually(has_cancelled)
    assert "was cancelled" in picked_up(server, id)["content"][0]["text"]


@pytest.mark.parametrize("arguments", [{"id": "absent"}, {"id": []}, {}])
def test_an_unknown_id_is_refused(server, arguments):
    assert server.call("get_result", **arguments)["_meta"] == {"surefoot/failure": "invalid_arguments"}


def test_our_own_client_waits_for_the_real_result(tmp_path):
    with connect(PROMPT) as tools:
        Timer(0.6, (tmp_path / "release").touch).start()
        assert tools.call_tool("work", {"folder": str(tmp_path)}).text == "released"


def test_a_call_that_was_left_running_ends_with_the_server(tmp_path):
    with RawClient(PROMPT) as server:
        left_running(server, tmp_path)
        server.stdin.close()
        assert server.wait(30) == 0
    assert (tmp_path / "cancelled").exists()
