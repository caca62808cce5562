from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.agent.checks.figures import known_figures, unsupported_figures

SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
TENS = "- - twenty thirty forty fifty sixty seventy eighty ninety"


def spoken(number):
    for size, word in [(10**6, "million"), (1000, "thousand"), (100, "hundred")]:
        if number >= size:
            return f"{spoken(number // size)} {word}" + (f" {spoken(number % size)}" if number % size else "")
    if number < 20:
        return SMALL.split()[number]
    return TENS.split()[number // 10] + (f"-{spoken(number % 10)}" if number % 10 else "")


def is_supported(reply, source):
    return not unsupported_figures(reply, [source])


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ("1411381", "1,411,381", "1,411,318"),
        ("1411381", "about 1.4 million", "about 1.5 million"),
        ("7 billion weights", "7B", "7M"),
        ("published in twenty seventeen", "in 2017", "in 2016"),
        ("three sixty-five days", "365 days", "65 days"),
        ("12 layers", "twelve layers", "twenty-four layers"),
        ("0.659", "65.9%", "6.59%"),
        ("15 percent", "0.15", "0.015"),
        ("0.9", "0.90", "1"),
        ("3e-4", "0.0003", "0.003"),
        ("10⁴", "10^4", "104"),
        ("-5", "it is −5", "it is 5"),
        ("-5", "it is minus five", "it is five"),
        ("5", "5", "negative five"),
        ("pages 10-12", "page 12", "page -12"),
        ("2024-03-05", "March 5, 2024", "March 6, 2024"),
        ("2024-03-05", "2024-03-05", "2024-05-03"),
        ("2024-03-05T09:30:00", "at 9:30", "at 9:05"),
        ("from 4:05 to 5:30", "at 4:05", "at 4:30"),
        ("version 2.4.1, 2 days old", "v2.4.1", "v2.4.2"),
        ("[100,200]", "100 and 200", "300"),
        ("two steps", "1. Mix\n2. Bake\n3. Eat the first one", "24. That is all"),
        ("٤٢", "42", "24"),
    ],
)
def test_a_figure_is_known_in_any_spelling_and_a_changed_one_is_not(source, right, wrong):
    assert unsupported_figures(right, [source]) == []
    assert unsupported_figures(wrong, [source]) != []


@given(st.integers(2, 10**9 - 1))
def test_a_spoken_number_is_the_same_as_its_digits(number):
    assert is_supported(f"It is {number:,}.", f"we had {spoken(number)} of them")
    assert is_supported(f"It is {spoken(number)}.", str(number))
    assert not is_supported(f"It is {number + 1}.", f"we had {spoken(number)} of them")


@given(st.integers(-(10**60), 10**60))
def test_a_whole_number_must_be_exact_with_its_sign(number):
    assert is_supported(f"{number:,}", str(number))
    assert not is_supported(str(number + 1), str(number))
    assert is_supported(str(-number), str(number)) == (number == 0)


@given(st.decimals(1, 10**6, places=6), st.integers(1, 5))
def test_rounding_is_allowed_and_a_wrong_last_digit_is_not(value, places):
    rounded = round(value, places)
    assert is_supported(f"{rounded}", f"{value}")
    assert not is_supported(f"{rounded + Decimal(2).scaleb(-places)}", f"{value}")


@given(st.decimals("0.1", 1, places=4))
def test_a_share_is_its_percentage(share):
    assert is_supported(f"{share * 100:.2f}%", f"{share}") and is_supported(
        f"{share}", f"{share * 100} percent"
    )


PIECES = [*"0159.,_-−:%eEkM \n²½٤\ud800\0", "one", "twenty", "hundred", " million", "point ", "negative "]


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_odd_text_never_crashes(text):
    assert all(figure.is_finite() for figure in known_figures([text]))
    assert len(unsupported_figures(text, [text])) <= len(unsupported_figures(text, []))


@pytest.mark.parametrize("piece", ["9", "\n", " ", "1.", "1,000", "12 34 ", "twenty ", "1.5 ", "1:"])
def test_a_long_run_of_one_thing_is_handled(piece):
    text = piece * (200_000 // len(piece))
    assert "77.7" in unsupported_figures(f"{text} and 77.7", [text])
