from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.retrieval import sentence_spans
from surefoot.retrieval.sentences import split_sentences


@pytest.mark.parametrize(
    "text, expected",
    [
        ("It works. Does it? Yes!", ["It works.", "Does it?", "Yes!"]),
        ("See Fig. 2, e.g. the left half. Use v2.4.1.", ["See Fig. 2, e.g. the left half.", "Use v2.4.1."]),
        ('He said "stop." we did', ['He said "stop."', "we did"]),
        ("- first item\n- second item\n1. Third item", ["- first item", "- second item", "1. Third item"]),
        ("A line that was wrapped\nby hand. Next.", ["A line that was wrapped\nby hand.", "Next."]),
        ("It was made by\nAda in 1843.", ["It was made by\nAda in 1843."]),
        ("A title\nThe body starts here", ["A title", "The body starts here"]),
        ("x = 1. + y  # a start. An end\ny = f(x)", ["x = 1. + y  # a start. An end", "y = f(x)"]),
        ("```\nfor a in b or\nprint a. b\n```", ["```", "for a in b or", "print a. b", "```"]),
        ("学习率很小。梯度消失了。", ["学习率很小。", "梯度消失了。"]),
        (" \n ", []),
    ],
)
def test_text_is_split_as_a_reader_would(text, expected):
    assert [text[start:end] for start, end in sentence_spans(text)] == expected


@given(st.text(alphabet='aB1 .!,\n\t-#`。=("') | st.text())
def test_spans_are_ordered_and_leave_out_only_white_space(text):
    spans = sentence_spans(text)
    assert all(left[1] <= right[0] for left, right in pairwise(spans))
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())


def test_a_text_that_begins_inside_a_code_block_has_prose_after_the_fence():
    text = "total += 1\n```\nIt counts\nthe rows. Then it ends."
    found = [(text[start:end], is_fenced) for start, end, is_fenced in split_sentences(text, in_fence=True)]
    assert found[:2] == [("total += 1", True), ("```", True)]
    assert found[-1] == ("Then it ends.", False)
