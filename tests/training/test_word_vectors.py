"""Skip-gram and CBOW."""

import random

import numpy as np
import pytest
from training.runs import stopping_at, weights_of

from surefoot.core import Cancelled, SurefootError
from surefoot.training import TrainSpec, train
from surefoot.training.word_space import WordSpace

TOPICS = [[f"{topic}{letter}" for letter in "abcdefghijkl"] for topic in ("fruit", "tool", "bird")]


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    draw, file = random.Random(0), tmp_path_factory.mktemp("words") / "text.txt"
    file.write_text("\n".join(" ".join(draw.choices(draw.choice(TOPICS), k=60)) for _ in range(200)))
    return str(file)


@pytest.mark.parametrize("architecture", ["skip-gram", "cbow"])
def test_words_that_keep_company_come_out_near_and_a_stopped_run_ends_the_same(
    architecture, text, surefoot, tmp_path
):
    spec = TrainSpec(data=text, architecture=architecture, width=15, steps=30)
    run = train(spec, tmp_path / "whole")
    nearest = surefoot("inspect", "Fruita", "--model", run.checkpoint, "--json").json["nearest"]
    assert len(nearest) == 10 and set(nearest) < set(TOPICS[0])
    assert len(run.plots[0].lines[0].names) == 36
    assert "holds word vectors" in surefoot("generate", "--model", run.checkpoint).err
    with pytest.raises(Cancelled):
        train(spec, tmp_path / "broken", stopping_at(11))
    assert weights_of(train(spec, tmp_path / "broken").checkpoint) == weights_of(run.checkpoint)


def test_a_sum_of_words_gives_the_analogy_and_an_unknown_word_is_named():
    vectors = {
        "king": [1, 1, 0],
        "queen": [1, -1, 0],
        "man": [0, 1, 1],
        "woman": [0, -1, 1],
        "prince": [1, 1, -0.2],
    }
    space = WordSpace(list(vectors), np.array(list(vectors.values()), float))
    assert [word for word, _ in space.ask("king - man + woman", 9)] == ["queen", "prince"]
    assert space.ask("king", 1)[0][0] == "prince"
    with pytest.raises(SurefootError, match="'duke' has no vector"):
        space.ask("king - duke", 1)
