"""Mocks of what Ollama 0.24 and llama-server 9222 were seen to do, and of vLLM's refusals."""

import json
from dataclasses import replace
from enum import StrEnum
from typing import Literal

import jsonschema
import pytest
from models.chat_server import fails, streams
from models.loopback import Handler, serving
from models.tiny import ADD, finish
from pydantic import BaseModel

from surefoot.core import AssistantMessage, Request, SurefootError, SystemMessage, ToolMessage, UserMessage
from surefoot.models import load_model
from surefoot.models.tool_schema import plain_schema
from surefoot.tools import tool

HELLO = Request([UserMessage("Hello")])
CALL = '{"name": "add", "arguments": {"n": 1}}'


class Server(Handler):
    """`server.respond_to` gives each body's reply. With `server.ollama`, it has Ollama's own routes too."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show":
            self.respond(200, json.dumps(self.server.ollama).encode())
        elif self.path == "/api/chat":
            self.server.loaded = [{"name": f"{body['model']}:latest"} | self.server.ollama]
            self.respond(200, b"{}")
        else:
            self.server.seen.append(body)
            self.server.respond_to(body)(self)

    def do_GET(self):
        loaded = self.server.ollama and {"models": self.server.loaded}
        reply = self.server.props if self.path == "/props" else loaded
        self.respond(200 if reply else 404, json.dumps(reply).encode())


@pytest.fixture
def server():
    with serving(Server) as running:
        yield running


@pytest.fixture
def model_on(server):
    def load(respond_to, props=None, **ollama):
        server.respond_to, server.props, server.ollama, server.loaded = respond_to, props, ollama, []
        return load_model("big", base_url=server.url)

    return load


def writes(body, *tokens):
    """Within the request's limit and stop strings."""
    tokens = list(tokens)
    if stops := [n for n, token in enumerate(tokens) if token in body.get("stop", ())]:
        tokens = tokens[: stops[0]]
    return streams(
        *tokens[: body["max_tokens"]], end="length" if len(tokens) > body["max_tokens"] else "stop"
    )


THOUGHT = ["hm ", "\n"] * 30


def reasons_bare(body):
    return writes(body, *THOUGHT, "</th", "ink>", "\n\n", "Hi")


def reasons_in_tags(body):
    return writes(body, "<th", "ink>", *THOUGHT, "</think>", "\n\n", "Hi")


def reasons_apart(body):
    return writes(body, *({"reasoning_content": token} for token in THOUGHT), "Hi")


def always_reasons_on_ollama(body):
    if body.get("reasoning_effort") == "none":
        return reasons_bare(body)
    return writes(body, *({"reasoning": token} for token in THOUGHT), "Hi")


def can_stop_reasoning(body):
    return writes(body, "Hi") if body.get("reasoning_effort") == "none" else reasons_apart(body)


def reasons_unseen(body):
    spent = streams(end="length", usage={"completion_tokens": body["max_tokens"]})
    return spent if body["max_tokens"] < len(THOUGHT) else streams("Hi")


REQUESTS = pytest.mark.parametrize(
    "asked",
    [HELLO, replace(HELLO, max_tokens=10), replace(HELLO, stop=("\n",))],
    ids=["roomy", "ends while reasoning", "stops while reasoning"],
)


@REQUESTS
@pytest.mark.parametrize(
    "habit", [always_reasons_on_ollama, can_stop_reasoning, reasons_apart, reasons_in_tags, reasons_unseen]
)
def test_reasoning_is_neither_streamed_nor_the_reply(model_on, habit, asked):
    model = model_on(habit)
    for _ in range(2):
        pieces, reply = finish(model, asked)
        assert (pieces, reply.text) == (["Hi"], "Hi")


@REQUESTS
def test_reasoning_with_no_opening_tag_is_never_the_reply_and_is_held_back_once_known(model_on, asked):
    model = model_on(reasons_bare)
    assert finish(model, asked)[1].text == "Hi"
    assert finish(model, asked)[0] == ["Hi"]


def test_reasoning_that_never_ends_gives_no_text(model_on, server):
    model = model_on(reasons_bare)
    finish(model, HELLO)
    server.respond_to = lambda body: streams(*THOUGHT, end="length")
    pieces, reply = finish(model, HELLO)
    assert (pieces, reply.text, reply.cut_off) == ([], "", True)


def test_a_model_that_can_stop_reasoning_is_told_to(model_on, server):
    finish(model_on(can_stop_reasoning), HELLO)
    assert (server.seen[-1]["reasoning_effort"], server.seen[-1]["max_tokens"]) == ("none", HELLO.max_tokens)


def test_a_reply_that_is_cut_off_or_quotes_the_closing_tag_is_kept(model_on):
    model = model_on(lambda body: writes(body, "It ", "ends ", "it."))
    assert finish(model, replace(HELLO, max_tokens=2))[1].text == "It ends "
    model = model_on(lambda body: writes(body, "A ", "</think> ", "ends it."))
    assert finish(model, Request([UserMessage("What is </think>?")]))[1].text == "A </think> ends it."


@pytest.mark.parametrize(
    "refusal",
    [
        "library/big:latest does not support tools",
        '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
    ],
)
def test_tools_calls_and_results_travel_as_text_where_the_server_takes_no_tools(model_on, server, refusal):
    model = model_on(lambda body: fails(400, refusal) if "tools" in body else streams(CALL))
    asked = Request([SystemMessage("Be brief."), UserMessage("Add 1")], tools=[ADD])
    pieces, reply = finish(model, asked)
    assert (pieces, [(call.name, call.arguments) for call in reply.calls]) == ([], [("add", {"n": 1})])
    turn = [AssistantMessage(calls=reply.calls), ToolMessage("It is 7", "a", "add"), UserMessage("Again")]
    finish(model, replace(asked, messages=[*asked.messages, *turn], tool_choice="required"))
    system, _, called, result = server.seen[2]["messages"]
    assert system["content"].startswith("Be brief.")
    assert ADD.description in system["content"]
    assert (called["content"], result["role"]) == (CALL, "user")
    assert "It is 7" in result["content"]
    calls = jsonschema.Draft202012Validator(server.seen[2]["response_format"]["json_schema"]["schema"])
    assert calls.is_valid(json.loads(CALL))
    assert not calls.is_valid({"name": "other", "arguments": {"n": 1}})


def test_a_call_that_is_only_quoted_in_text_is_not_made(model_on):
    model = model_on(lambda body: streams(f"I will not. It would be {CALL}"), capabilities=["completion"])
    pieces, reply = finish(model, replace(HELLO, tools=[ADD]))
    assert (pieces, reply.calls) == ([reply.text], ())


def test_a_result_reaches_a_model_whose_template_has_no_place_for_it(model_on, server):
    model = model_on(lambda body: streams("Hi"), capabilities=["completion"])
    finish(model, Request([UserMessage("Add"), ToolMessage("It is 7", "a", "add")]))
    (message,) = server.seen[0]["messages"]
    assert "It is 7" in message["content"]


@pytest.mark.parametrize("has_place", [True, False])
def test_tools_reach_the_model_whatever_llama_servers_template(model_on, server, has_place):
    template = {"supports_tools": True, "supports_tool_calls": has_place}
    props = {"default_generation_settings": {"n_ctx": 2048}, "chat_template_caps": template}
    finish(model := model_on(lambda body: streams("Hi"), props), replace(HELLO, tools=[ADD]))
    assert ADD.description in json.dumps(server.seen[0]["tools" if has_place else "messages"])
    assert model.context_window == 2048


class Colour(StrEnum):
    RED = "red"
    BLUE = "blue"


class Pen(BaseModel):
    colour: Colour
    const: Literal["fine"]


class Tree(BaseModel):
    pen: Pen
    branches: list["Tree"]


def test_enums_and_nested_models_are_written_out(model_on, server):
    @tool
    def draw(pen: Pen, fill: Colour | None = None) -> str:
        return ""

    finish(model_on(lambda body: streams("Hi")), replace(HELLO, tools=[draw.spec]))
    sent = server.seen[0]["tools"][0]["function"]["parameters"]
    assert "$" not in json.dumps(sent)
    pen, fill = sent["properties"]["pen"]["properties"], sent["properties"]["fill"]["anyOf"][0]
    assert (pen["colour"]["enum"], pen["const"]["enum"], fill["enum"]) == ([*Colour], ["fine"], [*Colour])


def test_a_recursive_schema_keeps_its_meaning():
    schema = plain_schema(Tree.model_json_schema())
    assert schema["properties"]["pen"]["properties"]["colour"]["enum"] == [*Colour]
    for colour in ("red", "green"):
        leaf = {"pen": {"colour": colour, "const": "fine"}, "branches": []}
        tree = {"pen": {"colour": "red", "const": "fine"}, "branches": [leaf]}
        assert jsonschema.Draft202012Validator(schema).is_valid(tree) == (colour == "red")


def test_definitions_that_all_refer_to_each_other_stay_small():
    links = {"properties": {f"p{n}": {"$ref": f"#/$defs/d{n}"} for n in range(20)}}
    assert len(json.dumps(plain_schema(links | {"$defs": {f"d{n}": links for n in range(20)}}))) < 100_000


def test_the_window_shrinks_to_ollamas_context_and_a_longer_prompt_is_not_sent(model_on, server):
    model = model_on(lambda body: streams("Hi"), context_length=1024)
    assert model.context_window == 1024
    with pytest.raises(SurefootError, match=r"too small a context.*1,024 tokens"):
        finish(model, Request([UserMessage("word " * 2000)]))
    assert server.seen == []
    assert model_on(lambda body: streams("Hi"), context_length=32768).context_window == 4096


def test_a_cut_that_shows_only_in_the_servers_count_is_reported(model_on):
    model = model_on(lambda body: streams("Hi", usage={"prompt_tokens": 2048, "completion_tokens": 1}))
    assert finish(model, Request([UserMessage("word " * 2000)]))[1].text == "Hi"
    with pytest.raises(SurefootError, match="read only 2,048 tokens"):
        finish(model, Request([UserMessage("word " * 3000)]))


def test_a_field_that_is_refused_without_being_named_is_left_out_from_then_on(model_on, server):
    refusal = fails(400, "chat_template is not supported for Mistral tokenizers.")
    model = model_on(lambda body: refusal if "chat_template_kwargs" in body else streams("Hi"))
    assert [finish(model, HELLO)[1].text for _ in range(2)] == ["Hi", "Hi"]
    assert len(server.seen) == 3
