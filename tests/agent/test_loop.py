"""The plain loop: calls, repairs, checks of the reply, approval and typed results."""

import json

import pytest
from pydantic import BaseModel, Field
from scripted import ScriptedModel, call, in_order

from surefoot.agent import Agent, Aids, Conversation
from surefoot.core import Answer, Checked, Draft, Finished, Reply, SurefootError, ToolMessage
from surefoot.tools import tool
from surefoot.tools.calculator import calculate
from surefoot.tools.code import CodeRunner

PRODUCT = call("calculate", expression="4817 * 293")
WRITTEN = json.dumps({"name": "calculate", "arguments": PRODUCT.arguments})
QUESTION, RIGHT, WRONG = "What is 4817 * 293?", "It is 1,411,381.", "It is 1411318."


@tool(read_only=True)
def search(query: str) -> str:
    """Search the notes."""
    return "[1] a.md:7\nThe model has 12 layers.\n\n[2] b.md:3\nUse x to index them."


def agent_for(*steps, tools=(calculate,), **options):
    return Agent(ScriptedModel(in_order(*steps)), tools, **options)


def results_seen(agent):
    return [message.text for message in agent.model.requests[-1].messages if isinstance(message, ToolMessage)]


def test_a_run_is_one_stream_of_events_that_ends_with_the_answer():
    events = list(agent_for(PRODUCT, RIGHT).stream(QUESTION))
    kinds = [event.kind for event in events if not isinstance(event, Draft)]
    assert kinds == ["prompted", "call_started", "call_finished", "prompted", "checked", "finished"]
    assert "".join(event.text for event in events if isinstance(event, Draft)) == RIGHT
    assert events[-1].answer.answer == RIGHT
    assert [each.arguments for each in events[-1].answer.tool_calls] == [PRODUCT.arguments]


@pytest.mark.parametrize(
    "text",
    [
        WRITTEN,
        f"```json\n{WRITTEN}\n```",
        f"<tool_call>[{WRITTEN}]</tool_call>",
        WRITTEN.replace("arguments", "parameters"),
        json.dumps({"name": "calculate", "arguments": json.dumps(PRODUCT.arguments)}),
    ],
)
def test_a_call_written_as_text_runs_once(text):
    answer = agent_for(text, RIGHT).run(QUESTION)
    assert (answer.answer, len(answer.tool_calls)) == (RIGHT, 1)


@pytest.mark.parametrize(
    "text", [f"I will not do that. The call would be {WRITTEN}", repr(json.loads(WRITTEN))]
)
def test_a_call_beside_prose_or_in_other_syntax_neither_runs_nor_is_shown(text):
    answer = agent_for(text, "I will not.").run(QUESTION)
    assert (answer.answer, answer.tool_calls) == ("I will not.", [])


@pytest.mark.parametrize("opening", ["", "Sure. ", "```json\n[", "<tool_call>"])
def test_a_call_cut_off_anywhere_goes_back_for_repair(opening):
    reordered = json.dumps({"arguments": PRODUCT.arguments, "name": "calculate"})
    for cut in (whole[:length] for whole in (WRITTEN, reordered) for length in range(1, len(whole))):
        answer = agent_for(Reply(opening + cut, cut_off=True), PRODUCT, RIGHT).run(QUESTION)
        assert answer.answer == RIGHT, cut


@pytest.mark.parametrize("text", ['calculate(expression="1+1")', " "])
def test_an_unusable_reply_is_never_the_answer(text):
    assert agent_for(text, "Hello.").run("Hi").answer == "Hello."
    assert agent_for(text).run("Hi").reason == "repeats"
    assert agent_for(PRODUCT, text).run(QUESTION).answer == "calculate gave: 1411381"
    assert agent_for(text, "Hello.", aids=Aids(retry=False)).run("Hi").reason == "malformed"


@pytest.mark.parametrize("text", ['The record is {"name": "Ada", "born": 1815}.', "You can calculate (a+b)."])
def test_json_and_brackets_that_are_no_call_are_left_alone(text):
    assert agent_for(text).run("Hi").answer == text


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (call("calc", expression="1"), "Error (unknown_tool): There is no tool named 'calc'"),
        (call("calculate", sum="1"), "Error (invalid_arguments): expression: Field required"),
        (call("calculate", expression="1/0"), "zero"),
    ],
)
def test_an_error_goes_to_the_model_for_repair(mistake, told):
    agent = agent_for(mistake, PRODUCT, RIGHT)
    assert agent.run(QUESTION).answer == RIGHT
    assert told in results_seen(agent)[0]


def test_a_miscopied_figure_is_repaired_or_else_replaced_by_the_tools():
    assert agent_for(PRODUCT, WRONG, RIGHT).run(QUESTION).answer == RIGHT
    events = list(agent_for(PRODUCT, WRONG).stream(QUESTION))
    assert events[-1].answer.answer == "calculate gave: 1411381"
    assert Checked("figures", False, "no tool gave 1411318") in events
    assert agent_for(PRODUCT, WRONG, aids=Aids(figures=False)).run(QUESTION).answer == WRONG


def test_a_rejected_figure_does_not_come_back_through_the_history():
    agent, conversation = agent_for(PRODUCT, WRONG, RIGHT, PRODUCT, WRONG), Conversation()
    agent.run(QUESTION, conversation)
    assert "1411318" not in conversation.model_dump_json()
    assert agent.run("Again?", conversation).answer == "calculate gave: 1411381"


def test_a_failed_call_gives_no_figure_and_is_not_passed_over():
    failing = call("calculate", expression="42/0")
    answer = agent_for(failing, "It is 42.").run("Work it out")
    assert (answer.status, answer.reason) == ("stopped", "tool_failed") and "It is" not in answer.answer
    assert agent_for(failing, "Done!").run("Work it out").answer.startswith("Done!\n[calculate failed: ")


@pytest.mark.parametrize(
    ("reply", "is_shown"),
    [
        ("It has 12 layers [1].", True),
        ("It has 12 layers [7].", False),  # although a 7 stands in the result
        ("It has 12 layers[9].", False),
        ("Write `x[9]`, or:\n```python\nx[8][0]\n```", True),
    ],
)
def test_an_invented_citation_is_stopped_and_code_is_left_alone(reply, is_shown):
    answer = agent_for(call("search", query="layers"), reply, tools=[search]).run("How many layers?")
    assert (answer.answer == reply) == is_shown and answer.citations == []


@pytest.fixture
def eraser():
    @tool(needs_approval=True)
    def erase(name: str) -> str:
        """Erase a file."""
        erase.erased.append(name)
        return f"erased {name}"

    erase.erased = []
    return erase


@pytest.mark.parametrize("approve", [None, lambda spec, call: False])
def test_a_denied_call_is_not_made_and_never_reported_as_done(eraser, approve):
    agent = agent_for(call("erase", name="a"), "Done, I erased it.", tools=[eraser], approve=approve)
    events = list(agent.stream("Erase a"))
    answer = events[-1].answer
    assert eraser.erased == [] and results_seen(agent)[0].startswith("Error (denied)")
    assert (answer.status, answer.reason) == ("stopped", "denied")
    assert answer.answer == "The call to erase was not allowed, so it was not made."
    assert not any(isinstance(event, Draft) for event in events)


def test_each_call_needs_its_own_approval_and_a_refusal_is_not_asked_again(eraser):
    asked = []

    def approve(spec, call):
        asked.append(call.arguments["name"])
        return call.arguments["name"] == "a"

    steps = [call("erase", name="a"), call("erase", name="b")]
    answer = agent_for(*steps, tools=[eraser], approve=approve).run("Erase both")
    assert (asked, eraser.erased, answer.reason) == (["a", "b"], ["a"], "denied")
    assert "erased a" in answer.answer and "not allowed" in answer.answer


def test_a_call_denied_to_a_sub_agent_is_not_reported_as_done_either(eraser):
    helper = agent_for(call("erase", name="a"), "Done.", tools=[eraser]).as_tool("helper", "Helps.")
    assert agent_for(call("helper", task="Erase a"), "Done.", tools=[helper]).run("Go").reason == "denied"


class Totals(BaseModel):
    values: list[int] = Field(min_length=1)


def test_extract_repairs_until_the_result_is_valid():
    agent = agent_for("No JSON here", '{"values": []}', '```json\n{"values": [1]}\n```', tools=[])
    assert agent.extract("Count", Totals) == Totals(values=[1])
    assert agent.model.requests[-1].schema == Totals.model_json_schema()
    assert "values: List should have at least 1 item" in agent.model.requests[-1].messages[-1].text
    with pytest.raises(SurefootError, match="No Totals came of the run"):
        agent_for("No JSON here", tools=[]).extract("Count", Totals)


def test_extract_takes_its_figures_from_the_tools():
    def extract(written):
        model = ScriptedModel(in_order(PRODUCT, written))
        return Agent(model, [calculate]).extract(QUESTION, Totals)

    assert extract('{"values":[1411381,293,293]}').values == [1411381, 293, 293]
    with pytest.raises(SurefootError, match="No tool gave 1411318"):
        extract('{"values":[1411318]}')


def test_files_come_from_the_code_runner_whatever_its_name(tmp_path):
    @tool
    def run_python() -> dict:
        """Only shares the name."""
        return {"files": ["/not/written"]}

    steps = [call("run_python"), call("run_python_2", code="open('a.txt', 'w').close()"), "Saved."]
    [file] = agent_for(*steps, tools=[run_python, CodeRunner(tmp_path)]).run("Save").files
    assert file.startswith(str(tmp_path)) and file.endswith("a.txt")


def test_a_policy_is_any_function_and_may_bring_tools():
    def policy(turn):
        result = yield from turn.call(call("calculate", expression=turn.question))
        return Answer(status="answered", answer=result.text)

    assert agent_for("unused", policy=policy).run("6*7").answer == "42"
    policy.tools = [calculate]
    *_, last = agent_for("unused", tools=[], policy=policy).stream("6*7")
    assert isinstance(last, Finished) and last.answer.answer == "42"


@pytest.mark.parametrize(
    ("question", "words"), [(" \n", "empty"), ("x" * 20_001, "20,000"), ("x" * 9000, "2,048")]
)
def test_an_empty_or_oversized_question_is_refused(question, words):
    with pytest.raises(SurefootError, match=words):
        agent_for("Hello.").run(question)
