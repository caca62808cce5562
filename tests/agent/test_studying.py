"""Overviews, summaries, quizzes and flash cards."""

import csv
import html
import re

import pytest
from notes_model import quotes, reader

from surefoot.agent import Conversation, Limits
from surefoot.agent.notes.quiz import flash_cards
from surefoot.core import CallContext, SurefootError

SUMMARY, QUIZ, MARK = "summary", "quiz", "reply"


def first_sentence(prompt):
    return re.search(r"^[A-Z].*?\.", prompt.partition("\n")[2], re.MULTILINE)[0]


def chapter(sections, edited=None):
    filler = "The keeper trims the wick and polishes the lens before dusk falls. " * 18
    return "".join(
        f"## Part {n}\n\nLamp {n} burns {'gas' if n == edited else 'oil'}. {filler}\n\n"
        for n in range(sections)
    )


def test_an_overview_names_each_note_with_its_headings(assistant, notes):
    (notes / "runs.csv").write_text("run,loss\na,1\n")
    answer = assistant(reader(route="overview")).run("what's in my notes?")
    assert "`lecture01.md`: Project model; Architecture; Optimizers; Team" in answer.answer
    assert "`runs.csv`: a table of run | loss" in answer.answer and len(answer.citations) == 2


def test_every_note_that_mentions_a_thing_is_listed(assistant, notes):
    for number in range(25):
        (notes / f"n{number}.md").write_text(f"Day {number} was long. We tried dropout.")
    answer = assistant(reader(route="mention", subject="dropout")).run("which of my notes mention dropout?")
    assert quotes(answer) == ["We tried dropout."] * 25 and "lecture01" not in answer.answer
    assert assistant(reader(route="mention", subject="zebras")).run("and zebras?").status == "not_in_notes"


@pytest.mark.parametrize(("subject", "lamps"), [("lamps.md", 5), ("coast", 5), ("part 3", 1)])
def test_a_summary_covers_a_file_a_folder_or_a_section(assistant, notes, subject, lamps):
    (notes / "coast").mkdir()
    (notes / "coast" / "lamps.md").write_text("---\ntags: [Zebra.]\n---\n" + chapter(5))
    answer = assistant(reader(first_sentence, route=SUMMARY, subject=subject)).run(f"summarise {subject}")
    assert (
        answer.answer.count("burns oil. [") == lamps == len(quotes(answer)) and "Zebra" not in answer.answer
    )


def test_a_long_summary_reads_everything_within_the_usual_limits_and_is_folded(assistant, notes):
    (notes / "lamps.md").write_text(chapter(40))
    model, progress = reader(first_sentence, route=SUMMARY, subject="lamps"), []
    answer = assistant(model, limits=Limits(tokens=40)).run(
        "sum up lamps", context=CallContext(progress.append)
    )
    assert all(f"Lamp {n} burns" in "".join(model.read[:40]) for n in range(40))
    assert len(quotes(answer)) == len(model.read) - 40 == 7
    assert [each.done for each in progress if each.task == "Summarising"] == list(range(0, 40, 4))


def test_only_a_changed_part_is_summarised_again_and_its_citations_follow_the_lines(assistant, notes):
    (notes / "lamps.md").write_text(chapter(6))
    assistant(reader(first_sentence, route=SUMMARY, subject="lamps")).run("sum up lamps")
    (notes / "lamps.md").write_text("\n\n" + chapter(6, edited=2))
    model = reader(first_sentence, route=SUMMARY, subject="lamps")
    assert quotes(assistant(model).run("sum up lamps"))[1:3] == ["Lamp 1 burns oil.", "Lamp 2 burns gas."]
    assert len(model.read) == 1


def test_where_a_summary_invents_a_quote_stands_in(assistant):
    answer = assistant(reader("The encoder has 96 heads.", route=SUMMARY, subject="lecture 1")).run(
        "sum it up"
    )
    assert "96" not in answer.answer and f'"{quotes(answer)[0]}"' in answer.answer


def examiner(**options):
    def write(prompt):
        fact = first_sentence(prompt)
        return f"What about {fact[:-1]}?" if "quiz question" in prompt else fact

    return reader(write, subject="lecture 1", **options)


def test_a_quiz_asks_waits_marks_explains_and_does_not_repeat_itself(assistant):
    agent = assistant(examiner(route=[QUIZ, MARK, MARK, QUIZ], says={"wrote: 24": "No", "wrote: yes": "Yes"}))
    conversation = Conversation()
    asked = agent.run("quiz me on lecture 1", conversation)
    assert asked.answer.endswith("?") and not asked.citations
    wrong = agent.run("24", conversation)
    assert wrong.answer.startswith(f"Not quite. {quotes(wrong)[0]} [1]\n\nNext: What about")
    assert agent.run("yes", conversation).answer.startswith("Right. ")
    assert agent.run("quiz me on lecture 1", conversation).answer == "I have no further question on this."
    assert len({each.card.question for each in conversation.exchanges[:3]}) == 3


def test_no_quiz_is_made_up_on_a_topic_that_the_notes_lack(assistant):
    assert (
        assistant(reader(route=QUIZ, subject="volcanoes", enough=0.0)).run("quiz me").status == "not_in_notes"
    )


def test_flash_cards_keep_the_notes_text_as_text(assistant, notes):
    fact = 'Tags such as <b onclick="x">, [sound:a.mp3] and {{c1::this}}\tare plain & safe.'
    (notes / "lecture01.md").write_text(fact)
    conversation = Conversation()
    with pytest.raises(SurefootError, match="no quiz questions"):
        flash_cards(conversation.exchanges)
    assistant(reader("=What is #1?", fact, route=QUIZ, subject="lecture 1")).run("quiz me", conversation)
    lines = flash_cards(conversation.exchanges).splitlines()
    [[front, back]] = csv.reader(lines[3:], "excel-tab")
    assert lines[:2] == ["#separator:tab", "#html:true"] and front.startswith("&#61;")
    assert html.unescape(front) == "=What is #1?" and html.unescape(back).startswith(fact)
    assert not re.search(r"<(?!br>)|\[|{", back)
