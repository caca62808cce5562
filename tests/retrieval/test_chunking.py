import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.retrieval import Embedder
from surefoot.retrieval.chunking import MAX_CHUNK_CHARS, chunk_section
from surefoot.retrieval.document import Section

EMBEDDER = Embedder()
WORDS = ["gradient", "loss", "layer", "weight", "bias", "noise", "batch", "token", "scale", "depth"]


def chunks_of(text, heading=None, token_limit=256):
    return chunk_section(Section(text, 10, heading), EMBEDDER.count_tokens, token_limit)


def sentences(count):
    rng = random.Random(0)
    return [" ".join(rng.choices(WORDS, k=rng.randint(5, 20))).capitalize() + "." for _ in range(count)]


@given(
    st.lists(st.sampled_from([*sentences(5), "\n", "\n\n", " ", "- item", "x" * 700, "梯度" * 90, "Title"]))
)
def test_chunks_join_to_the_exact_text_and_know_their_lines(parts):
    text = "".join(parts)
    seen = ""
    for chunk in chunks_of(text):
        assert chunk.start_line == 10 + seen.count("\n")
        assert 0 < len(chunk.text.strip()) <= MAX_CHUNK_CHARS
        seen += chunk.text
    assert seen == (text if text.strip() else "")


@pytest.mark.parametrize("token_limit", [64, 256])
@pytest.mark.parametrize(
    "text",
    ["深度学习的梯度" * 800, "a,b;" * 2000, "zqxj" * 2000, " ".join(sentences(200))],
    ids=["chinese", "punctuation", "one word", "prose"],
)
def test_chunks_with_their_headings_fit_the_token_limit(text, token_limit):
    chunks = chunks_of(text, "第一章 > " * 40 + "Last", token_limit)
    assert max(EMBEDDER.count_tokens([chunk.embedded for chunk in chunks])) + 2 <= token_limit
    assert all("Last\n" in chunk.embedded for chunk in chunks)


@pytest.mark.parametrize("separator", [" ", "\n", "\n\n"])
@pytest.mark.parametrize("place", [0, 150])
def test_a_new_sentence_changes_only_the_chunks_near_it(separator, place):
    old = sentences(300)
    new = [*old[:place], "This sentence was put in later, and is of no small length.", *old[place:]]
    before, after = ({chunk.key for chunk in chunks_of(separator.join(text))} for text in (old, new))
    assert len(before) > 40
    assert 1 <= len(after - before) <= 3


def test_cuts_fall_between_paragraphs_and_a_title_stays_with_its_text():
    paragraph = "The loss falls with every step that we take. " * 9
    chunks = chunks_of(f"{paragraph}\n\nSecond topic\n\n{paragraph}")
    assert [chunk.text.strip() for chunk in chunks] == [
        paragraph.strip(),
        f"Second topic\n\n{paragraph.strip()}",
    ]
