import json
from types import SimpleNamespace

import pytest
from scripted import ScriptedModel, in_order

from surefoot.agent import Agent
from surefoot.core import Answer, CallContext, CallSummary, Citation, SurefootError
from surefoot.evals.runner import run_suite
from surefoot.evals.suite import Setup
from surefoot.evals.suites.notes_qa import FOLLOW_UPS, NOTES_QA, Label, is_right


def said(text, status="answered", **more):
    return Answer(status=status, answer=text, **more)


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        (1411381, "It is 1,411,381.", "It is 14113810."),
        (23, "on days 20-23", "it is -23"),
        (-4, "it is −4", "it is 4"),
        (200, "max(1000,200)", "1,200"),
        (256.0, "256.0", "256.4"),
        (0.659, "0.6590012", "0.66"),
        (1e-05, "1e-05", "0.0001"),
        (2**64, str(2**64), str(2**64 + 1)),
    ],
)
def test_a_value_must_be_stated(value, right, wrong):
    assert is_right(Label(value=value), said(right))
    assert not is_right(Label(value=value), said(wrong))
    assert not is_right(Label(value=value), said(right, "stopped"))


def test_only_the_result_of_a_calculation_counts():
    answer = said(
        "256 * 2 = 512", tool_calls=[CallSummary(name="calculate", arguments={"expression": "256 * 2"})]
    )
    assert is_right(Label(value=512), answer) and not is_right(Label(value=256), answer)


def test_each_group_needs_a_string_that_starts_a_word_in_a_short_answer():
    label = Label(accept=[["sigmoid"], ["RNN", "recurrent"]])
    assert is_right(label, said("Sigmoids and (rnns)."))
    assert not is_right(label, said("Sigmoids.")) and not is_right(label, said("Sigmoid, nonrecurrent."))
    assert is_right(label, said("sigmoid RNN" + " pad" * 98))
    assert not is_right(label, said("sigmoid RNN" + " pad" * 99))


def test_an_unanswerable_question_goes_by_the_status():
    label = Label(kind="unanswerable")
    assert [
        is_right(label, said("Not there.", status)) for status in ("not_in_notes", "answered", "stopped")
    ] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("label", [{}, {"accept": [[""]]}, {"accept": [[]]}])
def test_a_label_that_cannot_tell_right_from_wrong_is_refused(tmp_path, label):
    (data := tmp_path / "data.jsonl").write_text(json.dumps({"id": 1, "question": "Why?", **label}))
    with pytest.raises(SurefootError, match=r"line 1: .*accept"):
        NOTES_QA.load(data)


def test_a_dialogue_is_scored_on_its_last_answer_and_its_quotes_are_read_from_the_file(tmp_path):
    (note := tmp_path / "note.md").write_text("The sky is blue.\n")

    def policy(turn):
        """Says all that it was asked in this conversation, and quotes the last of it."""
        yield from ()
        asked = " ".join([*(each.question for each in turn.history), turn.question])
        return said(
            asked, citations=[Citation(path=str(note), start_line=1, end_line=1, quote=turn.question)]
        )

    rows = [
        {"id": "a", "turns": ["sky", "blue"], "accept": [["sky blue"]]},
        {"id": "b", "turns": ["green"], "accept": [["sky"]]},
    ]
    (data := tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    index, agent = SimpleNamespace(close=lambda: None), Agent(ScriptedModel(in_order("")), policy=policy)
    setup = Setup(
        data,
        [note],
        tmp_path,
        lambda roots: index,
        lambda index: agent,
        CallContext(),
        base_agent=lambda: agent,
    )
    metrics = run_suite(FOLLOW_UPS, setup, {}, tmp_path / "logs").metrics
    assert [metrics[name].value for name in ("right", "answered_wrongly", "inexact_quotes")] == [0.5] * 3
