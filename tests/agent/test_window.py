import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import ScriptedModel, call, in_order, programmer

from surefoot.agent import Agent, Conversation
from surefoot.agent.loop import DEFAULT_INSTRUCTIONS
from surefoot.agent.planner.examples import INSTRUCTIONS
from surefoot.agent.window import EARLIER_TURNS_CUT, Prompt, clip, fit
from surefoot.core import AssistantMessage, Request, SystemMessage, ToolMessage, UserMessage
from surefoot.tools import tool

RULES = SystemMessage("The rules.")


@pytest.mark.parametrize("filler", ["a line of prose ", "0123456789 ", "漢字🙂"])
def test_forty_turns_and_a_huge_result_fit_a_small_window(smallest, filler):
    @tool(read_only=True)
    def read_log() -> str:
        """Read the whole log."""
        return f"START {filler * (200_000 // len(filler.encode()))} END"

    def wants_log(request):
        return request.messages[-1].text.endswith("Read the log.")

    def reply(request):
        return call("read_log") if wants_log(request) else "A fairly long answer, as these go. " * 8

    count = smallest.count_tokens
    model = ScriptedModel(reply, context_window=2048, count_tokens=count)
    agent, conversation = Agent(model, [read_log]), Conversation()
    for turn in range(40):
        question = "Read the log." if turn == 20 else f"Tell me more about topic {turn}."
        assert agent.run(question, conversation).status == "answered"
        *_, request = model.requests
        texts = [message.text for message in request.messages]
        assert texts[0] == DEFAULT_INSTRUCTIONS and any(text.endswith(question) for text in texts[-3:])
        assert request.tools == [read_log.spec]
        assert "topic 0." in texts[1] or texts[1].startswith(EARLIER_TURNS_CUT)
        if turn == 20:
            assert (
                texts[-1].startswith("START") and "characters cut" in texts[-1] and texts[-1].endswith("END")
            )
    assert texts[1].startswith(EARLIER_TURNS_CUT) and "topic 38." in texts[-3]
    assert all(count(request) + request.max_tokens <= 2048 for request in model.requests)


def test_the_planners_prompts_fit_a_small_window_too(smallest):
    @tool(read_only=True)
    def read_log() -> dict:
        """Read the whole log."""
        return {"text": "0123456789 " * 20_000}

    model = programmer("read_log().lines", "print(read_log().text[:150_000])", words="It is long.")
    model.context_window, model.count_tokens = 2048, smallest.count_tokens
    agent, conversation = Agent(model, [read_log]), Conversation()
    for turn in range(3):
        answer = agent.run(f"Topic {turn}. " * 40, conversation)
        assert answer.status == "answered", answer.answer
        conversation.exchanges += conversation.exchanges[-1:] * 13
    rules, *_, ask = model.written[-1].messages
    assert rules.text == INSTRUCTIONS and "- read_log(" in ask.text and EARLIER_TURNS_CUT in ask.text
    assert all(model.count_tokens(request) + request.max_tokens <= 2048 for request in model.requests)


def turns(sizes):
    return [[UserMessage(f"question {n}"), AssistantMessage("a" * size)] for n, size in enumerate(sizes)]


def fitted(history, current, window=1024):
    model = ScriptedModel(in_order(""), context_window=window)
    request = fit(model, Prompt([RULES], current, history), Request())
    assert model.count_tokens(request) + request.max_tokens <= window
    return request.messages


@given(st.lists(st.integers(0, 5000), max_size=30), st.lists(st.integers(0, 50_000), max_size=5))
def test_any_prompt_keeps_its_instructions_its_question_and_whole_recent_turns(answers, results):
    history = turns(answers)
    current = [UserMessage("now"), *(ToolMessage("r" * size, "id", "read") for size in results)]
    rules, *messages = fitted(history, current)
    kept, question = messages[: -len(current)], messages[-len(current)]
    everything = [message for turn in history for message in turn]
    assert rules == RULES and question.text.endswith("now") and len(kept) % 2 == 0
    assert kept[1:] == everything[len(everything) - len(kept) :][1:]
    assert messages[0].text.startswith(EARLIER_TURNS_CUT) == (len(kept) < len(everything))
    for before, after in zip(current[1:], messages[len(kept) + 1 :], strict=True):
        assert after == before or "characters cut" in after.text
    if answers and answers[-1] + sum(results) < 2900:
        assert kept, "the last turn fits, and a follow-up needs it"


def test_the_cut_stays_put_for_several_turns_so_that_the_cache_is_reused():
    history = turns([100] * 60)
    openings = {fitted(history[:count], [UserMessage("now")])[1].text for count in range(30, 60)}
    assert 1 < len(openings) <= 5


@given(st.text(), st.integers(0, 40))
def test_a_clip_keeps_both_ends_and_counts_what_it_cut(text, limit):
    head, tail = limit * 3 // 4, limit // 4
    cut = f"{text[:head]}\n[... {len(text) - head - tail} characters cut ...]\n{text[::-1][:tail][::-1]}"
    assert clip(text, limit) == (text if len(text) <= limit else cut)
