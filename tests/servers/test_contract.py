"""What any toolset promises, checked in process, over stdio and over HTTP."""

from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from servers.launching import SAMPLE, bearer, eventually
from servers.sample_tools import TOKEN, TOOLS

from surefoot.core import CallContext, Cancelled, FailureKind, Progress
from surefoot.servers import connect


@pytest.fixture(scope="module", params=["in process", "stdio", "http"])
def tools(request, sample_url):
    if request.param == "in process":
        yield TOOLS
        return
    with (
        connect(SAMPLE) if request.param == "stdio" else connect(sample_url, headers=bearer(TOKEN)) as remote
    ):
        yield remote


def test_specs_arrive_whole_and_remote_ones_need_approval(tools):
    expected = [spec.model_copy(update={"needs_approval": tools is not TOOLS}) for spec in TOOLS.list_tools()]
    assert list(tools.list_tools()) == expected


@settings(max_examples=20)
@given(label=st.text(), values=st.lists(st.integers()))
def test_text_and_data_arrive_whole(tools, label, values):
    point = {"label": label, "values": values}
    result = tools.call_tool("echo", {"point": point})
    assert result.data == point
    assert result == TOOLS.call_tool("echo", {"point": point})


def test_a_megabyte_arrives_whole(tools):
    point = {"label": "x" * 1_000_000, "values": []}
    assert tools.call_tool("echo", {"point": point}).data == point


@pytest.mark.parametrize("kind", get_args(FailureKind))
def test_a_failure_keeps_its_kind(tools, kind):
    result = tools.call_tool("fail", {"kind": kind})
    assert (result.failure, result.text) == (kind, f"failed as {kind}")


@pytest.mark.parametrize(
    ("name", "arguments", "kind", "clue"),
    [
        ("echo", {"point": {"label": "a"}}, "invalid_arguments", "point.values"),
        ("ekko", {}, "unknown_tool", "echo"),
        ("crash", {}, "failed", "boom"),
    ],
)
def test_mistakes_come_back_as_results(tools, name, arguments, kind, clue):
    result = tools.call_tool(name, arguments)
    assert result.failure == kind
    assert clue in result.text


def test_text_that_is_not_unicode_still_gets_a_reply(tools):
    assert tools.call_tool("odd_file_name", {}).text.startswith("caf")


def test_progress_arrives_during_the_call(tools, tmp_path):
    def release(progress):
        if progress == Progress("Working", 3, 10):
            (tmp_path / "release").touch()

    assert tools.call_tool("work", {"folder": str(tmp_path)}, CallContext(release)).text == "released"


def test_cancelling_stops_the_work_and_the_next_call_succeeds(tools, tmp_path):
    context = CallContext(lambda progress: progress.task == "Working" and context.cancel.set())
    with pytest.raises(Cancelled):
        tools.call_tool("work", {"folder": str(tmp_path)}, context)
    eventually((tmp_path / "cancelled").exists)
    assert tools.call_tool("fail", {"kind": "limit"}).failure == "limit"


def test_concurrent_calls_get_their_own_replies(tools):
    points = [{"label": str(n), "values": [n]} for n in range(24)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda point: tools.call_tool("echo", {"point": point}).data, points)) == points
