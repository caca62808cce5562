"""From a program to the specs that are planned."""

from dataclasses import replace

import pytest
from scripted import programmer

from surefoot.core import SurefootError


def planned(agent, request):
    specs = []

    def stop_at_planning(kind, given):
        specs.extend(given)
        raise SurefootError("Planned.")

    agent.policy = replace(agent.policy, plan=stop_at_planning)
    assert "Planned." in agent.run(request).answer
    return specs


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("for size in (4, 8):\n    start_training(batch_size=size)", [{"batch_size": 4}, {"batch_size": 8}]),
        ("start_training(norm='rms', dropout=0)", [{"dropout": 0}]),
        ("start_training(steps=9, data=['made' + 'up'])", [{"steps": 9}]),
        ("start_training(heads=6)", [{"heads": 6, "width": 132}]),
    ],
)
def test_a_program_becomes_just_its_runs(sub_agent, code, expected):
    assert planned(agent := sub_agent(), code) == expected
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
    assert planned(replace(sub_agent(), model=programmer(code, is_given=False)), request_) == expected


@pytest.mark.parametrize(
    ("request_", "programs", "expected"),
    [
        (
            "lstm or rnn?",
            ["start_training(architecture='lstm')"],
            [{"architecture": "lstm"}, {"architecture": "rnn"}],
        ),
        (
            "he or xavier?",
            [
                "for init in ['he', 'xavier']:\n    for n in (1, 5):\n        start_training(init=init, seed=n)"
            ],
            [{"init": "he"}, {"init": "xavier"}],
        ),
        (
            "train for 7 steps",
            [*["start_training(context=7)"] * 7, "start_training(steps=7)"],
            [{"steps": 7}],
        ),
    ],
)
def test_the_runs_are_held_to_what_the_request_names(sub_agent, request_, programs, expected):
    assert planned(replace(sub_agent(), model=programmer(*programs)), request_) == expected


def test_a_topic_is_offered_its_own_settings_and_keeps_its_task(sub_agent):
    model = programmer("(task='dpo', steps=9, width=64, data=['made-up.txt'])", topic="Scaling law")
    assert planned(replace(sub_agent(), model=model), "try it in 9 steps") == [
        {"task": "scaling-law", "steps": 9}
    ]
    offered = model.written[0].messages[-1].text
    assert "steps" in offered and "optimizer" not in offered


def test_a_request_for_no_experiment_gets_no_topic_and_is_told_what_can_run(sub_agent):
    report = replace(sub_agent(), model=programmer(is_given=False, topic="Translation")).run("do my homework")
    assert (
        report.status == "stopped"
        and "word vectors" in report.answer
        and "No job was started" in report.answer
    )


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
