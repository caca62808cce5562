"""What makes one step dependable: carried results, checked arguments, repeated calls and votes."""

import threading

import pytest
from scripted import NO_MORE_TOOLS, ScriptedModel, call, in_order

from surefoot.agent import Agent, Aids, Conversation, ToolLoop
from surefoot.core import AssistantMessage, CallStarted, Passage, ToolError, UserMessage
from surefoot.tools import tool
from surefoot.tools.calculator import calculate
from surefoot.tools.code import CodeRunner
from surefoot.tools.notes import SearchResult


def sum_of(expression):
    return call("calculate", expression=expression)


def uses(name):
    """One call of the tool in each turn."""
    return lambda request, options: (
        name if options[0].startswith("I will use") and ", then" not in options[0] else NO_MORE_TOOLS
    )


def test_a_follow_up_is_shown_the_last_result_and_earlier_turns_in_brief():
    model = ScriptedModel(
        in_order(sum_of("12 * 40"), "12 boxes hold 480.", sum_of("480 / 3"), "160"), uses("calculate")
    )
    agent, conversation = Agent(model, [calculate]), Conversation()
    agent.run("What do 12 boxes of 40 hold?", conversation)
    assert agent.run("Share that among 3.", conversation).answer == "160"
    shown = [request for request in model.requests if request.tool_choice == "required"][-1].messages
    assert [message.text for message in shown[2:]] == [
        "The result is 480.",
        "The last result is the number 480.\nShare that among 3.",
    ]


def test_worked_examples_come_before_the_conversation():
    examples = [UserMessage("Hello"), AssistantMessage("Good day")]
    Agent(model := ScriptedModel(in_order("Yes")), policy=ToolLoop(examples=examples)).run("Well?")
    assert list(model.requests[0].messages[1:]) == [*examples, UserMessage("Well?")]


@pytest.mark.parametrize(
    ("first", "aids", "ran"),
    [
        ("4871 * 2", Aids(), "4817 * 2"),
        ("4871 * 2", Aids(arguments=False), "4871 * 2"),
        ("4817 * 60", Aids(), "4817 * 60"),
    ],
)
def test_only_a_miscopied_figure_is_written_again_before_the_call_runs(first, aids, ran):
    drafts = in_order(sum_of(first), sum_of("4817 * 2"))
    model = ScriptedModel(lambda request: "Done." if request.messages[-1].role == "tool" else drafts())
    answer = Agent(model, [calculate], aids=aids).run("Scale 4817 up.")
    assert [each.arguments["expression"] for each in answer.tool_calls] == [ran]


def test_a_reply_that_passes_over_the_result_has_it_added():
    answer = Agent(ScriptedModel(in_order(sum_of("21 - 17"), "I took 17 from 21.")), [calculate]).run(
        "21 less 17?"
    )
    assert answer.answer == "I took 17 from 21.\n[calculate gave: 4]"


@pytest.mark.parametrize(("read_only", "tries"), [(True, 2), (False, 1)])
def test_a_tool_that_was_unavailable_is_called_again_only_if_that_is_harmless(read_only, tries):
    made = []

    @tool(read_only=read_only)
    def ping() -> str:
        """Ping."""
        made.append(1)
        raise ToolError("Timed out.", "unavailable")

    Agent(ScriptedModel(in_order(call("ping"), "It is down.")), [ping]).run("Ping it.")
    assert len(made) == tries


@pytest.mark.parametrize("batch_size", [1, 8])
def test_a_vote_runs_only_the_call_that_leads_by_two(batch_size):
    ballots, threads = ["9 - 5", "5 - 9", "5 - 9", "broken {", "5 - 9", "1"], set()

    def reply(request):
        threads.add(threading.current_thread())
        ballot = ballots[request.sampling.seed]
        return "It is -4." if request.messages[-1].role == "tool" else "" if "{" in ballot else sum_of(ballot)

    model = ScriptedModel(reply)
    model.batch_size = batch_size
    answer = Agent(model, [calculate], aids=Aids.named("vote")).run("Take 9 from 5.")
    assert ([each.arguments["expression"] for each in answer.tool_calls], answer.answer) == (
        ["5 - 9"],
        "It is -4.",
    )
    assert max(request.sampling.seed for request in model.requests) == 4
    assert (len(threads) > 1) == (batch_size > 1)


def run_programs(folder, *programs, **options):
    written = in_order(*programs)
    model = ScriptedModel(
        lambda request: f"```python\n{written()}\n```" if request.start else "Done.", uses("run_python")
    )
    events = list(Agent(model, [CodeRunner(folder)], **options).stream("Use Python to cube 7."))
    return [event.call.arguments["code"] for event in events if isinstance(event, CallStarted)], events[
        -1
    ].answer


def test_programs_are_written_until_one_result_leads_and_only_the_winner_is_kept(tmp_path):
    programs = [
        "print(7 * 3)",
        "print(7**3)",
        "print(undefined)",
        "print('7 cubed is', 7 * 7 * 7)",
        "print(343)",
    ]
    ran, answer = run_programs(tmp_path, *programs)
    assert ran == programs
    assert [each.arguments["code"] for each in answer.tool_calls] == ["print(7**3)"]
    assert answer.answer.endswith("343]")


@pytest.mark.parametrize(
    "program", ["open('a.txt', 'w').write('1')", "import random\nprint(random.random())"]
)
def test_a_program_that_saves_files_or_draws_lots_runs_once(tmp_path, program):
    assert run_programs(tmp_path, program, "print(1)")[0] == [program]


@tool(read_only=True)
def search_notes(query: str) -> SearchResult:
    """Search the notes."""
    lines = ["Room 51 costs 140 euros.", "Room 7 costs 51 euros.", "Room 52 costs 90 euros."]
    return SearchResult(passages=[Passage(path="h.md", start_line=1, end_line=1, text=t) for t in lines])


def searching(request, options):
    return options[0] if options[0].startswith("Room") else uses("search_notes")(request, options)


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("It costs 140 euros.", "It costs 140 euros."),
        ("It costs 90 euros.", 'Your notes say: "Room 51 costs 140 euros."'),
        ("It is 51.", 'Your notes say: "Room 51 costs 140 euros."'),
        ("It costs 333 euros.", 'Your notes say: "Room 51 costs 140 euros."'),
    ],
)
def test_a_lookup_that_is_misread_gives_the_sentence_that_was_asked_for(reply, shown):
    model = ScriptedModel(in_order(call("search_notes", query="room 51"), reply), searching)
    assert Agent(model, [search_notes]).run("What does room 51 cost?").answer == shown


def test_a_search_for_a_bare_figure_gets_the_request_added():
    model = ScriptedModel(in_order(call("search_notes", query="51"), "140 euros."), searching)
    answer = Agent(model, [search_notes]).run("What does room 51 cost?")
    assert [each.arguments for each in answer.tool_calls] == [{"query": "51\nWhat does room 51 cost?"}]


@pytest.mark.parametrize(
    ("odds", "shown"),
    [(0.2, "Take 51 from 90."), (0.05, "The last result is the number 51.\nTake that total from 90.")],
)
def test_the_last_result_takes_the_place_of_the_words_that_the_model_picks(odds, shown):
    def choose(request, options):
        if "Take 51 from 90." in options:
            return {"Take 51 from 90.": odds, "Take that total from 90.": 1 - odds}
        return uses("calculate")(request, options)

    model = ScriptedModel(in_order(sum_of("3 * 17"), "51", sum_of("90 - 51"), "39"), choose)
    agent, conversation = Agent(model, [calculate]), Conversation()
    agent.run("What is 3 * 17?", conversation)
    agent.run("Take that total from 90.", conversation)
    assert [r for r in model.requests if r.tool_choice == "required"][-1].messages[-1].text == shown
    assert conversation.exchanges[-1].question == "Take that total from 90."


def test_a_reply_that_only_repeats_the_request_gives_way_to_the_result():
    model = ScriptedModel(in_order(sum_of("3 * 17"), "Good: triple 17."))
    assert Agent(model, [calculate]).run("Good. Triple 17.").answer == "calculate gave: 51"


def test_a_repeated_request_does_not_hide_that_another_tool_failed():
    @tool
    def ping() -> str:
        """Ping."""
        raise ToolError("It is down.")

    model = ScriptedModel(in_order(call("ping"), sum_of("3 * 17"), "Triple 17."))
    answer = Agent(model, [ping, calculate]).run("Triple 17.")
    assert answer.answer == "calculate gave: 51\n[ping failed: It is down.]"


def test_further_programs_on_the_last_result_do_not_see_the_program_before(tmp_path):
    written = in_order("print(7**3)", "print(7**3)", "print(343 + 1)")
    model = ScriptedModel(
        lambda r: f"```python\n{written()}\n```" if r.start else "Done.", uses("run_python")
    )
    agent, conversation = Agent(model, [CodeRunner(tmp_path)]), Conversation()
    agent.run("Cube 7.", conversation)
    agent.run("Go on.", conversation)
    first, second = [r for r in model.requests if r.start][2:]
    assert "7**3" in str(first.messages)
    assert "7**3" not in str(second.messages)


def test_a_tool_that_only_hands_its_argument_back_makes_way_for_another():
    model = ScriptedModel(
        in_order(sum_of("51"), call("search_notes", query="room 51"), "140 euros."), first_tool
    )
    answer = Agent(model, [calculate, search_notes]).run("What does room 51 cost?")
    assert ([each.name for each in answer.tool_calls], answer.answer) == (
        ["calculate", "search_notes"],
        "140 euros.",
    )


def first_tool(request, options):
    return NO_MORE_TOOLS if ", then" in options[0] else options[0]


def test_the_reply_to_a_result_is_written_without_the_worked_examples():
    examples = [UserMessage("What is 2 * 70?"), AssistantMessage("140")]
    model = ScriptedModel(in_order(sum_of("3 * 17"), "51"), uses("calculate"))
    Agent(model, [calculate], policy=ToolLoop(examples=examples)).run("What is 3 * 17?")
    assert examples[1] in model.requests[1].messages
    assert examples[1] not in model.requests[-1].messages
