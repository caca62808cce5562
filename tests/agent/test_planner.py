"""How the planner's programs vote, and how what they agree on becomes changes and an answer."""

import pytest
from planner_runs import WEIGHT, last_prompt, run
from pydantic import BaseModel
from scripted import programmer

from surefoot.agent import Agent, Conversation
from surefoot.core import Agreed, SurefootError
from surefoot.tools import Tool, tool
from surefoot.tools.calculator import calculate
from surefoot.tools.code import CodeRunner

IF_LOST = 'if get_parcel({0})["state"] == "lost":\n    refund({0})\nelse:\n    print("Not lost.")'


def test_programs_that_find_the_same_in_other_words_agree_at_once(depot):
    others = ['p = get_parcel(1005)\nprint(f"Parcel 1005 weighs {p.kg:.2f} kg.")', 'get_parcel(1005)["kg"]']
    *events, last = Agent(programmer(WEIGHT, *others), depot.tools).stream("What does 1005 weigh?")
    [agreed] = [event for event in events if isinstance(event, Agreed)]
    assert (last.answer.answer, last.answer.agreement) == ("Weight: 9", agreed.agreement)
    assert dict(agreed.agreement) == {"program": WEIGHT, "agreed": 3, "sampled": 3}
    assert [(each.name, each.arguments) for each in last.answer.tool_calls] == [
        ("get_parcel", {"parcel_id": 1005})
    ]
    assert depot.calls.count(("get_parcel", 1005)) == 1


def test_the_likeliest_program_is_outvoted(depot):
    answer = run(depot.tools, "What does 1005 weigh?", WEIGHT.replace("1005", "1003"), WEIGHT)
    assert (answer.answer, answer.agreement.sampled) == ("Weight: 9", 7)


def test_programs_that_never_agree_change_nothing(depot):
    programs = [f"send('a', copies=get_parcel(1005).kg + {n})" for n in range(20)]
    answer = run(depot.tools, "Send a", *programs)
    assert (answer.status, answer.reason, depot.changes) == ("stopped", "unsure", [])
    assert "Nothing was changed" in answer.answer


@pytest.mark.parametrize(("effort", "sampled"), [("low", 1), ("medium", 3), ("high", 4)])
def test_effort_sets_how_many_must_agree_but_a_change_never_rests_on_one(depot, effort, sampled):
    assert run(depot.tools, "Weigh 1005", WEIGHT, effort=effort).agreement.sampled == sampled
    assert run(depot.tools, "Refund 1005", "refund(1005)", effort=effort).agreement.agreed >= 2


def test_an_unknown_effort_is_refused():
    with pytest.raises(SurefootError, match="low, medium, high"):
        Agent(programmer(""), effort="most")


def test_a_change_is_made_once_and_only_after_agreement(depot):
    agent = Agent(programmer(IF_LOST.format(1005)), depot.tools)
    for event in agent.stream("Refund 1005 if it is lost"):
        if isinstance(event, Agreed):
            assert depot.changes == [] and [each.name for each in event.intended] == ["refund"]
    assert depot.changes == [("refund", 1005)]
    assert event.answer.answer == "[Done: refund(parcel_id=1005): receipt R1005]"
    assert [each.arguments for each in event.answer.changes] == [{"parcel_id": 1005}]


@pytest.mark.parametrize("careless", [1, 2])
def test_a_change_that_only_some_programs_intend_is_not_made(depot, careless):
    programs = [*["refund(1003)"] * careless, IF_LOST.format(1003)]
    assert run(depot.tools, "refund 1003 if it is lost", *programs).answer == "Not lost."
    assert depot.changes == []


def test_a_change_that_rests_on_a_condition_needs_a_second_round_too(depot):
    programs = [*[IF_LOST.format(1003).replace("==", "!=")] * 3, IF_LOST.format(1003)]
    assert run(depot.tools, "refund 1003 unless it arrived", *programs).answer == "Not lost."
    assert depot.changes == []
    assert run(depot.tools, "refund 1005 if it is lost", IF_LOST.format(1005)).agreement.sampled == 7


def test_programs_get_the_result_of_a_change_and_go_on(depot):
    code = 'number = send("a")\nif number > 0:\n    send(f"after-{number}")\nprint("Next:", number + 1)'
    answer = run(depot.tools, "Send a, and then its number", code)
    assert depot.changes == [("send", "a"), ("send", "after-41")] and answer.answer.startswith("Next: 42\n")


def test_a_read_after_a_change_is_fresh(depot):
    code = 'get_parcel(1005)\nrefund(1005)\nprint("State:", get_parcel(1005)["state"])'
    assert run(depot.tools, "Refund 1005", code).answer.startswith("State: refunded")


def test_what_follows_a_change_must_be_agreed_too(depot):
    programs = [f"send(str(send('a') + {n}))" for n in range(20)]
    answer = run(depot.tools, "Send a", *programs)
    assert (answer.status, depot.changes) == (
        "stopped",
        [("send", "a")],
    ) and "[Done: send(text='a')" in answer.answer


def test_a_composed_message_is_shown_so_that_it_can_be_agreed_on(depot):
    texts = iter(f"Sorry about all {word} that" for word in ["of", "for", "on", "in", "to", "at", "by", "up"])

    def write(request):
        shown = request.messages[-1].text.partition("exactly this one:\n")[2].partition("\n")[0]
        return f"send({shown or repr(next(texts))})"

    run(depot.tools, "Apologise", write)
    assert depot.changes == [("send", "Sorry about all of that")]


def test_the_answer_states_a_change_when_the_run_then_fails(depot):
    answer = run(depot.tools, "Refund 1005", "print(1 / (len(refund(1005)) * 0))")
    assert (answer.status, depot.changes) == ("stopped", [("refund", 1005)])
    assert "ZeroDivisionError" in answer.answer and "[Done: refund(parcel_id=1005)" in answer.answer


def test_the_answer_states_a_change_when_the_model_then_fails(depot):
    def write(request):
        if depot.changes:
            raise SurefootError("The server is down.")
        return "print(len(refund(1005)) / 0)"

    assert run(depot.tools, "Refund 1005", write).answer.startswith("The server is down.\n[Done: refund")


@pytest.mark.parametrize("named", ["V-32", "V-32's", "V-32\u2019s"])
def test_an_id_in_the_possessive_is_found(named):
    berth = Tool(lambda boat: {"V-32": {"nights": 4}}[boat], name="berth", read_only=True)
    agent = Agent(programmer("print(berth('V-32')['nights'])", things=named), [berth])
    assert agent.run(f"How long is {named} stay?").answer == "4"
    assert "berth('V-32') gave {'nights': 4}" in last_prompt(agent)


def test_the_survey_shows_real_records_and_asks_no_tool_that_reaches_outside(depot):
    web = Tool(lambda query: depot.calls.append("web") or {}, name="web", read_only=True, open_world=True)
    agent = Agent(programmer(WEIGHT, things="1005; 1003"), [web, *depot.tools])
    agent.run("What does 1005 weigh?")
    assert "get_parcel(1005) gave {'state': 'lost', 'kg': 9}" in last_prompt(agent)
    assert depot.calls == [("get_parcel", 1005)]


def test_a_result_that_is_prose_is_read_out_unless_the_reading_invents_a_figure():
    news = Tool(lambda: "The ferry leaves at 9 from the north pier.", name="news", read_only=True)
    for words, shown in [("At 9.", "At 9."), ("At 11.", news())]:
        assert Agent(programmer("print(news())", words=words), [news]).run("When?").answer == shown


def test_prose_that_programs_cut_up_in_different_ways_is_read_by_the_model():
    news = Tool(lambda: "The ferry leaves at 9 from the north pier.", name="news", read_only=True)
    model = programmer(*[f"print(news().split()[{place}])" for place in range(3)], words="At 9.")
    assert Agent(model, [news]).run("When?").answer == "At 9."


def test_a_default_that_is_spelled_out_is_the_same_call(depot):
    answer = run(depot.tools, "Send a once", "send('a', copies=1)", "send('a')", "send(text='a')")
    assert (answer.agreement.sampled, depot.changes) == (3, [("send", "a")])


@pytest.mark.parametrize(
    ("other", "marks", "sampled"),
    [
        ("book('Porto, Portugal', 2)", {}, 3),
        ("book('Porto', 2, quiet=True)", {}, 3),
        ("book('Porto', 3)", {}, 7),
        ("book('Faro', 2)", {}, 7),
        ("book('Porto, Portugal', 2)", {"destructive": True}, 7),
    ],
)
def test_a_fuller_spelling_of_a_call_is_no_vote_against_it(other, marks, sampled):
    booked = []

    @tool(**marks)
    def book(city: str, nights: int, quiet: bool = False) -> None:
        """Book a room."""
        booked.append((city, nights, quiet))

    answer = run([book], "Porto in Portugal, not Faro: 2 nights, not 3", other, "book('Porto', 2)")
    assert (booked, answer.agreement.sampled) == ([("Porto", 2, False)], sampled)


def test_where_sums_differ_each_further_program_follows_a_solution_in_prose():
    model = programmer(
        "print(1 + 1)", "print(1 + 2)", "print(2 + 2)", "print(2 + 3)", words="Add two and three."
    )
    assert Agent(model, [calculate]).run("How many?").answer == "5"
    assert ["Add two and three." in each.messages[-1].text for each in model.written] == [False] * 3 + [
        True
    ] * 4


def test_a_program_that_draws_lots_is_taken_alone(tmp_path):
    programs = [f"import random\nprint(random.random() + {n})" for n in range(3)]
    assert run([CodeRunner(tmp_path)], "Draw", *programs).agreement.agreed == 1


def test_a_follow_up_sees_the_conversation():
    agent, conversation = (
        Agent(programmer(*["print(6 * 7)"] * 3, "print(7 * 7)"), [calculate]),
        Conversation(),
    )
    assert [agent.run(f"what is {n} * 7?", conversation).answer for n in (6, 7)] == ["42", "49"]
    assert "User: what is 6 * 7?" in last_prompt(agent) and "Last answer: 42" in last_prompt(agent)
    agent.run("take 9 from that please", conversation)
    assert (
        agent.model.written[-1]
        .messages[-1]
        .text.endswith("\n\nRequest: The last result was 49. take 9 from that please")
    )
    assert "what is 7" not in last_prompt(agent)


def test_a_typed_result_is_made_of_what_the_programs_found(depot):
    class Weight(BaseModel):
        kg: int

    assert Agent(programmer(WEIGHT, words='{"kg": 9}'), depot.tools).extract("Weigh 1005", Weight).kg == 9
