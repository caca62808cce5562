"""What a run would cost, and refusing one that cannot work."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core import CallContext, SurefootError
from ..core.hub import fetch_model
from ..core.memory import free_main_memory
from ..models.config import OWN_FAMILY
from .hardware import cpu_precision, cpu_speed
from .material import Material, gather
from .recipe import Recipe
from .spec import TrainSpec

_GB = 1e9
_TORCH_BYTES = 0.5e9
_START_SECONDS = {"pretrain": 6, "tool-model": 45, "finetune": 20}
_STEP_SECONDS_FOR_A_LAYER = 0.001
_OPTIMIZER_COPIES = {"adamw": 2, "muon": 2, "sgd": 1, "rmsprop": 1}
# Floats that the backward pass keeps, for each token and layer, in widths.
_KEPT_WIDTHS = 32


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    parameters: int
    memory_bytes: int
    """For each process."""
    disk_bytes: int
    seconds: float
    """A rough figure for this machine's CPU."""
    skipped: list[tuple[Path, str]]
    """Files that cannot be trained on, each with its cause."""


@dataclass(frozen=True)
class _Shape:
    parameters: int
    trained: int
    layers: int
    width: int
    vocab_size: int
    frozen_bytes: int = 0
    """Of a base model's weights on disk."""


def plan(spec: TrainSpec, folder: Path | None = None, here: bool = True) -> Plan:
    """Raises `SurefootError` if the run cannot work. With `here`, it must fit this machine and `folder`'s disk."""
    planned = estimate(gather(spec, CallContext()))
    if here:
        require_room(planned, folder)
    return planned


def estimate(material: Material) -> Plan:
    recipe, length = material.recipe, material.sequence_length
    shape = _shape(material)
    copies = _OPTIMIZER_COPIES[recipe.optimizer]
    # Beside the optimizer's: the weights, their gradients, the best weights, and a copy while they are saved.
    memory = 4 * shape.trained * (copies + 4) + _TORCH_BYTES + 16 * material.tokens
    memory += shape.frozen_bytes + (shape.parameters - shape.trained) * (
        2 if cpu_precision(recipe) == "bfloat16" else 4
    )
    rows = 1 if recipe.task == "finetune" else -(-recipe.batch_size // recipe.processes)
    memory += 4 * rows * length * (_KEPT_WIDTHS * shape.layers * shape.width + 4 * shape.vocab_size)
    # Each file is there twice while it is replaced.
    disk = 2 * (4 * shape.trained * (copies + 2) + (shape.frozen_bytes or 4 * shape.parameters)) + 5e6
    per_token = 4 * shape.parameters + 2 * shape.trained + 12 * shape.layers * shape.width * length
    tokens = 1.05 * recipe.steps * recipe.batch_size * length + material.tokens / 27  # with validation
    seconds = tokens * per_token / cpu_speed(recipe, shape.width) + _START_SECONDS[recipe.task]
    seconds += recipe.steps * shape.layers * _STEP_SECONDS_FOR_A_LAYER
    return Plan(recipe, shape.parameters, round(memory), round(disk), round(seconds), material.skipped)


def require_room(planned: Plan, folder: Path | None) -> None:
    # With a GPU, the trainer checks its memory too.
    copies = (
        planned.recipe.processes if planned.recipe.device == "cpu" or not shutil.which("nvidia-smi") else 1
    )
    require_memory(planned, free_main_memory() // copies)
    if folder is not None:
        disk = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if (free := shutil.disk_usage(disk).free) < planned.disk_bytes:
            raise SurefootError(
                f"Training needs about {planned.disk_bytes / _GB:.2f} GB of disk at {disk}, "
                f"and {free / _GB:.2f} GB is free."
            )


def require_memory(planned: Plan, free: int) -> None:
    if planned.memory_bytes > free:
        smaller = (
            "base_model" if planned.recipe.task == "finetune" else "width, layers, context or batch_size"
        )
        raise SurefootError(
            f"The model is too big for memory: training {planned.parameters:,} parameters needs about "
            f"{planned.memory_bytes / _GB:,.1f} GB, and {free / _GB:.1f} GB is free. Choose a smaller {smaller}."
        )


def _shape(material: Material) -> _Shape:
    recipe = material.recipe
    if material.tokenizer is None:
        return _base_shape(recipe)
    config = recipe.decoder_config(material.tokenizer.get_vocab_size())
    return _Shape(
        config.parameter_count, config.parameter_count, config.layers, config.width, config.vocab_size
    )


class _Sized(Exception):
    """Ends a fetch once the model's size is known, before its weights are downloaded."""


def _base_shape(recipe: Recipe) -> _Shape:
    def measure(folder: Path, weight_bytes: int) -> None:
        raise _Sized((folder / "config.json").read_bytes(), weight_bytes)

    try:
        fetch_model(recipe.base_source, check=measure)
    except _Sized as sized:
        try:
            return _lora_shape(recipe, json.loads(sized.args[0]), sized.args[1])
        except (ValueError, AttributeError, TypeError):
            raise SurefootError(f"The config.json of {recipe.base_model} is damaged.") from None
    raise AssertionError("fetch_model checks every model that it returns")


def _lora_shape(recipe: Recipe, config: dict[str, Any], weight_bytes: int) -> _Shape:
    if config.get("model_type") == OWN_FAMILY:
        raise SurefootError(
            f"{recipe.base_model} cannot be finetuned: only the default positions, activation and norm can."
        )
    parameters = weight_bytes // (2 if "16" in str(config.get("dtype") or config.get("torch_dtype")) else 4)
    text = config.get("text_config") or config
    layers, width = text.get("num_hidden_layers", 32), text.get("hidden_size", 2048)
    trained = recipe.lora_rank * layers * 20 * width  # The inputs and outputs of a block's linear layers.
    return _Shape(parameters, trained, layers, width, text.get("vocab_size", 50_000), weight_bytes)
