"""Notes as resources and prompts, and the fence around them, through `surefoot serve`."""

import pytest
from servers.launching import SUREFOOT, RawClient

from surefoot.servers.notes import RESOURCES_PER_PAGE

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LONG = "# Long\n\n" + "    indented line\n" * 300 + "word " * 1200 + "end"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served").resolve()
    (folder / "notes").mkdir()
    (folder / "notes/café 100%.md").write_text("The warmup lasts 700 steps.", encoding="utf-8")
    (folder / "notes/long.md").write_text(LONG)
    (folder / "notes/.env").write_text("KEY=private")
    (folder / "outside.md").write_text("private")
    (folder / "notes/link.md").symlink_to(folder / "outside.md")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUREFOOT_HOME", str(folder / "home"))
        client = RawClient([SUREFOOT, "serve", "--notes", str(folder / "notes"), "--model", MODEL])
    with client:
        yield client


def test_the_calculator_answers_during_the_first_search_which_reports_progress(server):
    arguments = {"query": "warmup", "k": 1}
    search = server.send("tools/call", name="search_notes", arguments=arguments, _meta={"progressToken": 1})
    server.read_until(lambda message: message.get("method") == "notifications/progress")
    assert server.call("calculate", expression="2^10")["structuredContent"] == {"result": "1024"}
    (passage,) = server.read_until(lambda message: message.get("id") == search)["result"][
        "structuredContent"
    ]["passages"]
    assert server.call("read_note", path=passage["path"])["structuredContent"]["text"] == passage["text"]


def test_each_listed_note_reads_back_exactly(server):
    texts = {
        note["name"]: server.request("resources/read", uri=note["uri"])["result"]["contents"][0]["text"]
        for note in server.request("resources/list")["result"]["resources"]
    }
    assert texts == {"notes/café 100%.md": "The warmup lasts 700 steps.", "notes/long.md": LONG}


@pytest.mark.parametrize(
    "path", ["../outside.md", "{}/outside.md", "{}/notes/../outside.md", "{}/notes/link.md", "{}/notes/.env"]
)
def test_nothing_outside_the_notes_is_read(server, folder, path):
    result = server.call("read_note", path=path.format(folder))
    assert result["isError"]
    assert "not one of the notes" in result["content"][0]["text"]
    refusal = server.request("resources/read", uri=f"file://{path.format(folder)}")["error"]
    assert "not one of the notes" in refusal["message"]


@pytest.mark.parametrize(("name", "argument"), [("ask_notes", "question"), ("quiz", "topic")])
def test_a_prompt_holds_the_passages_and_the_users_words(server, name, argument):
    assert name in [prompt["name"] for prompt in server.request("prompts/list")["result"]["prompts"]]
    passages, task = server.request("prompts/get", name=name, arguments={argument: "warmup {x}"})["result"][
        "messages"
    ]
    assert "café 100%.md:1\nThe warmup lasts 700 steps." in passages["content"]["text"]
    assert task["content"]["text"].endswith("warmup {x}")
    assert argument in server.request("prompts/get", name=name)["error"]["message"]


def test_ask_gives_an_answer_and_continues_its_conversation(server):
    first = server.call("ask", question="How long is the warmup?")["structuredContent"]
    assert first["conversation_id"]
    assert first["tool_calls"][0]["name"] == "search_notes"
    second = server.call("ask", question="Thanks!", conversation_id=first["conversation_id"])
    assert second["structuredContent"]["conversation_id"] == first["conversation_id"]
    assert server.call("ask", question="Thanks!", conversation_id="no-such-id")["isError"]


def test_many_notes_are_listed_in_pages_without_being_indexed(tmp_path, home):
    (tmp_path / "notes").mkdir()
    for number in range(RESOURCES_PER_PAGE + 1):
        (tmp_path / f"notes/{number}.md").write_text("text")
    with RawClient([SUREFOOT, "serve", "notes", "--notes", str(tmp_path / "notes")]) as server:
        first = server.request("resources/list")["result"]
        second = server.request("resources/list", cursor=first["nextCursor"])["result"]
    assert len({note["uri"] for note in first["resources"] + second["resources"]}) == RESOURCES_PER_PAGE + 1
    assert "nextCursor" not in second
    assert not list(home.rglob("*.faiss"))
