"""Every choice of the spec, the figures, and the checkpoint."""

import math

import pytest
import torch
import transformers
from torch.nn import functional
from training.runs import prose, tiny_spec, train_tiny, weights_of

from surefoot.core import CallContext
from surefoot.models import load_model
from surefoot.training import TrainSpec, plan, read_manifest, read_rows
from surefoot.training.curves import as_text
from surefoot.training.data.sequences import batch_at
from surefoot.training.data.vocabulary import END, encode, train_tokenizer
from surefoot.training.manifest import trained_texts
from surefoot.training.material import gather
from surefoot.training.optimizers import Muon
from surefoot.training.recipe import Recipe
from surefoot.training.subjects.language import new_decoder, text_subject

CHOICES = {
    "tokenizer": ["bpe", "word"],
    "positions": ["sinusoidal", "learned"],
    "activation": ["gelu", "relu", "sigmoid"],
    "architecture": ["rnn", "lstm"],
    "norm": ["layer", "batch", "none"],
    "init": ["he", "xavier"],
    "optimizer": ["sgd", "rmsprop", "adamw"],
    "schedule": ["constant", "cosine"],
    "warmup_steps": [0],
    "momentum": [0.5],
    "weight_decay": [0],
    "gradient_clip": [0.01],
    "dropout": [0.2],
    "label_smoothing": [0.2],
    "precision": ["bfloat16"],
    "seed": [1],
}


def loss_of(checkpoint, corpus):
    """Over the last tenth, through the loader that `--model` uses and none of the trainer's code."""
    model, text = load_model(str(checkpoint), device="cpu"), corpus.read_text(encoding="utf-8")
    tokens, size, total = model.renderer.encode(text[len(text) * 9 // 10 :]), model.context_window, 0
    for start in range(0, len(tokens) - 1, size):
        window = tokens[start : start + size + 1]
        logits = model.backend.forward(window[:-1], model.backend.new_cache(), len(window) - 1)
        total += functional.cross_entropy(logits, torch.tensor(window[1:]), reduction="sum").item()
    return total / (len(tokens) - 1)


@pytest.fixture(scope="module")
def usual(corpus, tmp_path_factory):
    return train_tiny(corpus, tmp_path_factory.mktemp("usual"))


@pytest.mark.parametrize(("name", "value"), [(name, value) for name in CHOICES for value in CHOICES[name]])
def test_each_choice_changes_the_run_learns_and_loads_with_the_loss_it_reported(
    name, value, usual, corpus, tmp_path
):
    run = train_tiny(corpus, tmp_path, **{name: value})
    rows = read_rows(tmp_path)
    assert run.metrics["val_loss"] != usual.metrics["val_loss"]
    assert run.metrics["val_loss"] < rows[0].train_loss
    assert loss_of(run.checkpoint, corpus) == pytest.approx(run.metrics["val_loss"], rel=1e-5)
    stored = sum(
        torch.tensor(w).numel() for name, w in weights_of(run.checkpoint).items() if "running" not in name
    )
    assert run.metrics["parameters"] == stored


def test_a_run_learns_and_leaves_its_figures_curves_and_manifest(trained, corpus):
    metrics, text = trained.metrics, corpus.read_text(encoding="utf-8")
    # Six equally likely words of 5.7 bytes hold 0.32 nats a byte. Much less would mean that it saw ahead.
    assert 0.25 < metrics["val_loss"] < 0.6
    assert metrics["perplexity"] == pytest.approx(math.exp(metrics["val_loss"]))
    assert trained.plot.read_bytes().startswith(b"\x89PNG")
    assert "validation" in as_text({"": read_rows(trained.checkpoint.parent)})
    assert list(trained_texts(read_manifest(trained.checkpoint))) == [(corpus, text[: len(text) * 9 // 10])]
    assert {file.suffix for file in trained.checkpoint.iterdir()} == {".json", ".safetensors"}


def test_the_default_block_loads_in_transformers(trained):
    network = transformers.AutoModelForCausalLM.from_pretrained(trained.checkpoint)
    tokenizer = transformers.AutoTokenizer.from_pretrained(trained.checkpoint)
    inputs, own = (
        tokenizer("warmup café", return_tensors="pt"),
        load_model(str(trained.checkpoint), device="cpu"),
    )
    tokens = inputs["input_ids"][0].tolist()
    expected = own.backend.forward(tokens, own.backend.new_cache(), len(tokens))
    torch.testing.assert_close(network(**inputs).logits[0], expected, atol=1e-4, rtol=1e-4)
    assert tokenizer.decode(network.generate(**inputs, max_new_tokens=1)[0]) == "warmup café "


def test_training_never_sees_the_last_tenth(tmp_path):
    (file := tmp_path / "text.txt").write_text("ab" * 450 + "Z" * 100)
    material = gather(tiny_spec(file), CallContext())
    subject, marker = (
        text_subject(material, material.tokenizer),
        material.tokenizer.token_to_id("Z"),
    )
    batches = [batch_at(subject.examples, step, 4, 0) for step in range(1, 200)]
    assert not any(marker in example.targets for batch in batches for example in batch)
    assert [token for example in subject.held_out for token in example.targets] == [marker] * 99


def test_early_stopping_ends_an_overfitting_run_and_keeps_its_best_weights(tmp_path):
    (file := tmp_path / "text.txt").write_text("ab" * 450 + "xy" * 50)
    run = train_tiny(file, tmp_path / "run", steps=100, early_stopping=2, learning_rate=0.03)
    validations = {row.step: row.val_loss for row in read_rows(tmp_path / "run") if row.val_loss}
    assert run.metrics["steps"] == run.metrics["best_step"] + 10 < 100
    assert loss_of(run.checkpoint, file) == pytest.approx(min(validations.values()), rel=1e-5)


def test_the_rate_warms_up_in_a_line_and_falls_on_a_cosine(corpus):
    recipe = Recipe.of(tiny_spec(corpus, steps=110, warmup_steps=10, learning_rate=1, schedule="cosine"))
    rates = [recipe.rate_at(step) for step in (1, 5, 10, 11, 61, 110)]
    assert rates == pytest.approx([0.1, 0.5, 1, 1, 0.5, 0], abs=1e-3)
    assert recipe.changed(schedule="linear").rate_at(36) == pytest.approx(0.75)


@pytest.mark.parametrize(("init", "variance"), [("he", 2 / 128), ("xavier", 1 / 128), ("small", 0.4 / 128)])
def test_an_initialisation_has_its_variance(init, variance, corpus):
    decoder = new_decoder(Recipe.of(tiny_spec(corpus, init=init, width=128)), 300)
    assert decoder.blocks[0].mlp.gate_up.weight.var().item() == pytest.approx(variance, rel=0.03)


def test_muon_takes_the_steps_of_torchs_own():
    torch.manual_seed(0)
    shapes = [(8, 24), (8, 24), (24, 8)]
    ours, theirs = ([torch.nn.Parameter(torch.zeros(shape)) for shape in shapes] for _ in range(2))
    optimizers = [
        Muon(ours, 0.9, torch.float32),
        torch.optim.Muon(theirs, 1, weight_decay=0, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
    ]
    optimizers[0].param_groups[0]["lr"] = 1
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=0.05, rtol=0)  # torch's rounds to bfloat16


@pytest.mark.parametrize(("kind", "count"), [("char", 11), ("word", 2), ("bpe", 2)])
def test_a_tokenizer_has_its_units_and_loses_no_text(kind, count):
    tokenizer, text = train_tokenizer(kind, [prose()], 400), f"naïve 学习 🙂\n\t{END} 12.5  x"
    tokens = encode(tokenizer, [text]).tolist()
    assert tokenizer.decode(tokens) == text
    assert tokenizer.token_to_id(END) not in tokens
    assert len(encode(tokenizer, [" café decay"])) == count


def test_little_data_gets_fewer_steps_and_dropout(corpus):
    recipe = plan(tiny_spec(corpus, steps=None)).recipe
    assert 100 <= recipe.steps < 2000
    assert recipe.dropout == 0.1


def test_the_default_model_is_within_nanogpts_budget():
    recipe = Recipe.of(TrainSpec())
    assert (recipe.steps, recipe.batch_size, recipe.context) == (2000, 12, 64)
    assert recipe.decoder_config(257).parameter_count <= 850_000
