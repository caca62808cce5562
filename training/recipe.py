"""A spec with every default filled in, and what follows from it."""

import math
from typing import Any

from ..models.config import DecoderConfig
from .spec import FINETUNE_BASE, TrainSpec

CONTEXTS = {"pretrain": 64, "tool-model": 256, "finetune": 2048}

_BATCH_SIZES = {"pretrain": 12, "tool-model": 8, "finetune": 4}
_STEPS = {"pretrain": 2000, "tool-model": 2000, "finetune": 500}
_FEWEST_STEPS = {"pretrain": 100, "tool-model": 1, "finetune": 20}
# The default run ends after about this many passes over the data, since more would only memorise it.
_MOST_EPOCHS = {"pretrain": 16, "tool-model": math.inf, "finetune": 2}
_EPOCHS_WITHOUT_DROPOUT = 4
_RATES = {"adamw": 3e-3, "muon": 3e-3, "rmsprop": 1e-3, "sgd": 0.3}
_LORA_RATES = {"adamw": 1e-3, "muon": 1e-3, "rmsprop": 3e-4, "sgd": 0.05}
_TUNED_WIDTH = 128


class Recipe(TrainSpec, frozen=True):
    steps: int = 1
    context: int = 2
    batch_size: int = 1
    learning_rate: float = 1
    warmup_steps: int = 0
    weight_decay: float = 0
    dropout: float = 0

    @staticmethod
    def of(spec: TrainSpec, sequences: float = math.inf) -> "Recipe":
        """`sequences` is how many the training data holds."""
        task = spec.task
        batch_size = spec.batch_size or max(_BATCH_SIZES[task], spec.processes)
        useful_steps = max(_MOST_EPOCHS[task] * sequences / batch_size, _FEWEST_STEPS[task])
        steps = spec.steps or math.ceil(min(_STEPS[task], useful_steps))
        repeats_data = steps * batch_size / sequences > _EPOCHS_WITHOUT_DROPOUT
        defaults: dict[str, Any] = {
            "steps": steps,
            "context": CONTEXTS[task],
            "batch_size": batch_size,
            "learning_rate": _learning_rate(spec),
            "warmup_steps": steps // 10,
            "weight_decay": 0.001 if spec.optimizer == "sgd" else 0.1,  # It is scaled by the learning rate.
            "dropout": 0.1 if repeats_data else 0,
            "base_model": FINETUNE_BASE if task == "finetune" else None,
        }
        return Recipe(**defaults | spec.model_dump(exclude_none=True))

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
        return self.learning_rate * (1 + math.cos(math.pi * decayed)) / 2

    def decoder_config(self, vocab_size: int) -> DecoderConfig:
        # A gated MLP has three matrices and a plain one has two. At these widths they are about one size.
        hidden = 8 * self.width / 3 if self.activation == "swiglu" else 4 * self.width
        return DecoderConfig(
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


def _learning_rate(spec: TrainSpec) -> float:
    if spec.task == "finetune":
        return _LORA_RATES[spec.optimizer]
    # An adaptive optimizer moves every weight alike, so a wider layer's output moves further.
    scale = 1 if spec.optimizer == "sgd" else min(1, _TUNED_WIDTH / spec.width)
    return _RATES[spec.optimizer] * scale
