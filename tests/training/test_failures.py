"""Refusals before any work, stopping and resuming, and runs that go wrong."""

import resource
import shutil
import signal
from contextlib import contextmanager

import pytest
import torch
from training.runs import prose, stopping_at, tiny_spec, train_tiny, weights_of

from surefoot.core import Cancelled, SurefootError
from surefoot.models import load_model
from surefoot.training import plan, read_rows, train
from surefoot.training.learner import Learner


def curve(folder):
    return [row.model_dump(exclude={"seconds"}) for row in read_rows(folder)]


@contextmanager
def files_limited_to(size):
    """Past it a write fails halfway, as on a full disk."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"steps": 0}, "steps: Input should be greater"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"optimizer": "adam"}, "'adamw', 'sgd'"),
        ({"epochs": 3}, "epochs"),
        ({"heads": 3}, "multiple of heads"),
        ({"heads": 16}, "even width"),
        ({"lora_rank": 4}, "lora_rank does not apply"),
        ({"architecture": "cbow"}, "heads does not apply to the task word-vectors"),
        ({"architecture": "encoder-decoder", "task": "recall"}, "does not apply to the task recall"),
        ({"task": "scaling-law"}, "fewer than 4 narrower models"),
        ({"processes": 5}, "at least processes"),
        ({"data": ()}, "no data"),
        ({"data": "absent.txt"}, "does not exist"),
        ({"context": 4096}, "too short"),
        ({"width": 65536, "layers": 512}, "too big for memory"),
        ({"batch_size": 2**20, "context": 512}, "too big for memory"),
    ],
)
def test_j3_a_run_that_cannot_work_is_refused_with_nothing_written(changes, cause, corpus, tmp_path):
    with pytest.raises(SurefootError, match=cause):
        train_tiny(corpus, tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b" \n" * 999, "empty"), (bytes(range(256)) * 9, "empty"), (b"One line.", "too short")],
)
def test_a_corpus_with_too_little_text_is_refused(content, cause, tmp_path):
    (tmp_path / "text.txt").write_bytes(content)
    with pytest.raises(SurefootError, match=cause):
        plan(tiny_spec(tmp_path / "text.txt"))


def test_a_folder_is_read_as_notes_are_and_what_is_left_out_is_named(tmp_path):
    (tmp_path / "a.md").write_text(prose(), encoding="utf-16")
    (tmp_path / "b.md").write_text(prose(), encoding="utf-8")
    (tmp_path / ".env").write_text("KEY=secret")
    assert plan(tiny_spec(tmp_path)).skipped == [(tmp_path / "b.md", "a copy of a.md")]


@pytest.mark.parametrize(
    "choice",
    [
        *({"optimizer": each} for each in ("adamw", "sgd", "rmsprop", "muon")),
        {"norm": "batch"},
        {"architecture": "lstm"},
    ],
)
def test_j2_a_run_stopped_twice_ends_as_an_unbroken_one(choice, corpus, tmp_path):
    changes = choice | {"dropout": 0.1}
    unbroken = train_tiny(corpus, tmp_path / "unbroken", **changes)
    for step in (3, 7):
        with pytest.raises(Cancelled):
            train_tiny(corpus, tmp_path / "broken", stopping_at(step), **changes)
        assert read_rows(tmp_path / "broken")[-1].step == step
    seen = []
    resumed = train(
        tiny_spec(corpus, **changes), tmp_path / "broken", on_row=lambda row: seen.append(row.step)
    )
    assert seen == [8, 9, 10]
    assert weights_of(resumed.checkpoint) == weights_of(unbroken.checkpoint)
    assert curve(tmp_path / "broken") == curve(tmp_path / "unbroken")


def test_a_run_does_not_resume_on_other_data_or_from_a_damaged_state(corpus, tmp_path):
    own = shutil.copy(corpus, tmp_path / "own.txt")
    with pytest.raises(Cancelled):
        train_tiny(own, tmp_path, stopping_at(2))
    own.write_text(prose(seed=1), encoding="utf-8")
    with pytest.raises(SurefootError, match="data or its spec has changed"):
        train_tiny(own, tmp_path)
    (state := tmp_path / "state.safetensors").write_bytes(state.read_bytes()[:-9])
    with pytest.raises(SurefootError, match="damaged"):
        train_tiny(corpus, tmp_path)


@pytest.mark.parametrize("patience", [0, 50])
def test_j3_a_loss_that_turns_nan_fails_and_the_last_good_checkpoint_loads(patience, corpus, tmp_path):
    # The rate climbs through the whole run, so the loss falls at first and then explodes.
    rising = {"optimizer": "sgd", "learning_rate": 12, "gradient_clip": 0, "steps": 100, "warmup_steps": 100}
    with pytest.raises(SurefootError, match=r"diverged: at step .* NaN.*last good checkpoint"):
        train_tiny(corpus, tmp_path, norm="none", early_stopping=patience, **rising)
    backend = load_model(str(tmp_path / "checkpoint"), device="cpu").backend
    assert torch.isfinite(backend.forward([1, 2], backend.new_cache(), 2)).all()


def test_j3_a_loss_that_explodes_without_nan_is_no_success(corpus, tmp_path):
    with pytest.raises(SurefootError, match="far worse than guessing"):
        train_tiny(corpus, tmp_path, optimizer="adamw", learning_rate=3, weight_decay=0)
    assert not (tmp_path / "checkpoint").exists()


def test_j3_a_disk_that_fills_during_a_save_loses_nothing(corpus, tmp_path):
    with pytest.raises(Cancelled):
        train_tiny(corpus, tmp_path, stopping_at(5))
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    with files_limited_to(15_000), pytest.raises(SurefootError, match=r"Cannot save .*model.safetensors"):
        train_tiny(corpus, tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before
    assert load_model(str(tmp_path / "checkpoint"), device="cpu").context_window == 16
    assert train_tiny(corpus, tmp_path).metrics["steps"] == 10


def test_j3_memory_that_runs_out_midway_gets_one_message(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(Learner, "_update", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(SurefootError, match="ran out of memory"):
        train_tiny(corpus, tmp_path)
