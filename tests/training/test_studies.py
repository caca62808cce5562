"""Scaling laws, preferences and GRPO."""

import numpy as np
import pytest
import torch
import transformers
from models.tiny import byte_level_tokenizer, save_random
from training.runs import PLAIN, stopping_at, tiny_spec, weights_of, write_chats
from training.test_finetuning import TOOLLESS_TEMPLATE

from surefoot.core import CallContext, Cancelled, SurefootError
from surefoot.models import load_model
from surefoot.training import TrainSpec, read_rows, train
from surefoot.training.learner import Learner
from surefoot.training.material import gather
from surefoot.training.studies.scaling import PowerLaw
from surefoot.training.subjects import subject_of, tool_model


def test_a_power_law_is_recovered_from_its_points():
    sizes = np.geomspace(1e4, 3e5, 6)
    law = PowerLaw.fit(sizes, 2 + 30 * sizes**-0.3)
    assert law.exponent == pytest.approx(0.3, abs=0.01)
    assert law(2e6) == pytest.approx(2 + 30 * 2e6**-0.3, rel=0.005)


def test_the_prediction_comes_from_the_sweep_alone_and_the_study_resumes(corpus, tmp_path):
    spec = tiny_spec(corpus, task="scaling-law", width=32, heads=1, steps=6)
    context = CallContext(
        lambda now: (now.task, now.done) == ("Training (width 8)", 3) and context.cancel.set()
    )
    with pytest.raises(Cancelled):
        train(spec, tmp_path, context)
    assert [len(read_rows(tmp_path / name)) for name in ("width-6", "width-8", "")] == [6, 3, 0]
    run = train(spec, tmp_path)
    line = run.plots[0].lines[0]
    law = PowerLaw.fit(np.array(line.x[:-1]), np.array(line.y[:-1]))
    assert run.metrics["predicted_loss"] == pytest.approx(law(run.metrics["parameters"]))
    assert (
        line.y[-1] == run.metrics["val_loss"] and line.low[-1] < run.metrics["predicted_loss"] < line.high[-1]
    )


@pytest.fixture(scope="module")
def tastes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tastes")
    save_random(folder / "base", "llama", tie_word_embeddings=True)
    byte_level_tokenizer(TOOLLESS_TEMPLATE).save_pretrained(folder / "base")
    lines = [{"prompt": f"Number {n}?", "chosen": "a longer yes", "rejected": "no"} for n in range(60)]
    data = str(write_chats(folder / "pairs.jsonl", lines))
    return {
        "data": data,
        "base_model": str(folder / "base"),
        "steps": 25,
        "batch_size": 2,
        "learning_rate": 0.02,
    } | PLAIN


def test_dpo_turns_the_models_preference_and_resumes_exactly(tastes, tmp_path):
    run = train(spec := TrainSpec(task="dpo", **tastes), tmp_path / "whole")
    assert read_rows(tmp_path / "whole")[0].train_loss == pytest.approx(np.log(2))
    assert (run.metrics["accuracy_before"], run.metrics["accuracy"], run.confirmed) == (0, 1, True)
    with pytest.raises(Cancelled):
        train(spec, tmp_path / "broken", stopping_at(7))
    assert weights_of(train(spec, tmp_path / "broken").checkpoint) == weights_of(run.checkpoint)


def test_two_processes_judge_all_the_held_out_pairs(tastes, tmp_path):
    assert train(TrainSpec(task="dpo", processes=2, **tastes), tmp_path).metrics["accuracy"] == 1


def test_a_reward_model_loads_in_transformers_with_the_loss_that_it_reported(tastes, tmp_path):
    run = train(TrainSpec(task="reward-model", **tastes | {"steps": 3, "learning_rate": 0.003}), tmp_path)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(run.checkpoint)
    tokenizer = transformers.AutoTokenizer.from_pretrained(run.checkpoint)

    def reward(prompt, reply):
        text = f"<|open|>user\n{prompt}<|close|><|open|>assistant\n{reply}<|close|>"
        return model(**tokenizer(text, return_tensors="pt", add_special_tokens=False)).logits[0, 0]

    held_out = gather(TrainSpec(task="reward-model", **tastes), CallContext()).held_out_pairs
    margins = torch.stack(
        [reward(prompt, chosen) - reward(prompt, rejected) for prompt, chosen, rejected in held_out]
    )
    assert -torch.nn.functional.logsigmoid(margins).mean().item() == pytest.approx(
        run.metrics["val_loss"], rel=1e-3
    )
    assert run.metrics["val_loss"] < 0.69 and run.metrics["accuracy"] == 1
    with pytest.raises(SurefootError, match="holds a reward model"):
        load_model(str(run.checkpoint))


SMALL = {"layers": 1, "heads": 2, "width": 16, "context": 104, "batch_size": 2} | PLAIN


@pytest.mark.parametrize(
    ("expression", "answer", "reward"),
    [("2 * 21", "42", 1), ("40 + 2", "42", 1), ("2 * 21", "24", 0.5), ("2 * 12", "42", 0), ('2"', "42", 0)],
)
def test_the_calculator_judges_an_attempt(expression, answer, reward):
    subject = subject_of(
        gather(TrainSpec(task="grpo", steps=1, **SMALL), CallContext()), "float32", CallContext()
    )
    renderer = subject.objective.__self__.renderer
    attempt, end = (
        tool_model._Attempt(tool_model._Problem("double 21", "42"), renderer),
        renderer.tokenizer.eos_token_id,
    )
    call = f'<|CALL|>{{"name": "calculate", "arguments": {{"expression": "{expression}"}}}}<|/CALL|>'
    written = renderer.encode(f"{call}<|END|>The result is {answer}.<|END|>")
    while not attempt.rollout.has_ended:
        attempt.rollout.take(end if attempt.rollout.given else written.pop(0), end)
    assert attempt.reward == reward
    read = [
        token for token, own in zip(attempt.rollout.tokens, attempt.rollout.written, strict=True) if not own
    ]
    assert renderer.tokenizer.decode(read).endswith("<|RESULT|> 42<|ASSISTANT|>") == bool(reward)


def test_grpo_makes_what_is_rewarded_likelier(monkeypatch):
    """A model small enough for a test never gets a sum right, so the judge here rewards an even first token."""
    material = gather(TrainSpec(task="grpo", steps=30, learning_rate=0.03, **SMALL), CallContext())
    subject, rewards = subject_of(material, "float32", CallContext()), []

    def reward(attempt):
        rewards.append(float(attempt.rollout.tokens[attempt.rollout.written.index(True)] % 2 == 0))
        return rewards[-1]

    monkeypatch.setattr(tool_model._Attempt, "reward", property(reward))
    monkeypatch.setattr(tool_model, "_SPARE_TOKENS", 1)
    learner = Learner(material.recipe.changed(batch_size=8), subject, torch.device("cpu"), "float32")
    for step in range(1, 31):
        learner.step(step)
    assert np.mean(rewards[:128]) < 0.65 and np.mean(rewards[-256:]) > 0.75


def test_grpo_makes_its_own_start_and_a_supervised_run_to_compare_with(tmp_path, monkeypatch):
    monkeypatch.setattr(tool_model, "_TESTED", 8)
    run = train(TrainSpec(task="grpo", steps=1, **SMALL), tmp_path)
    assert "supervised_accuracy" in run.metrics and read_rows(tmp_path / "supervised")
    assert weights_of(run.checkpoint).keys() == weights_of(tmp_path / "base" / "checkpoint").keys()
    assert load_model(str(run.checkpoint)).knows_when_to_call
    with pytest.raises(SurefootError, match="must be a checkpoint of the task tool-model"):
        train(TrainSpec(task="grpo", base_model=str(tmp_path)), tmp_path / "other")
