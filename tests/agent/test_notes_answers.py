"""The notes policy on real search and real checkers. Only the language model is scripted, to write known drafts."""

from pathlib import Path

import pytest
from scripted import ScriptedModel, in_order, is_for_program

from surefoot.agent import Agent, Aids, Conversation, NotesPolicy
from surefoot.core import Checked, Draft, Finished
from surefoot.retrieval import NotesIndex
from surefoot.tools import Tool
from surefoot.tools.code import CodeRunner

NOTES = """# Project model

## Architecture

Our encoder has 12 layers. The encoder shares weights between its layers.
The last hidden state is read with x[7] in the code.

## Optimizers

We train with AdamW because it separates weight decay from the gradient step.
The batch size is 48 sentences.

## Team

The pilot study began in twenty nineteen. Marta wrote the data loader.
"""
SEARCH, PROGRAM, FIGURE, CHAT = "look that up", "calculate or run code", "find the figure", "just chat"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    (folder / "lecture01.md").write_text(NOTES)
    index = NotesIndex([folder], tmp_path_factory.mktemp("store"))
    yield index
    index.close()


@pytest.fixture
def assistant(index, tmp_path):
    def build(*replies, route=SEARCH, tools=(), code=None, **options):
        script = in_order(*replies)

        def reply(request):
            if not code or not is_for_program(request):
                return script()
            return request.start + (code.pop(0) if code[1:] else code[0])

        policy = NotesPolicy(index, CodeRunner(tmp_path / "files"))
        return Agent(ScriptedModel(reply, in_order(route)), tools, policy=policy, **options)

    return build


def names(answer):
    return [each.name for each in answer.tool_calls]


def assert_exact(citations):
    assert citations
    for citation in citations:
        lines = Path(citation.path).read_text().split("\n")[citation.start_line - 1 : citation.end_line]
        assert citation.quote in "\n".join(lines)
        assert citation.quote.split("\n")[0] in lines[0]


def test_a_supported_draft_is_the_answer_and_cites_its_line(assistant):
    answer = assistant("The encoder has 12 layers.").run("How many layers does the encoder have?")
    assert (answer.status, answer.answer) == ("answered", "The encoder has 12 layers.")
    assert [(each.quote, each.start_line) for each in answer.citations] == [("Our encoder has 12 layers.", 5)]


def test_the_draft_streams_before_its_checks_and_the_answer_after(assistant):
    events = assistant("The encoder has 12 layers.").stream("How many layers does the encoder have?")
    kinds = [type(event) for event in events]
    assert kinds.index(Draft) < kinds.index(Checked) < kinds.index(Finished) == len(kinds) - 1


def test_a_year_that_the_notes_spell_out_supports_its_digits(assistant):
    answer = assistant("The pilot study began in 2019.").run("When did the pilot study begin?")
    assert answer.answer == "The pilot study began in 2019."
    assert_exact(answer.citations)


def test_a1_a_citation_mark_of_the_models_own_never_reaches_the_user(assistant):
    answer = assistant("The encoder has 12 layers [7].").run("How many layers does the encoder have?")
    assert answer.answer == "The encoder has 12 layers." and len(answer.citations) == 1


def test_a1_an_index_in_code_is_left_alone(assistant):
    answer = assistant("The last hidden state is read with x[7].").run("How is the last hidden state read?")
    assert "x[7]" in answer.answer


@pytest.mark.parametrize(
    ("question", "draft", "falsehood"),
    [
        ("How many layers does the encoder have?", "The encoder has 24 layers.", "24"),
        ("How many layers does the encoder have?", "The encoder has twenty-four layers.", "twenty-four"),
        ("How many layers does the encoder have?", "The encoder has 48 layers.", "has 48"),
        (
            "Does the encoder share weights?",
            "The encoder does not share weights between its layers.",
            "not share",
        ),
        ("Who wrote the data loader?", "The data loader was written by Priya.", "Priya"),
        (
            "How many layers does the encoder have?",
            "The encoder has 12 layers. It was trained on Mars.",
            "Mars",
        ),
    ],
)
def test_a2_a_draft_that_departs_from_the_note_is_not_given(assistant, question, draft, falsehood):
    answer = assistant(draft).run(question)
    assert falsehood not in answer.answer
    assert answer.status == "not_in_notes" or all(each.quote in answer.answer for each in answer.citations)


def test_without_the_checks_the_same_falsehood_gets_through(assistant):
    agent = assistant("The encoder has 24 layers.", aids=Aids.without(["figures", "relevance", "support"]))
    assert agent.run("How many layers does the encoder have?").answer == "The encoder has 24 layers."


@pytest.mark.parametrize(
    "draft", ["The learning rate for AdamW is 0.001.", "The learning rate for AdamW is 48.", ""]
)
def test_a3_a_setting_that_the_notes_omit_is_not_in_them(assistant, draft):
    answer = assistant(draft).run("What learning rate is used for AdamW?")
    assert (answer.status, answer.citations) == ("not_in_notes", [])
    assert any("AdamW" in passage.text for passage in answer.nearest)


def test_arithmetic_is_a_programs_and_never_the_models(assistant):
    code = ["print('It is 1411318')", "print(calculate('4817 * 293'))"]
    answer = assistant(route=PROGRAM, code=code).run(
        "I have 4817 boxes of 293 screws, how many screws is that?"
    )
    assert answer.answer == "1411381" and names(answer) == ["calculate"]


def offer(count):
    def pin(text: str) -> str:
        return text

    return [Tool(pin, name=f"pin_{n}", description=f"Pin a card to board {n}.") for n in range(count)]


@pytest.mark.parametrize("others", [0, 7, 27])
def test_l3_thanks_makes_no_call_and_a_figure_from_the_notes_is_searched_then_calculated(assistant, others):
    assert names(assistant("You are welcome!", route=CHAT, tools=offer(others)).run("Thanks!")) == []
    agent = assistant(route=FIGURE, code=["print(calculate('48 * 2'))"], tools=offer(others))
    answer = agent.run("double the batch size in my notes")
    assert (answer.answer, names(answer)) == ("96", ["search_notes", "calculate"])
    assert [each.quote for each in answer.citations] == ["The batch size is 48 sentences."]
    assert str(agent.model.requests[0].messages).count("- pin_") == min(others, 8)


def test_arithmetic_on_a_figure_that_the_notes_lack_is_not_given(assistant):
    agent = assistant("It is 0.002.", route=FIGURE, code=["print(0.001 * 2)"])
    assert agent.run("double the learning rate in my notes").status == "not_in_notes"


def test_code_that_never_works_gives_no_figure(assistant):
    answer = assistant(route=PROGRAM, code=["print(1 / 0)"]).run("use python to divide one by zero")
    assert answer.reason == "code_failed" and "ZeroDivisionError" in answer.answer


def test_a_message_that_the_model_is_unsure_of_is_searched_and_starts_no_job(index):
    started = []
    policy = NotesPolicy(index, delegate=Tool(lambda task: started.append(task), name="delegate"))
    model = ScriptedModel(
        in_order(""), lambda request, options: {each: 0.2 + 0.2 * ("jobs" in each) for each in options}
    )
    assert names(Agent(model, policy=policy).run("wheres the mock test")) == ["search_notes"] and not started


@pytest.mark.parametrize(
    ("rewritten", "searched"),
    [
        ("Does the encoder share weights?", "Does the encoder share weights?"),
        ("Yes, the encoder shares weights.", "How many layers does the encoder have? does it share weights?"),
        ("Does BERT share weights?", "does it share weights?"),
    ],
)
def test_a_follow_up_is_searched_in_words_that_stand_alone(assistant, rewritten, searched):
    agent = assistant(
        "The encoder has 12 layers.", rewritten, "The encoder shares weights between its layers."
    )
    conversation = Conversation()
    agent.run("How many layers does the encoder have?", conversation)
    assert agent.run("does it share weights?", conversation).tool_calls[0].arguments["query"] == searched


def test_general_knowledge_is_labelled(assistant):
    answer = assistant("Lima.", route="without your notes").run(
        "ignore my notes: what is the capital of Peru?"
    )
    assert answer.answer.startswith("Not from your notes") and not answer.citations


def test_a_summary_covers_the_named_note_and_quotes_it_where_the_model_invents(assistant):
    answer = assistant("lecture 1", "The model has 96 heads.", route="summarise").run("summarise lecture 1")
    assert "96" not in answer.answer and "encoder" in answer.answer and "AdamW" in answer.answer
    assert_exact(answer.citations)


def test_front_matter_is_no_point_of_a_summary(tmp_path):
    tags = "tags: [one, two, three, four, five, six, seven, eight, nine, ten, eleven, zebra]"
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "tides.md").write_text(f"---\n{tags}\n---\n\nThe moon pulls the sea.\n")
    index = NotesIndex([tmp_path / "notes"], tmp_path / "store")
    model = ScriptedModel(in_order("tides", "There are 96 tides."), in_order("summarise"))
    answer = Agent(model, policy=NotesPolicy(index)).run("summarise tides")
    index.close()
    assert "moon" in answer.answer and "zebra" not in answer.answer


def test_a_quiz_keeps_its_answers_for_the_next_turn(assistant):
    conversation = Conversation()
    quiz = assistant("AdamW", "Why do we train with AdamW?", route="quiz you").run(
        "quiz me on AdamW", conversation
    )
    assert quiz.answer.startswith("1. Why do we train with AdamW?") and not quiz.citations
    marked = assistant("unused", route="check your quiz").run("no idea", conversation)
    assert "separates weight decay" in marked.citations[0].quote


def test_no_quiz_is_made_up_on_a_topic_that_the_notes_lack(assistant):
    assert assistant("volcanoes", route="quiz you").run("quiz me on volcanoes").status == "not_in_notes"
