"""What the planner's programs meet as they run: tools as functions, files, limits and interrupts."""

import asyncio
import dataclasses
import tempfile
from pathlib import Path

import psutil
import pytest
from planner_runs import WEIGHT, last_prompt, run
from pydantic import BaseModel
from scripted import Hang, ScriptedModel, call, in_order, programmer
from typing_extensions import TypedDict

from surefoot.agent import Agent, Conversation, Limits
from surefoot.agent.planner import policy
from surefoot.core import CallContext, Cancelled, ToolResult, ToolSpec
from surefoot.tools import Tool, tool
from surefoot.tools.calculator import calculate
from surefoot.tools.code import CodeRunner, ConfinementStatus
from surefoot.tools.code import Limits as CodeLimits


class Typed(TypedDict):
    depth: int


@dataclasses.dataclass
class Data:
    depth: int


class Model(BaseModel):
    depth: int


@pytest.mark.parametrize("shape", [Typed, Data, Model])
def test_a_tool_shows_what_it_returns_and_may_be_async(shape):
    @tool(read_only=True)
    async def sound(at: str) -> shape:
        """Measure the water."""
        await asyncio.sleep(0)
        return shape(depth=7)

    agent = Agent(programmer("r = sound('a')\nprint(r.depth * r['depth'], r.at)"), [sound])
    assert agent.run("Sound a").answer == "49 a"
    assert '- sound(at: str) -> {"depth": int}\n    Measure the water.' in last_prompt(agent)


def test_a_record_stands_for_its_id_and_an_id_has_no_other_field():
    owner = Tool(lambda: {"id": "U1", "age": 4}, name="owner", read_only=True)

    @tool(read_only=True)
    def pet(person: str) -> str:
        """Find a person's pet."""
        return f"{person}-cat"

    assert run([owner, pet], "Pet", "print(pet(pet(owner())['id']))").answer == "U1-cat-cat"
    assert "'U1-cat' is a string and no record" in run([owner, pet], "Age", "pet(owner())['age']").answer


def test_a_servers_odd_names_and_json_text_are_usable():
    class Server:
        def list_tools(self):
            schema = {"type": "object", "properties": {"from": {"type": "integer"}}, "required": ["from"]}
            return [ToolSpec(name="my-db.rows", description="", input_schema=schema, read_only=True)]

        def call_tool(self, name, arguments, context):
            return ToolResult(text=f'[{{"n": {arguments["from"]}}}]')

    assert run([Server()], "Rows", "print(my_db_rows(from_=4)[0]['n'] + 1)").answer == "5"


@pytest.mark.parametrize(
    "code",
    [
        "calculate('6 * 7') + 0",
        "def main():\n    print(calculate('6*7'))\nif __name__ == '__main__':\n    main()",
        "def calculate(text):\n    return 0\nprint(calculate('6*7'))",
        "from tools import calculate\nprint(calculate('6*7'))",
        "print(math.isqrt(1764))",
        "for n in (1, 7):\n    calculate = calculate(f'6 * {n}')\nprint(calculate)",
    ],
)
def test_programs_run_as_models_write_them(code):
    assert run([calculate], "What is 6 * 7?", code).answer == "42"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("while True: pass", "time"),
        ("while True: print('x' * 999)", "output"),
        ("for n in range(10_000): parcel_ids()", "calls"),
        ("for n in range(10_000): send(n * 'a')", "calls"),
    ],
)
def test_a_runaway_program_ends_at_a_named_limit(depot, tmp_path, code, reason):
    runner = CodeRunner(tmp_path, CodeLimits(seconds=0.3 if reason == "time" else 30))
    answer = run([*depot.tools, runner], "Go", code, limits=Limits(calls=50))
    assert (answer.reason, depot.changes) == (reason, []) and "limit" in answer.answer


@pytest.mark.parametrize("raised", [Cancelled, KeyboardInterrupt])
def test_an_interrupt_in_rehearsal_leaves_no_change_and_no_child(depot, raised, tmp_path, monkeypatch):
    @tool(read_only=True)
    def slow(context: CallContext) -> int:
        """Is interrupted."""
        if raised is KeyboardInterrupt:
            raise KeyboardInterrupt
        context.cancel.set()
        return 1

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before, conversation = set(psutil.Process().children()), Conversation()
    agent = Agent(programmer(*["refund(1005)\nslow()\nwhile True: pass"] * 3, WEIGHT), [slow, *depot.tools])
    with pytest.raises(raised):
        agent.run("Refund 1005", conversation)
    assert set(psutil.Process().children()) <= before and depot.changes == []
    assert not list(tmp_path.rglob("surefoot-run-*"))
    assert agent.run("Weigh 1005", conversation).answer == "Weight: 9"


def test_an_interrupt_while_programs_are_written_ends_the_turn(depot):
    context = CallContext()
    with pytest.raises(Cancelled):
        Agent(programmer(lambda request: context.cancel.set() or Hang("")), depot.tools).run(
            "Go", context=context
        )


def test_programs_read_attached_files_and_only_the_winners_files_are_kept(tmp_path):
    (tmp_path / "runs.csv").write_text("loss\n3\n5\n")
    (runner := CodeRunner(tmp_path / "out")).attach(tmp_path / "runs.csv")
    agent = Agent(programmer("open('copy.txt', 'w').write(open('runs.csv').read())\npass"), [runner])
    [file] = agent.run("Copy it").files
    assert (
        list((tmp_path / "out").rglob("*.txt")) == [Path(file)] and Path(file).read_text() == "loss\n3\n5\n"
    )
    assert "File runs.csv begins:\nloss\n3" in last_prompt(agent) and "run_python" not in last_prompt(agent)


def test_of_many_long_tools_the_nearest_are_listed():
    def described(topic):
        return Tool(lambda: 1, name=topic, description=f"Tell all about {topic}. " * 20, read_only=True)

    topics = [*(f"ledger_{n}" for n in range(29)), "weather"]
    agent = Agent(programmer("print(weather())"), list(map(described, topics)))
    agent.run("Will it rain today?")
    assert "- weather(" in last_prompt(agent) and 5 < last_prompt(agent).count("- ledger_") < 29


def test_without_a_sandbox_the_plain_loop_serves(monkeypatch):
    monkeypatch.setattr(policy, "confinement_status", lambda: ConfinementStatus(False, "none"))
    model = ScriptedModel(in_order(call("calculate", expression="6*7"), "It is 42."), in_order("unused"))
    assert Agent(model, [calculate]).run("What is 6 * 7?").answer == "It is 42."
