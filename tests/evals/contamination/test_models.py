import json
import random

import numpy as np
import pytest
import torch
from training.runs import train_tiny

from surefoot.evals.contamination.detectors import permutation_p_value, standardised

WORDS = [a + b + c for a in "bdgklmp" for b in "aiou" for c in "nrst"]


def questions(count, seed):
    chance = random.Random(seed)
    return [" ".join(chance.sample(WORDS, 6)) + "?" for _ in range(count)]


LEAKED, UNSEEN, HELD_OUT = questions(24, 1), questions(24, 2), questions(1, 3)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """It has learned the leaked questions by heart, in their order, among others of their kind."""
    folder = tmp_path_factory.mktemp("leaky")
    lines = [line for seed in range(10, 30) for line in LEAKED + questions(12, seed)]
    (folder / "data.txt").write_text("\n".join(lines + HELD_OUT))
    shape = {"tokenizer": "word", "width": 32, "context": 40, "batch_size": 8, "dropout": 0}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("surefoot.training.runner.save_image", lambda runs, file: None)
        return train_tiny(
            folder / "data.txt", folder / "run", steps=200, learning_rate=0.01, **shape
        ).checkpoint


def test_the_detectors_see_a_leak_and_give_no_evidence_without_one(contamination, write, checkpoint):
    options = "--model", checkpoint, "--reference", write("new.jsonl", questions(24, 4)), "--no-paraphrases"
    leaked = contamination(write("leaked.jsonl", LEAKED), *options, "--json").json
    unseen = contamination(write("unseen.jsonl", UNSEEN), *options, "--json").json
    for detector in ("min_k_plus_plus", "exchangeability"):
        assert (leaked["model"][detector]["evidence"], unseen["model"][detector]["evidence"]) == (
            "strong",
            "none",
        )
    assert leaked["model"]["codec"]["estimate"]["value"] > unseen["model"]["codec"]["estimate"]["value"]
    assert (leaked["counts"]["verbatim"], unseen["counts"]["no_evidence"]) == (24, 24)


def test_the_reading_is_worded_as_evidence(contamination, write, checkpoint):
    out = contamination(write("few.jsonl", UNSEEN[:3]), "--model", checkpoint, "--no-paraphrases").out
    assert "needs --reference" in out
    assert "too few items" in out
    assert "clean" not in out


def test_a_checkpoint_as_the_corpus_is_what_it_was_trained_on(contamination, write, checkpoint):
    benchmark = write("test.jsonl", [LEAKED[2], *HELD_OUT])
    report = contamination(benchmark, "--corpus", checkpoint, "--no-paraphrases", "--json").json
    assert [item["source"] and item["source"]["start_line"] for item in report["items"]] == [3, None]
    assert report["model"] is None


def test_an_eval_reports_its_score_on_the_unflagged_items_too(evals, write, checkpoint, use_model):
    use_model(lambda request: "4" if LEAKED[0] in request.messages[-1].text else "5")
    suite = write("suite.jsonl", [LEAKED[0], "How many moons has Mars?"])
    result = evals("run", suite, "--model", checkpoint, "--json").json
    assert result["flagged"] == 1
    assert [result["metrics"][name]["value"] for name in ("numeric", "numeric_unflagged")] == [0.5, 0]


def test_training_data_that_has_changed_is_not_taken_for_the_original(
    contamination, evals, write, checkpoint, use_model
):
    manifest = json.loads((checkpoint / "training_manifest.json").read_text())
    manifest["sources"][0]["path"] = str(write("data.txt", "Another text."))
    moved, suite = (
        write("moved/training_manifest.json", json.dumps(manifest)).parent,
        write("t.jsonl", LEAKED[:2]),
    )
    code, _, err = contamination(suite, "--corpus", moved)
    assert code == 1
    assert "has changed since" in err
    use_model(lambda request: "4")
    outcome = evals("run", suite, "--model", moved, "--json")
    assert outcome.json["flagged"] is None
    assert "not checked against the training data" in outcome.err


def test_a_token_is_standardised_against_its_own_distribution():
    rows = torch.tensor([[0.8, 0.2, 0.0]] * 2).log()
    # Two outcomes lie sqrt(q/p) and sqrt(p/q) deviations from their mean.
    assert standardised(rows, torch.tensor([0, 1])).tolist() == pytest.approx([0.5, -2], abs=1e-5)


def test_the_order_test_has_the_false_alarm_rate_that_it_states():
    chance = np.random.default_rng(0)
    skewed = [permutation_p_value(chance.exponential(size=(3, 5)), chance) for _ in range(300)]
    assert 0.02 < np.mean(np.array(skewed) < 0.05) < 0.09
    assert permutation_p_value(np.eye(5)[[0, 0, 0]], chance) == pytest.approx(1 / 125, rel=0.15)
    assert permutation_p_value(np.zeros((9, 5)), chance) == 1
