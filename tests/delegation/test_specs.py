"""From a program to the specs that are planned."""

from dataclasses import replace

import pytest
from scripted import programmer

from surefoot.core import SurefootError


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("for size in (4, 8):\n    start_training(batch_size=size)", [{"batch_size": 4}, {"batch_size": 8}]),
        ("start_training(optimizer='adamw', dropout=0)", [{"dropout": 0}]),
        ("start_training(steps=9, data=['made' + 'up'])", [{"steps": 9}]),
        ("start_training(heads=6)", [{"heads": 6, "width": 132}]),
    ],
)
def test_a_program_becomes_just_its_runs(sub_agent, code, expected):
    agent, planned = sub_agent(), []

    def stop_at_planning(kind, specs):
        planned.extend(specs)
        raise SurefootError("Planned.")

    agent.policy = replace(agent.policy, plan=stop_at_planning)
    agent.run(code)
    assert planned == expected
    assert "gradient_clip: float = 1.0. Largest gradient norm" in agent.model.written[0].messages[0].text


@pytest.mark.parametrize(
    ("request_", "code", "expected"),
    [
        (
            "is warmup any use?",
            "for count in [0, 7, 50]:\n    start_training(warmup_steps=count)",
            [{"warmup_steps": 0}, {}],
        ),
        (
            "warmup of 0 against 7",
            "for count in [0, 7]:\n    start_training(warmup_steps=count)",
            [{"warmup_steps": 0}, {"warmup_steps": 7}],
        ),
        ("train on my notes", "start_training(data=['notes'])", [{}]),
    ],
)
def test_a_value_that_the_model_made_up_gives_way_to_the_default(sub_agent, request_, code, expected):
    agent, planned = replace(sub_agent(), model=programmer(code, is_given=False)), []

    def stop_at_planning(kind, specs):
        planned.extend(specs)
        raise SurefootError("Planned.")

    agent.policy = replace(agent.policy, plan=stop_at_planning)
    assert "Planned." in agent.run(request_).answer
    assert planned == expected


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("start_training(epochs=5)", "no parameter 'epochs'"),
        ("start_training(optimizer='adagrad')", "optimizer"),
        ("start_training(dropout=7)", "dropout"),
        ("start_training(data=['/etc/hostname'])", "not among the files that jobs may read"),
        ("start_training(steps=90000000)", "over the cap"),
        ("for seed in range(9):\n    start_training(seed=seed)", "job_queue_length"),
        ("start_training(width=32)\nstart_training(width=33, heads=2)", "multiple of heads"),
        ("start_training()\nstart_training(layers=4)", "would be the same"),
    ],
)
def test_what_cannot_be_done_as_asked_is_refused_whole(sub_agent, queue, code, cause):
    report = sub_agent().run(code)
    assert report.status == "stopped" and cause in report.answer
    assert queue.store.newest_first() == []
