"""Named limits, interrupts, and the budget of a sub-agent."""

import itertools
from types import SimpleNamespace

import psutil
import pytest
from scripted import Hang, ScriptedModel, call, in_order

from surefoot.agent import Agent, Conversation, Limits, limits
from surefoot.core import CallContext, Cancelled, Draft, ToolMessage
from surefoot.tools import tool
from surefoot.tools.calculator import calculate
from surefoot.tools.code import CodeRunner

ONE, TWO = call("calculate", expression="1"), call("calculate", expression="2")


def counting():
    numbers = itertools.count()
    return ScriptedModel(lambda request: call("calculate", expression=str(next(numbers))))


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.mark.parametrize("calls", [[ONE], [ONE, TWO]])
def test_repeating_or_alternating_calls_stops_early(calls):
    cycle = itertools.cycle(calls)
    answer = Agent(ScriptedModel(lambda request: next(cycle)), [calculate]).run("Go")
    assert (answer.status, answer.reason, len(answer.tool_calls)) == ("stopped", "repeats", 2 * len(calls))


@pytest.mark.parametrize(
    ("polls", "states", "reason"),
    [(True, ["running"] * 6, None), (False, ["running"] * 6, "repeats"), (False, "abcdef", None)],
)
def test_waiting_on_a_job_or_getting_new_results_is_not_being_stuck(polls, states, reason):
    state = in_order(*states, "done")

    @tool(polls=polls)
    def status() -> str:
        """The job's state."""
        return state()

    model = ScriptedModel(lambda request: "Done." if request.messages[-1].text == "done" else call("status"))
    assert Agent(model, [status]).run("Wait for it").reason == reason


def test_the_step_limit_keeps_the_calls_that_were_made_and_no_half_of_one():
    model = ScriptedModel(in_order([ONE, TWO, call("calculate", expression="3")]))
    conversation = Conversation()
    answer = Agent(model, [calculate], limits=Limits(steps=2)).run("Go", conversation)
    assert (answer.reason, answer.answer) == ("steps", "I stopped at the limit of 2 steps.")
    _, calling, *results, _ = conversation.exchanges[0].messages
    assert calling.calls == (ONE, TWO) and [each.call_id for each in results] == [ONE.id, TWO.id]


def test_the_token_limit_covers_the_whole_run():
    model = ScriptedModel(in_order(ONE, "word " * 50))
    assert Agent(model, [calculate], limits=Limits(tokens=10)).run("Go").reason == "tokens"
    assert [request.max_tokens for request in model.requests] == [10, 9]


def test_a_reply_that_is_only_too_long_is_shown_and_marked():
    answer = Agent(ScriptedModel(in_order("word " * 900))).run("Go")
    assert answer.status == "answered" and answer.answer.endswith("word [cut off at the length limit]")


def test_the_time_limit_stops_a_reply_midway(clock):
    events = []
    for event in Agent(ScriptedModel(in_order("word " * 50)), limits=Limits(seconds=3)).stream("Go"):
        events.append(event)
        clock.now += 1
    assert events[:-1] == [Draft("word ")] * 3 and events[-1].answer.reason == "time"


def test_waiting_for_approval_takes_no_time_even_in_a_sub_agent(clock):
    @tool(needs_approval=True)
    def send() -> str:
        """Send it."""
        return "sent"

    def slow_person(spec, call):
        clock.now += 10_000
        return True

    helper = Agent(ScriptedModel(in_order(call("send"), "Sent.")), [send], approve=slow_person)
    model = ScriptedModel(in_order(call("helper", task="Send"), "All sent."))
    assert Agent(model, [helper.as_tool("helper", "Helps.")]).run("Go").answer.startswith("All sent.")


def test_a_window_too_small_for_the_instructions_is_a_named_stop():
    assert Agent(ScriptedModel(in_order("Hello."), context_window=16)).run("Hi").reason == "context"


def interrupt_from_the_keyboard(context):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("interrupt", "raised"),
    [(lambda context: context.cancel.set(), Cancelled), (interrupt_from_the_keyboard, KeyboardInterrupt)],
)
@pytest.mark.parametrize(
    "step", [Hang("Let me"), call("run_python", code="import time; time.sleep(600)")], ids=["reply", "tool"]
)
def test_an_interrupt_ends_only_its_turn(tmp_path, step, interrupt, raised):
    model = ScriptedModel(in_order("First.", step, "Third."))
    agent, conversation = Agent(model, [CodeRunner(tmp_path)]), Conversation()
    agent.run("one", conversation)
    before = set(psutil.Process().children(recursive=True))

    class Watching(CallContext):
        def __init__(self):
            super().__init__()
            self.cancel.is_set = self.interrupt_once_code_runs

        def interrupt_once_code_runs(self):
            if set(psutil.Process().children()) - before:
                interrupt(self)
            return self.cancel.wait(0)

    context = Watching()
    with pytest.raises(raised):
        for event in agent.stream("two", conversation, context):
            if isinstance(event, Draft):
                interrupt(context)
    assert set(psutil.Process().children(recursive=True)) <= before
    assert agent.run("three", conversation).answer == "Third."
    assert [message.text for message in model.requests[-1].messages[1:]] == ["one", "First.", "three"]


def test_no_call_starts_after_a_cancellation():
    made = []

    @tool
    def work(context: CallContext) -> str:
        """Does not look at the cancellation."""
        made.append(context.cancel.set())
        return "done"

    with pytest.raises(Cancelled):
        Agent(ScriptedModel(in_order([call("work"), call("work")])), [work]).run("Go")
    assert len(made) == 1


def delegating(helper, *steps, **options):
    model = ScriptedModel(in_order(call("helper", task="the task"), *steps))
    return Agent(model, [helper.as_tool("helper", "Helps.")], **options)


def test_a_sub_agent_sees_only_its_task_and_spends_its_parents_tokens():
    helper = Agent(ScriptedModel(in_order("word " * 30)))
    parent = delegating(helper, "Done.", limits=Limits(tokens=101))
    assert parent.run("a secret").answer.startswith("Done.")
    [request] = helper.model.requests
    assert [message.text for message in request.messages[1:]] == ["the task"]
    assert (request.max_tokens, parent.model.requests[-1].max_tokens) == (50, 70)


def test_a_sub_agent_gets_half_of_the_time_that_is_left(clock):
    def slowly(request):
        clock.now += 60
        return "Too late."

    parent = delegating(Agent(ScriptedModel(slowly)), "It gave up.", limits=Limits(seconds=100))
    assert "\n[helper failed: I stopped at the limit of 50 seconds.]" in parent.run("Go").answer


def test_a_sub_agent_out_of_steps_is_a_failure_and_its_parent_reports_no_figure():
    parent = delegating(Agent(counting(), [calculate], limits=Limits(steps=3)), "The loss was 1.87.")
    answer = parent.run("Train it")
    assert answer.status == "stopped" and "1.87" not in answer.answer
    [told] = [message for message in parent.model.requests[1].messages if isinstance(message, ToolMessage)]
    assert told.text == "Error (limit): I stopped at the limit of 3 steps."
