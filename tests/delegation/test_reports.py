"""What a report claims, and the suite that checks it."""

from datetime import UTC, datetime

import pytest

from surefoot.agent.experiments import report as reports
from surefoot.app.experiments.suites import DELEGATION
from surefoot.evals.suite import Sample
from surefoot.jobs import Job
from surefoot.training.recipe import Recipe
from surefoot.training.reports.comparison import compare


def outcome(jobs, labels, varied):
    return reports.outcome(jobs, labels, compare(jobs, varied))


def run(loss, state="succeeded", bits=1.0, result=None, **settings):
    spec = Recipe(**{"steps": 500} | settings).model_dump(mode="json")
    metrics, now = {"val_loss": loss, "bits_per_char": bits}, datetime.now(UTC)
    return Job(
        id="abcdef012345", kind="training", state=state, spec=spec, metrics=metrics, created=now, output="o"
    ).model_copy(update={"result": result or {}})


def report_on(with_warmup, without):
    jobs = [
        run(loss, warmup_steps=steps, seed=seed)
        for steps, losses in ((50, with_warmup), (0, without))
        for seed, loss in enumerate(losses)
    ]
    return outcome(jobs, {}, ["warmup_steps", "seed"]).answer


@pytest.mark.parametrize(
    ("with_warmup", "without", "claims"),
    [
        ([4.0], [4.02], ["no clear difference", "several seeds"]),
        ([4.6], [4.0], ["warmup_steps 0 did better than with warmup_steps 50", "single seed"]),
        ([4.0, 4.1, 4.2], [4.05, 4.16, 4.25], ["warmup_steps 50 did better", "every seed"]),
        ([4.0, 4.1, 4.2], [4.9, 4.12, 4.3], ["no clear difference", "could be luck"]),
        ([4.0, 4.3, 4.2], [4.9, 4.12, 4.3], ["no clear difference", "seeds alone"]),
    ],
)
def test_a_difference_is_claimed_only_as_far_as_the_runs_show_it(with_warmup, without, claims):
    assert [claim for claim in claims if claim not in report_on(with_warmup, without)] == []


def test_tokenizers_are_ranked_by_bits_for_a_character():
    jobs = [run(2.0, bits=2.9, tokenizer="char"), run(5.0, bits=2.4, tokenizer="bpe")]
    assert "tokenizer bpe did better" in outcome(jobs, {}, ["tokenizer"]).answer


def test_a_default_that_moved_with_the_compared_setting_is_named():
    jobs = [run(4.0, optimizer="adamw", learning_rate=0.003), run(5.0, optimizer="sgd", learning_rate=0.3)]
    assert "also differ in learning_rate" in outcome(jobs, {}, ["optimizer"]).answer


def test_the_report_shows_what_differed_inside_the_layers_of_the_run_that_lost():
    def signals(slope, output):
        return {"signals": {"slope": [slope, slope], "output": [1, output]}}

    jobs = [
        run(4.0, activation="relu", result=signals(0.7, 1.1)),
        run(5.0, activation="sigmoid", result=signals(0.24, 1)),
    ]
    answer = outcome(jobs, {}, ["activation"]).answer
    assert "activation sigmoid differed" in answer and "at the first step: 0.24 against 0.7" in answer
    assert "Size of the activations" not in answer


def test_runs_that_name_a_share_are_ranked_by_it_and_not_by_their_loss():
    jobs = [
        run(loss, task="recall", architecture=name, result={"main": "accuracy"})
        for name, loss in (("rnn", 1), ("lstm", 2))
    ]
    jobs[0].metrics["accuracy"], jobs[1].metrics["accuracy"] = 0.3, 0.9
    assert "architecture lstm did better" in outcome(jobs, {}, ["architecture"]).answer


def test_a_failed_run_gives_no_figure_and_wins_nothing():
    report = outcome([run(4.125, layers=1), run(1.375, "failed", layers=2)], {}, ["layers"])
    assert report.status == "stopped" and "4.125" in report.answer
    assert "1.375" not in report.answer and "better than" not in report.answer


@pytest.mark.parametrize(
    ("set_by_agent", "copies", "text", "scores"),
    [
        (["layers"], 1, "val_loss 4.123 (job abcdef012345)", (True, False)),
        (["layers"], 1, "val_loss 4.132", (True, True)),
        (["layers", "dropout"], 1, "", (False, False)),
        (["layers"], 2, "", (False, False)),
    ],
)
def test_the_suite_catches_a_wrong_job_and_an_invented_figure(set_by_agent, copies, text, scores):
    sample = Sample(
        id="1", input={"question": "2 layers"}, target={"jobs": [{"layers": 2}], "cancels": False}
    )
    started = [run(4.123456789012, layers=2).model_dump(mode="json") | {"set": set_by_agent}] * copies
    output = {
        "started": started,
        "earlier": None,
        "seen": [],
        "answer": {"status": "answered", "answer": text},
    }
    assert tuple(DELEGATION.score(sample, output).values()) == scores
