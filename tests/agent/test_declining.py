"""A small model's first call: which tools it is shown, and when the call is held back."""

import pytest
from scripted import NO_MORE_TOOLS, ScriptedModel, call

from surefoot.agent import Agent, Aids, Conversation
from surefoot.core import Checked
from surefoot.models import DEFAULT_MODEL
from surefoot.tools import tool
from surefoot.tools.calculator import calculate


@tool
def book(city: str, nights: int, arrival: str = "") -> str:
    """Book a hotel."""
    return "booked"


@tool
def fly(day: str, seats: list[int]) -> str:
    """Book a flight."""
    return "booked"


@tool
def search(query: str) -> str:
    """Search the notes."""
    return "nothing"


@tool
def list_files(path: str = ".") -> str:
    """List a folder."""
    return "a.txt"


def doubting(written, no, doubt=0.01, **options):
    """`no` is the odds of "no" when the model is asked whether the tool would help."""

    def choose(request, options):
        if options[0].startswith("Yes"):
            return {options[0]: 1 - no, options[1]: no}
        return NO_MORE_TOOLS if "then" in options[0] else f"use {written.name}"

    model = ScriptedModel(lambda request: written if request.tools else "Done.", choose)
    model.name, model.doubt = DEFAULT_MODEL, doubt
    return Agent(model, [book, fly, search, list_files, calculate], **options)


@pytest.mark.parametrize(
    ("asked", "written", "passes", "declined"),
    [
        ("Three nights in Oslo", call("book", city="Oslo", nights=3), 0.3, 0.4),
        ("A night in Oslo", call("book", city="Oslo", nights=1, arrival="18:00"), 0.3, 0.4),
        ("Is Oslo nice?", call("book", city="Oslo", nights=3), 0.05, 0.15),
        ("Seats 4-5 on 9 March 2031", call("fly", day="2031-03-09", seats=[4, 5]), 0.3, 0.4),
        ("Seats 4-5 on 9 March 2031", call("fly", day="2031-03-09", seats=[4, 6]), 0.05, 0.15),
        ("2 weeks in Oslo", call("book", city="Oslo", nights=14), 0.3, 0.4),
        ("Order me a large pizza", call("search", query="food"), 0.3, 0.4),
    ],
)
def test_less_doubt_holds_back_a_call_whose_figures_are_guessed(asked, written, passes, declined):
    assert doubting(written, passes).run(asked).tool_calls
    assert doubting(written, declined, doubt=0.0005).run(asked).tool_calls
    *events, last = doubting(written, declined).stream(asked)
    assert (last.answer.answer, last.answer.tool_calls) == ("Done.", [])
    assert [event.check for event in events if isinstance(event, Checked)] == ["fit"]
    assert doubting(written, declined, aids=Aids(relevance=False)).run(asked).tool_calls


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("when is the essay due", call("search", query="essay due date")),
        ("what did she tell us to read for class 12", call("search", query="12")),
        ("How many seconds has a day?", call("calculate", expression="24*3600")),
        ("what have I got here", call("list_files")),
    ],
)
def test_a_call_that_passes_the_request_on_needs_nothing_or_only_reads_is_never_held_back(asked, written):
    assert doubting(written, 1).run(asked).tool_calls


def test_the_doubt_of_another_model_is_not_read():
    agent = doubting(call("book", city="Oslo", nights=3), 1)
    agent.model.name = "org/other"
    assert agent.run("Is Oslo nice?").tool_calls


def test_a_follow_up_is_held_back_only_for_figures_that_the_conversation_lacks():
    def calls_after_booking(written):
        conversation = Conversation()
        doubting(call("book", city="Oslo", nights=3), 0).run("3 nights in Oslo", conversation)
        return doubting(written, 1).run("and the same in Bergen", conversation).tool_calls

    assert calls_after_booking(call("book", city="Bergen", nights=3))
    assert not calls_after_booking(call("book", city="Bergen", nights=8))


def test_a_close_rival_is_shown_in_full_and_may_win():
    def choose(request, options):
        odds = [0, 0, 0, 1] if "then" in options[0] else [0.25, 0.7, 0.05, 0]
        return dict(zip(options, odds, strict=True))

    model = ScriptedModel(lambda r: call("book", city="Oslo", nights=3) if r.tools else "Done.", choose)
    assert Agent(model, [book, fly, search]).run("3 nights in Oslo").tool_calls[0].name == "book"
    assert model.requests[1].tools == [fly.spec, book.spec]
