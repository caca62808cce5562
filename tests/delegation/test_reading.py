"""From a request to the specs that are planned."""

from dataclasses import replace

import pytest
from app.standins import no_opinion

from surefoot.agent.experiments.wording import Wording
from surefoot.core import SurefootError


@pytest.fixture
def specs(sub_agent):
    def read(request, **options):
        agent, planned = sub_agent(**options), []

        def stop_at_planning(kind, specs):
            planned.extend(specs)
            raise SurefootError("Planned.")

        agent.policy = replace(agent.policy, planner=stop_at_planning)
        agent.run(request)
        return planned

    return read


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1e-3, .002, 3 x 10^-4 or 0,001", [0.001, 0.002, 0.0003, 0.001]),
        ("2k steps, 1,500 steps, 10% and -5", [2000, 1500, 0.1, -5]),
        ("widths 32,64,128", [32, 64, 128]),
        ("one run of forty-two steps with one layer", [42, 1]),
        ("GPT-2 on /tmp/run7/week3.txt, as job 0a1b2c3d4e5f did the first time", []),
    ],
)
def test_figures_are_read_as_people_write_them(text, values):
    assert [figure.value for figure in Wording(text).figures] == values


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("does warmup really matter? try it on my notes", [{}, {"warmup_steps": 0}]),
        (
            "train a model with 2 layers 8 heads for 30 steps, no dropout",
            [{"layers": 2, "heads": 8, "steps": 30, "dropout": 0}],
        ),
        ("compare batch sizes 4, 8 and 16", [{"batch_size": size} for size in (4, 8, 16)]),
        (
            "compare sgd at lr 0.1 with adamw at lr 0.002",
            [{"optimizer": "sgd", "learning_rate": 0.1}, {"optimizer": "adamw", "learning_rate": 0.002}],
        ),
        (
            "compare layers 1 and 2 with widths 32 and 64",
            [{"layers": layers, "width": width} for layers in (1, 2) for width in (32, 64)],
        ),
        (
            "does dropout help? test it with 2 seeds",
            [{"dropout": dropout, "seed": seed} for dropout in (0.1, 0) for seed in (0, 1)],
        ),
        ('train a model on "my essays/week 2.txt"', [{"data": ("my essays/week 2.txt",)}]),
        ("train a model with 6 heads", [{"heads": 6, "width": 132}]),
    ],
)
def test_a_request_becomes_just_its_runs(specs, text, expected):
    assert specs(text) == expected


def test_the_model_decides_what_a_figure_between_two_names_measures(specs):
    def favouring(word):
        return lambda request, options: word if word in options else no_opinion(request, options)

    assert specs("train with a warmup of 20 steps", choose=favouring("warmup")) == [{"warmup_steps": 20}]
    assert specs("train with a warmup of 20 steps", choose=favouring("steps")) == [{"steps": 20}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("train a model for 5 epochs", "no setting for 5"),
        ("train a model with adagrad", "optimizer"),
        ("train a model with dropout 7", "dropout"),
        ("train a model on /etc/hostname", "not among the files that jobs may read"),
        ("train a model for 90000000 steps", "over the cap"),
        ("compare seeds 1, 2, 3, 4, 5, 6, 7, 8 and 9", "job_queue_length"),
        ("compare width 32 with width 33, 4 heads", "multiple of heads"),
        ("book me a table", "I can only"),
        ("do that again with more seeds", "no earlier experiment"),
    ],
)
def test_what_cannot_be_done_as_asked_is_refused_whole(sub_agent, queue, text, cause):
    report = sub_agent().run(text)
    assert report.status == "stopped" and cause in report.answer
    assert queue.store.newest_first() == []
