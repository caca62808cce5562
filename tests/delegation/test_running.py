"""The sub-agent on a real queue."""

import pytest
from delegation.trainer import EARLY_LOSS, EXITS, IS_KILLED_ONCE, WAITS

from surefoot.agent import Conversation
from surefoot.agent.experiments import running
from surefoot.core import CallContext, Prompted, Waiting

COMPARE = "does warmup help? test it for 40 steps"


def test_a_long_wait_costs_no_prompt_and_one_step(sub_agent, queue, monkeypatch):
    monkeypatch.setattr(running, "MAX_WAIT_SECONDS", 0.15)
    reports = []

    def release_after_many_polls(progress):
        reports.append(progress)
        if len(reports) == 20:
            (queue.store.folder / "go").touch()

    agent = sub_agent(max_steps=2)
    events = list(
        agent.stream(f"train a model with seed {WAITS}", context=CallContext(release_after_many_polls))
    )
    kinds = [type(event) for event in events]
    assert Prompted not in kinds[kinds.index(Waiting) :]
    assert events[-1].answer.status == "answered" and "val_loss 3.21" in events[-1].answer.answer


def test_a_job_that_exits_1_is_a_failure_with_no_figure(sub_agent):
    agent = sub_agent()
    report = agent.run(f"train a model with seed {EXITS}")
    [job] = report.jobs
    assert (report.status, report.reason, job.state) == ("stopped", "job_failed", "failed")
    assert job.metrics == {"val_loss": EARLY_LOSS}
    assert "val_loss" not in report.answer and str(EARLY_LOSS) not in report.answer
    assert "last words" in agent.run("why did my run fail? show the log").answer


@pytest.mark.parametrize(("steps", "states"), [(1, ["cancelled"]), (3, ["succeeded", "succeeded"])])
def test_running_out_of_steps_is_a_failure_with_no_figure(sub_agent, queue, steps, states):
    report = sub_agent(max_steps=steps).run(COMPARE + (f" with seed {WAITS}" if steps == 1 else ""))
    assert (report.status, report.reason) == ("stopped", "steps") and "val_loss" not in report.answer
    assert [job.state for job in queue.store.newest_first()] == states


def test_a_killed_job_is_resumed(sub_agent):
    report = sub_agent().run(f"train a model with seed {IS_KILLED_ONCE}")
    assert report.status == "answered"
    assert [call.name for call in report.tool_calls] == [
        "start_training",
        "job_status",
        "resume_job",
        "job_status",
    ]


def test_long_work_starts_only_after_a_yes_to_its_estimate(sub_agent, queue):
    asked = []
    report = sub_agent(confirm=asked.append).run("train a model for 12000 steps")
    assert report.reason == "unconfirmed" and queue.store.newest_first() == []
    assert asked[0].seconds > running.LONG_SECONDS and asked[0].estimate in report.answer
    assert sub_agent(confirm=lambda proposal: True).run("train a model for 12000 steps").status == "answered"


def test_it_repeats_and_evaluates_what_it_trained(sub_agent):
    agent, conversation = sub_agent(), Conversation()
    agent.run("train a model with 2 layers", conversation)
    [again] = agent.run("do that again with rmsprop", conversation).jobs
    assert (again.spec["layers"], again.spec["optimizer"]) == (2, "rmsprop")
    report = agent.run("evaluate the model you trained on the calculator suite, 8 samples", conversation)
    [job] = report.jobs
    assert (job.spec["suite"], job.spec["model"], job.spec["limit"]) == ("calculator", again.checkpoint, 8)
    assert "right 0.25" in report.answer


def test_an_eval_follows_its_training_in_one_request(sub_agent):
    trained, scored = (
        sub_agent().run("train a model for 30 steps, then evaluate it on the calculator suite").jobs
    )
    assert (trained.spec["task"], scored.spec["model"]) == ("tool-model", trained.checkpoint)


def test_it_cancels_only_the_job_that_is_meant(sub_agent, queue):
    kept, meant = (queue.start("training", {"seed": WAITS, "optimizer": name}) for name in ("adamw", "sgd"))
    agent = sub_agent(
        choose=lambda request, options: "Just the one" if len(options) == 2 else "cancel the job"
    )
    assert "Name the job" in agent.run("cancel the job").answer and len(queue.store.unfinished()) == 2
    assert [(job.id, job.state) for job in agent.run("cancel the sgd run").jobs] == [(meant.id, "cancelled")]
    assert [job.id for job in queue.store.unfinished()] == [kept.id]
