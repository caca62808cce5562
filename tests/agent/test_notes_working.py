from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.agent.notes.names import unsupported_names
from surefoot.agent.notes.working import as_expression, as_typed, value_of


@pytest.mark.parametrize(
    ("working", "expression"),
    [
        ("The share is 3 / 7 = 0.44.\nIn percent that is 0.44 * 100 = 44%.", "(3 / 7) * 100"),
        ("The cost is $1,200 * 3 = $3,500.", "1200 * 3"),
        ("Sum: 4 + 5 = 9, so the mean is 9 / 2 = 4.5", "(4 + 5) / 2"),
        ("The total = 6 * 7 = 41", "6 * 7"),
        ("The change is 5 - 8 = -3.\nTwice that is -3 * 2 = -6.", "-(-(5 - 8)) * 2"),
        ("The answer is 12.", None),
        ("That is 5 boxes * 3 + 2 = 17", "5 * 3 + 2"),
        ("That is 5 boxes - 3 + 2 = 4", "5 - 3 + 2"),
        ("She earns $12/hour * 37 hours a week = $454.", "12 * 37"),
        ("That is 5 big boxes * 3 + 2 = 5", None),
        ("That is 3 million people * 2 = 6 million", None),
        ("First 2 + 3 = 5.\nThen 5 pens * 4 days = 20.", "(2 + 3) * 4"),
        ("First 2 + 3 = 5.\nThen 5 * the days = 20.", None),
    ],
)
def test_working_becomes_one_expression_or_none(working, expression):
    assert as_expression(working, ()) == expression


def test_a_result_that_equals_a_given_figure_does_not_replace_it():
    assert as_expression("A is 2 + 4 = 7.\nB is 7 * 10 = 70.", {Decimal(7)}) == "7 * 10"


@given(st.lists(st.tuples(st.sampled_from("+-*"), st.integers(1, 99)), min_size=1, max_size=6))
def test_the_models_own_sums_never_reach_the_result(steps):
    lines, claimed, true = [], 100, 100
    for number, (operator, operand) in enumerate(steps):
        lines.append(f"Next is {claimed} {operator} {operand} = {1000 + number}.")
        claimed, true = (
            1000 + number,
            {"+": true + operand, "-": true - operand, "*": true * operand}[operator],
        )
    assert value_of(as_expression("\n".join(lines), ())) == str(true)


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ("what is 2^10?", "2^10"),
        ("square root of 81", "square root of 81"),
        ("what is 1/0?", "1/0"),
        ("42", None),
        ("what is 3D?", None),
    ],
)
def test_only_a_whole_calculation_is_taken_as_typed(message, typed):
    assert as_typed(message) == typed


def test_names_must_be_in_the_sources_give_or_take_spelling():
    text = "The RNNs of Jürgen use LayerNorm, says Katherine. They met in Oslo."
    assert unsupported_names(text, ["an rnn by jurgen with layer norm", "Katharine"]) == ["Oslo"]
