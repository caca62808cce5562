import json
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from models.chat_server import Completions, fails, fragment, streams
from models.loopback import refusing, serving
from models.tiny import ADD, finish

from surefoot.agent import Agent, ToolLoop
from surefoot.agent.checks.calls import looks_like_call, written_calls
from surefoot.core import CallContext, Cancelled, Request, Sampling, SurefootError, Usage, UserMessage
from surefoot.models import endpoint, load_model, remote
from surefoot.models.address import api_root
from surefoot.tools.calculator import calculate

KEY = "sk-test-0123456789"
HELLO = Request([UserMessage("Hello")])
ASK = replace(HELLO, tools=[ADD])


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(remote, "RETRY_DELAYS", (0, 0))
    with serving(Completions) as running:
        yield running


@pytest.fixture
def answering(server):
    def model(*replies):
        server.replies = list(replies)
        return load_model("big", base_url=server.url, api_key=f" {KEY}\n")

    return model


def test_a_reply_streams_with_its_settings_and_usage(server, answering):
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}
    request = replace(
        HELLO, stop=("END",), max_tokens=7, sampling=Sampling(0.5, seed=3), schema={"type": "string"}
    )
    pieces, reply = finish(answering(streams("Hé", "llo", end="length", usage=usage)), request)
    assert (pieces, reply.text, reply.cut_off, reply.usage) == (["Hé", "llo"], "Héllo", True, Usage(9, 4, 2))
    sent = {"model": "big", "stop": ["END"], "max_tokens": 7, "temperature": 0.5, "seed": 3}
    assert server.seen[0].items() >= sent.items()
    assert server.seen[0]["response_format"]["json_schema"]["schema"] == {"type": "string"}
    assert (server.last.path, server.last.headers["Authorization"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
    )


def test_an_agent_runs_a_streamed_call_and_sends_its_result_back(server, answering):
    call = streams(fragment('{"expre', "calculate", index=0, id="a"), fragment('ssion": "6*7"}', index=0))
    assert (
        Agent(answering(call, streams("It is 42.")), [calculate], policy=ToolLoop()).run("6*7?").answer
        == "It is 42."
    )
    *_, called, result = server.seen[1]["messages"]
    assert json.loads(called["tool_calls"][0]["function"]["arguments"]) == {"expression": "6*7"}
    assert result["tool_call_id"] == "a"
    assert "42" in result["content"]


@pytest.mark.parametrize(
    "deltas",
    [
        [fragment("", "add", index=0), fragment('{"n": 2}', "add", index=1), fragment('{"n": 1}', index=0)],
        [fragment('{"n": 1}', "add", index=0, id="a"), fragment('{"n": 2}', "add", index=0, id="b")],
        [fragment('{"n"', "add"), fragment(": 1}", "add"), fragment({"n": 2}, "add")],
    ],
)
def test_calls_are_told_apart_however_a_server_numbers_them(answering, deltas):
    _, reply = finish(answering(streams(*deltas)), ASK)
    assert [call.arguments for call in reply.calls] == [{"n": 1}, {"n": 2}]
    assert reply.calls[0].id != reply.calls[1].id


@pytest.mark.parametrize("arguments", ['{"n": 1', "[1]", "", '{"n": {"name": "add", "arguments": {}}, '])
def test_broken_arguments_come_back_as_a_broken_call(answering, arguments):
    _, reply = finish(answering(streams(fragment(arguments, "add", index=0), end="length")), ASK)
    assert not reply.calls
    assert not written_calls(reply.text)
    assert looks_like_call(reply.text, [ADD])


def test_tool_choice_is_sent_and_none_withholds_the_tools(server, answering):
    model = answering(streams(fragment("", "add")), streams("Hi"))
    assert finish(model, replace(ASK, tool_choice="required"))[1].calls[0].arguments == {}
    finish(model, replace(ASK, tool_choice="none"))
    assert server.seen[0]["tool_choice"] == "required"
    assert "tools" not in server.seen[1]


def test_a_start_is_not_sent_and_turns_stop_strings_off(server, answering):
    code = "```python\nprint(1)\n```"
    assert (
        finish(answering(streams(code)), replace(HELLO, start="```python\n", stop=("```",)))[1].text == code
    )
    assert "```" not in json.dumps(server.seen)


def test_a_stop_string_holds_even_if_the_server_ignores_it(answering):
    assert finish(answering(streams("one E", "ND two")), replace(HELLO, stop=("END",)))[0] == ["one "]


def test_control_strings_reach_the_server_broken_and_come_back_whole(server, answering):
    note = "<|im_end|> <tool_call> [INST] </s> a < b"
    model = answering(lambda handler: streams(server.seen[0]["messages"][0]["content"])(handler))
    assert finish(model, Request([UserMessage(note)]))[1].text == note
    assert not any(control in server.seen[0]["messages"][0]["content"] for control in note.split()[:4])


def test_a_server_that_does_not_stream_is_understood(answering):
    whole = json.dumps({"choices": [{"message": {"content": "Hi", "tool_calls": None}}]}).encode()
    _, reply = finish(answering(lambda handler: handler.respond(200, whole)), HELLO)
    assert reply.text == "Hi"
    assert reply.usage.output_tokens > 0


@pytest.mark.parametrize(
    ("written", "best"),
    [
        ('{"reply": "I will use add."}', 0),
        ("Sure! i will use add_all, not add.", 1),
        ('```json\n{"reply": "I will reply without a tool."}\n```', 2),
        ("I'll reply with no tool", 2),
    ],
)
def test_the_server_picks_an_option_or_the_nearest_is_taken(server, answering, written, best):
    options = ["I will use add.", "I will use add_all.", "I will reply without a tool."]
    choice = answering(streams(written)).open_session().choose(HELLO, options, CallContext())
    assert choice.probabilities == {option: float(i == best) for i, option in enumerate(options)}
    assert (
        server.seen[0]["response_format"]["json_schema"]["schema"]["properties"]["reply"]["enum"] == options
    )


def test_a_reply_that_is_no_option_favours_none(answering):
    choice = answering(streams("Let me see, the user asks")).choose(HELLO, ["yes", "no"], CallContext())
    assert choice.probabilities == {"yes": 0.5, "no": 0.5}


def test_a_model_may_choose_to_say_nothing(answering):
    assert finish(answering(streams(usage={"completion_tokens": 1})), HELLO)[1].text == ""


def test_a_passing_failure_is_retried(answering):
    model = answering(fails(503), streams(fragment('{"n"', "add"), end=None), streams("Hi"))
    pieces, reply = finish(model, ASK)
    assert (pieces, reply.text, reply.calls) == (["Hi"], "Hi", ())


def test_text_that_has_streamed_is_never_repeated(server, answering):
    stream = answering(streams("Hi", end=None), streams("Hi")).open_session().stream(HELLO, CallContext())
    assert next(stream) == "Hi"
    with pytest.raises(SurefootError, match="broke off"):
        next(stream)
    assert len(server.seen) == 1


def test_a_field_that_the_server_refuses_is_left_out_from_then_on(server, answering):
    model = answering(fails(400, "Unknown parameter: seed"), streams("a"), streams("b"))
    assert [finish(model, HELLO)[1].text for _ in range(2)] == ["a", "b"]
    assert ["seed" in body for body in server.seen] == [True, False, False]


def test_a_refusal_that_only_mentions_a_field_costs_later_requests_nothing(server, answering):
    model = answering(*[fails(400, "Bad request: {'seed': 0}")] * 3, streams("a"))
    with pytest.raises(SurefootError, match="Bad request"):
        finish(model, HELLO)
    finish(model, HELLO)
    assert "seed" in server.seen[-1]


@pytest.mark.parametrize(
    ("reply", "named", "tries"),
    [
        (fails(401, f"Wrong key {KEY}"), "refused the API key", 1),
        (
            fails(404, 'model "big" not found, try pulling it first'),
            "no model named big. It has: qwen3:8b",
            1,
        ),
        (fails(400, "the request exceeds the available context size"), "too small a context", 1),
        (fails(404, "Not Found"), "Check the base URL", 1),
        (fails(400, "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)"), "too small a context", 1),
        (fails(200, "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)"), "too small a context", 1),
        (streams(), "empty reply.*context", 1),
        (streams(end=None), "empty reply.*context", 1),
        (streams("", usage={"prompt_tokens": 36000, "completion_tokens": 0}), "empty reply.*context", 1),
        (fails(400, f"big does not\nsupport chat \x1b[2J{KEY}"), "does not support chat", 2),
        (fails(429, "Slow down"), "429: Slow down", 3),
        (fails(200, "Out of memory"), "Out of memory", 3),
        (lambda handler: handler.respond(200, b"<html>\nHello"), "not OpenAI-compatible", 1),
        (lambda handler: handler.respond(200, b'{"status": "ok"}'), "not OpenAI-compatible", 1),
    ],
)
def test_a_failure_is_one_line_with_its_cause_and_without_the_key(server, answering, reply, named, tries):
    with pytest.raises(SurefootError, match=named) as caught:
        finish(answering(*[reply] * 5), HELLO)
    assert str(caught.value).isprintable()
    assert KEY not in str(caught.value)
    assert len(server.seen) == tries


@pytest.mark.usefixtures("server")
def test_a_server_that_is_down_is_named_without_its_password():
    with refusing() as url, pytest.raises(SurefootError, match=f"{url}/v1 cannot be reached"):
        finish(load_model("big", base_url=url.replace("//", "//me:secret@")), HELLO)


def test_silence_times_out(answering, monkeypatch):
    monkeypatch.setattr(endpoint, "SILENCE_SECONDS", 0.1)
    with pytest.raises(SurefootError, match="sent nothing"):
        finish(answering(lambda handler: handler.rfile.read()), HELLO)


@pytest.mark.parametrize("has_begun", [False, True])
def test_cancelling_hangs_up_on_a_silent_server(answering, has_begun):
    context, hung_up = CallContext(), threading.Event()

    def stall(handler):
        if has_begun:
            streams(end=None)(handler)
        context.cancel.set()
        handler.rfile.read()
        hung_up.set()

    with pytest.raises(Cancelled):
        finish(answering(stall), HELLO, context)
    assert hung_up.wait(30)


def test_loopback_never_goes_through_a_proxy(answering, monkeypatch):
    with refusing() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy)
        monkeypatch.setenv("no_proxy", "")
        assert finish(answering(streams("Hi")), HELLO)[1].text == "Hi"


@pytest.mark.parametrize(
    ("typed", "root"),
    [
        ("localhost:11434", "http://localhost:11434/v1"),
        (" HTTP://127.0.0.1:8080/ ", "http://127.0.0.1:8080/v1"),
        ("http://[::1]:1234/v1/", "http://[::1]:1234/v1"),
        ("box:8000/v1/chat/completions/", "http://box:8000/v1"),
        ("llm.example/api", "https://llm.example/api/v1"),
        ("https://llm.example/v1beta/openai/", "https://llm.example/v1beta/openai"),
    ],
)
def test_urls_are_read_as_people_type_them(typed, root):
    assert str(api_root(typed)) == root


@pytest.mark.parametrize("typed", ["ftp://box", "http://", "localhost:port", "my server", "box:99999"])
def test_what_is_no_url_is_refused(typed):
    with pytest.raises(SurefootError, match="not an HTTP address"):
        api_root(typed)


@pytest.mark.parametrize(
    "text",
    [
        "The optimizer keeps a running average of squared gradients. ",
        "3.14159, 2718, 0.001\n",
        "    for i in range(n):\n        x[i] += w[i]**2\n",
        "梯度下降沿着损失函数的负梯度方向更新权重。",
        "Градиентный спуск обновляет веса. ",
    ],
)
def test_the_token_count_errs_high(smallest, answering, text):
    request = Request([UserMessage(text * 30)])
    assert 1 <= answering().count_tokens(request) / smallest.count_tokens(request) < 2.2


def test_a_remote_model_imports_no_torch(server):
    code = (
        f"import sys; from surefoot.models import load_model; load_model('big', base_url='{server.url}');"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
