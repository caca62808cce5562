import math

import numpy as np
import pytest
import torch
from sacrebleu import corpus_bleu
from sklearn.metrics import precision_recall_fscore_support

from surefoot.core import CallContext
from surefoot.evals.scoring import likelihood, scorers
from surefoot.evals.statistics import Pooled, estimate, paired_difference


@pytest.mark.parametrize(
    ("scorer", "target", "right", "wrong"),
    [
        (scorers.exact, "The Nile", " nile. ", "the Nile river"),
        (scorers.exact, "A", "a.", "the"),
        (scorers.exact, "-1.5", "−1.5", "1.5"),
        (scorers.exact, "C++", "c++", "C"),
        (scorers.exact, "?", "?", ""),
        (scorers.contains, "12", "It has 12 layers.", "It has 120, or 12.5"),
        (scorers.contains, "New York", "in new york, I think", "New Yorker"),
        (scorers.contains, "A", "The answer is A.", "It is a tie, so B."),
        (scorers.numeric, "1,200", "3 * 400 = $1200.00", "1200, or perhaps 7"),
        (scorers.numeric, "3,5", "3.5", "35"),
        (scorers.numeric, "-5", "It is -$5.", "from 3-5"),
        (scorers.numeric, "0.33", "about .3333", "0.34"),
        (scorers.contains, "Vitamin A", "It is vitamin a.", "Vitamin C"),
        (scorers.contains, "hepatitis a virus", "the Hepatitis A virus", "the hepatitis virus"),
        (scorers.contains, "A minor", "It's in A minor", "It's in F sharp minor"),
        (scorers.contains, "A cat", "It's the cat", "a dog"),
        (scorers.contains, "A", "A is right", "A good guess is B"),
        (scorers.contains, "I", "Option I.", "I think it is II"),
        (scorers.contains, "O-", "Type O- blood", "Type O blood"),
        (scorers.contains, "x < 5", "when x<5", "when x > 5"),
        (scorers.contains, "€5", "5 €", "$5"),
        (scorers.contains, "5", "5/day", "1/5"),
        (scorers.contains, "can", "Yes, it can.", "No, it can’t."),
        (scorers.contains, "1,200 m", "It is 1200 m", "1,2 m"),
        (scorers.contains, "北京", "首都是北京。", "首都是南京。"),
        (scorers.exact, "कि", "कि", "का"),
        (scorers.exact, "10²", "10^2", "102"),
        (scorers.exact, "B♭", "b♭", "B"),
        (scorers.exact, "Paris", "**Paris**", "Paris?!x"),
        (scorers.numeric, "3,5", "Es sind 3,5.", "5"),
        (scorers.numeric, "5", "1,3,5", "3,5"),
        (scorers.numeric, "1.234,5", "1 234,5", "234,5"),
        (scorers.numeric, "0.5", "\\frac{1}{2}", "2"),
        (scorers.numeric, "2", "4/2", "1/2"),
        (scorers.numeric, "12", "12 m^2 of CO2", "12 million"),
        (scorers.numeric, "0.002", "2 × 10⁻³", "2 × 10³"),
    ],
)
def test_a_scorer_tells_right_from_wrong(scorer, target, right, wrong):
    assert scorer(right, target) and not scorer(wrong, target)


def test_overlap_scorers_give_partial_credit_in_any_script():
    assert scorers.token_f1("the red red fox", "red fox ran off") == pytest.approx(4 / 7)
    rouge = scorers.PER_SAMPLE["rouge"]
    assert [measure("кот спит дома", "кот дома") for measure in rouge.values()] == pytest.approx(
        [0.8, 0, 0.8]
    )


def test_label_metrics_agree_with_scikit_learn():
    random = np.random.default_rng(1)
    true, said = random.choice(list("xyz"), 60).tolist(), random.choice([*"xy", "junk"], 60).tolist()
    expected = precision_recall_fscore_support(
        true, said, labels=list("xyz"), average="macro", zero_division=0
    )
    found = [metric.estimate().value for metric in scorers.label_metrics(said, true).values()]
    assert found == pytest.approx(expected[:3])


def test_bleu_is_that_of_the_corpus():
    said, wanted = ["the cat sat on the mat", "hi", ""], ["the cat sat on a mat", "hi there you", "so"]
    found = scorers.bleu(said, [[text] for text in wanted]).estimate()
    assert found.value == pytest.approx(corpus_bleu(said, [wanted]).score / 100) and found.low < found.high


def test_log_probabilities_do_not_depend_on_how_a_text_is_cut(monkeypatch):
    class Counting:
        """Gives the odds e to 1 to the token that follows the last."""

        rewinds, new_cache = True, list

        def forward(self, tokens, cache, keep):
            cache += tokens
            assert len(cache) <= model.context_window and cache == list(range(cache[0], cache[-1] + 1))
            return torch.eye(50)[[token + 1 for token in tokens[-keep:]]]

    model = type("Model", (), {"backend": Counting()})
    monkeypatch.setattr(likelihood, "_PIECE_TOKENS", 4)
    for model.context_window, start in [(100, 1), (100, 9), (10, 1), (10, 10), (10, 25), (1, 0)]:
        found = likelihood.log_probabilities(model, list(range(40)), CallContext(), start)
        assert found.tolist() == pytest.approx([1 - math.log(49 + math.e)] * (40 - max(start, 1)))


def test_pairing_finds_a_change_that_separate_intervals_miss():
    before, after = [1] * 50 + [0] * 50, [1] * 60 + [0] * 40
    assert estimate(before).high > estimate(after).low
    change = paired_difference(before, after)
    assert change.value == pytest.approx(0.1) and 0 < change.low < 0.1 < change.high
    same = paired_difference(before[:5], before[:5])
    assert same.low < same.value == 0 < same.high


def test_the_paired_interval_covers_the_truth_as_often_as_it_says():
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        before, after = random.random(60) < np.array([[0.6], [0.7]])
        after = np.where(random.random(60) < 0.5, after, random.random(60) < 0.7)
        change = paired_difference(before, after)
        covered += change.low <= 0.1 <= change.high
    assert 0.92 < covered / 400 < 0.99


def test_a_pooled_interval_resamples_whole_samples():
    steps = Pooled([[10, 10], [0, 10]] * 10 + [[0, 0]], lambda sums: sums[0] / sums[1])
    found, if_independent = steps.estimate(), estimate([1, 0] * 100)
    assert (found.value, found.n) == (0.5, 20)
    assert found.high - found.low > 2 * (if_independent.high - if_independent.low)
    assert steps.minus(steps).high == 0
