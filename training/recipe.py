"""A spec with every default filled in, and what follows from it."""

import math
from bisect import bisect_left
from dataclasses import replace
from typing import Any, NamedTuple, cast

from ..models.config import Architecture, DecoderConfig
from .spec import FINETUNE_BASE, LORA_KINDS, Kind, OptimizerKind, TrainSpec


class Usual(NamedTuple):
    """The defaults of one kind of run."""

    context: int
    batch_size: int
    steps: int
    most_epochs: float = math.inf
    """The default run ends after about this many passes over the data, since more would only memorise it."""
    fewest_steps: int = 1
    validations: int = 20
    pace: float = 1
    """The learning rate, against the optimizer's usual one."""


USUAL: dict[Kind, Usual] = {
    "pretrain": Usual(64, 12, 2000, most_epochs=16, fewest_steps=100),
    "scaling-law": Usual(64, 12, 600, most_epochs=4, fewest_steps=50, validations=5),
    "recall": Usual(64, 16, 200, validations=5),
    "encoder-decoder": Usual(64, 32, 400, most_epochs=30, fewest_steps=100, validations=10),
    "word-vectors": Usual(5, 16, 1000, most_epochs=60, fewest_steps=20, validations=10),
    "tool-model": Usual(256, 8, 2000, pace=0.5),
    "grpo": Usual(256, 48, 240, validations=5, pace=0.08),
    "finetune": Usual(2048, 4, 500, most_epochs=2, fewest_steps=20, validations=5),
    "reward-model": Usual(2048, 8, 500, most_epochs=1, fewest_steps=20, validations=5, pace=0.5),
    "dpo": Usual(2048, 8, 500, most_epochs=1, fewest_steps=20, validations=5, pace=0.5),
}

_EPOCHS_WITHOUT_DROPOUT = 4
_RATES = {"adamw": 3e-3, "muon": 6e-3, "rmsprop": 1e-3, "sgd": 0.3}
_LORA_RATES = {"adamw": 1e-3, "muon": 1e-3, "rmsprop": 3e-4, "sgd": 0.05}
_WORD_RATES = {"skip-gram": 0.04, "cbow": 0.08}
_TUNED_WIDTH = 128


class Recipe(TrainSpec, frozen=True):
    steps: int = 1
    context: int = 2
    batch_size: int = 1
    learning_rate: float = 1
    optimizer: OptimizerKind = "adamw"
    warmup_steps: int = 0
    weight_decay: float = 0
    dropout: float = 0

    @staticmethod
    def of(spec: TrainSpec, sequences: float = math.inf) -> "Recipe":
        """`sequences` is how many the training data holds."""
        usual, is_lora = USUAL[spec.kind], spec.kind in LORA_KINDS
        batch_size = spec.batch_size or max(usual.batch_size, spec.processes)
        useful_steps = max(usual.most_epochs * sequences / batch_size, usual.fewest_steps)
        steps = spec.steps or math.ceil(min(usual.steps, useful_steps))
        repeats_data = steps * batch_size / sequences > _EPOCHS_WITHOUT_DROPOUT
        optimizer = spec.optimizer or ("adamw" if is_lora else "muon")
        defaults: dict[str, Any] = {
            "steps": steps,
            "context": usual.context,
            "batch_size": batch_size,
            "optimizer": optimizer,
            "learning_rate": _learning_rate(spec, optimizer) * usual.pace,
            "warmup_steps": min(steps // 10, 20 + steps // 100),
            "weight_decay": 0.001 if optimizer == "sgd" else 0.1,  # It is scaled by the learning rate.
            "dropout": 0.1 if repeats_data else 0,
            "base_model": FINETUNE_BASE if is_lora else None,
        }
        if spec.kind == "word-vectors":
            rate = _WORD_RATES[spec.architecture]
            defaults |= {
                "optimizer": "sgd",
                "learning_rate": rate,
                "warmup_steps": 0,
                "weight_decay": 0,
                "dropout": 0,
            }
        # Word vectors get better while the loss of their proxy task rises, and GRPO's is too noisy to stop by.
        if spec.kind in ("word-vectors", "grpo") and "early_stopping" not in spec.model_fields_set:
            spec = spec.model_copy(update={"early_stopping": 0})
        return Recipe(**defaults | spec.model_dump(exclude_none=True))

    def changed(self, **changes: Any) -> "Recipe":
        return self.model_copy(update=changes)

    @property
    def usual(self) -> Usual:
        return USUAL[self.kind]

    @property
    def base_source(self) -> str:
        return (self.base_model or "").removeprefix("hf:")

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, which counts from 1."""
        if step <= self.warmup_steps:
            return self.learning_rate * step / self.warmup_steps
        if self.schedule == "constant":
            return self.learning_rate
        decayed = (step - 1 - self.warmup_steps) / (self.steps - self.warmup_steps)
        return self.learning_rate * (
            1 - decayed if self.schedule == "linear" else (1 + math.cos(math.pi * decayed)) / 2
        )

    def decoder_config(self, vocab_size: int) -> DecoderConfig:
        # A gated MLP has three matrices and a plain one has two. At these widths they are about one size.
        hidden = 8 * self.width / 3 if self.activation == "swiglu" else 4 * self.width
        transformer = DecoderConfig(
            vocab_size=vocab_size,
            width=self.width,
            layers=self.layers,
            heads=self.heads,
            kv_heads=self.heads,
            head_width=self.width // self.heads,
            mlp_width=16 * math.ceil(hidden / 16),
            max_positions=self.context,
            positions=self.positions,
            activation=self.activation,
            norm=self.norm,
        )
        config = replace(transformer, architecture=cast(Architecture, self.architecture))
        if not config.is_recurrent:
            return config
        sizes = range(1, 16 * self.width + 64)
        matched = bisect_left(
            sizes,
            transformer.parameter_count,
            key=lambda size: replace(config, mlp_width=size).parameter_count,
        )
        return replace(config, mlp_width=sizes[matched])


def _learning_rate(spec: TrainSpec, optimizer: OptimizerKind) -> float:
    if spec.kind in LORA_KINDS:
        return _LORA_RATES[optimizer]
    # An adaptive optimizer moves every weight alike, so a wider layer's output moves further.
    return _RATES[optimizer] * (1 if optimizer == "sgd" else min(1, _TUNED_WIDTH / spec.width))
