from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.models.reply_text import ReplyText


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("\n<think>it may STOP</think>\n\nYes <b> STOP no", "Yes <b> "),
        ("</think>Yes", "Yes"),
        ("<think>never closed", ""),
        ("Models write <think> and </think> tags. STO", "Models write <think> and </think> tags. STO"),
        ("<thin", "<thin"),
        ("<\u200bthink> was quoted", "<think> was quoted"),
    ],
)
@given(cuts=st.lists(st.integers(0, 50)))
def test_the_reply_is_the_same_however_it_is_cut_into_pieces(written, expected, cuts):
    text = ReplyText(["STOP", ""])
    shown = [text.add(written[start:end]) for start, end in pairwise([0, *sorted(cuts), None])]
    assert "".join(shown) + text.finish() == text.text == expected
