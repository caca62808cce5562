"""The sub-agent on a real queue."""

from contextlib import closing

import pytest
from delegation.trainer import EARLY_LOSS, EXITS, IS_KILLED_ONCE, WAITS

from surefoot.agent import Conversation
from surefoot.agent.experiments import run
from surefoot.app.experiments.worker import work
from surefoot.core import CallContext, Prompted, SurefootError, Waiting

COMPARE = "start_training(steps=40, seed={0})\nstart_training(steps=40, seed={0}, warmup_steps=0)"
THEN_EVAL = "job = start_training(seed={})\nstart_eval(suite='calculator', model=job['id'])"


def test_a_long_wait_costs_no_prompt_and_one_step(sub_agent, queue, monkeypatch):
    monkeypatch.setattr(run, "MAX_WAIT_SECONDS", 0.15)
    reports = []

    def release_after_many_polls(progress):
        reports.append(progress)
        if len(reports) == 20:
            (queue.store.folder / "go").touch()

    agent = sub_agent(max_steps=3)
    events = list(
        agent.stream(f"start_training(seed={WAITS})", context=CallContext(release_after_many_polls))
    )
    kinds = [type(event) for event in events]
    assert Prompted not in kinds[kinds.index(Waiting) :]
    assert events[-1].answer.status == "answered" and "val_loss 3.21" in events[-1].answer.answer


def test_a_job_that_exits_1_is_a_failure_with_no_figure(sub_agent):
    agent = sub_agent()
    report = agent.run(f"start_training(seed={EXITS})")
    [job] = report.jobs
    assert (report.status, report.reason, job.state) == ("stopped", "job_failed", "failed")
    assert job.metrics == {"val_loss": EARLY_LOSS}
    assert "val_loss" not in report.answer and str(EARLY_LOSS) not in report.answer
    assert "last words" in agent.run(f"print(job_logs({job.id!r}))").answer


@pytest.mark.parametrize(("steps", "states"), [(2, ["cancelled"]), (4, ["succeeded", "succeeded"])])
def test_running_out_of_steps_is_a_failure_with_no_figure(sub_agent, queue, steps, states):
    report = sub_agent(max_steps=steps).run(COMPARE.format(WAITS if steps == 2 else 0))
    assert (report.status, report.reason) == ("stopped", "steps") and "val_loss" not in report.answer
    assert [job.state for job in queue.store.newest_first()] == states


def test_a_killed_job_is_resumed(sub_agent):
    report = sub_agent().run(f"start_training(seed={IS_KILLED_ONCE})")
    assert report.status == "answered"
    assert [call.name for call in report.tool_calls] == [
        "start_training",
        "job_status",
        "resume_job",
        "job_status",
    ]


def test_long_work_starts_only_after_a_yes_to_its_estimate(sub_agent, queue):
    asked = []
    report = sub_agent(confirm=asked.append).run("start_training(steps=12000)")
    assert report.reason == "unconfirmed" and queue.store.newest_first() == []
    assert asked[0].seconds > run.LONG_SECONDS and asked[0].estimate in report.answer
    assert sub_agent(confirm=lambda proposal: True).run("start_training(steps=12000)").status == "answered"


def test_it_is_shown_the_last_experiment_and_can_evaluate_its_model(sub_agent):
    agent, conversation = sub_agent(), Conversation()
    [trained] = agent.run("start_training(layers=2)", conversation).jobs
    report = agent.run(f"start_eval(suite='calculator', model={trained.id!r}, limit=8)", conversation)
    asked = agent.model.written[-1].messages[-1].text
    assert f"{trained.id}: training, succeeded" in asked and "- start_training(layers=2)" in asked
    assert report.jobs[0].spec["model"] == trained.checkpoint and "right 0.25" in report.answer


def test_an_eval_follows_its_training_and_can_be_reported_though_nobody_waited(sub_agent, queue):
    with closing(sub_agent().stream(THEN_EVAL.format(WAITS))) as events:
        trained, scored = next(event for event in events if isinstance(event, Waiting)).answer.jobs
    (queue.store.folder / "go").touch()
    assert (queue.wait(scored.id).state, scored.spec["model"]) == ("succeeded", trained.id)
    assert "right 0.25" in sub_agent().run("print(list_jobs())").answer


def test_an_eval_whose_training_failed_scores_nothing(sub_agent, queue):
    _, scored = sub_agent().run(THEN_EVAL.format(EXITS)).jobs
    with pytest.raises(SurefootError, match="has not succeeded"):
        work(queue.store.folder_of(scored.id), None)


def test_it_cancels_only_the_job_that_is_meant(sub_agent, queue):
    kept, meant = (queue.start("training", {"seed": WAITS, "optimizer": name}) for name in ("adamw", "sgd"))
    report = sub_agent().run(f"cancel_job({meant.id!r})")
    assert [(job.id, job.state) for job in report.jobs] == [(meant.id, "cancelled")]
    assert [job.id for job in queue.store.unfinished()] == [kept.id]
