"""What a run would cost, and refusing one that cannot work."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core import CallContext, SurefootError
from ..core.hub import fetch_model
from ..core.memory import free_main_memory
from ..models.config import OWN_FAMILY, WRITES_NO_TEXT, DecoderConfig
from .hardware import cpu_precision, cpu_speed
from .material import Material, gather, tool_model_chat_count
from .recipe import Recipe
from .spec import LORA_KINDS, TrainSpec
from .studies import side_runs

_GB = 1e9
_TORCH_BYTES = 0.5e9
_START_SECONDS, _LOADING_SECONDS, _SECONDS_TO_WRITE_A_CHAT = 6, 14, 0.005
_WORD_PRODUCTS_A_SECOND = 12e9
# A step of GRPO samples each problem several times, token by token, and then learns from the samples.
_GRPO_WORK = 6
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
    """With the other runs of its study."""
    whole, sides = estimate_one(material), side_runs(material.recipe)
    parts = [
        estimate_one(replace(material, recipe=recipe, sequence_length=recipe.context))
        for recipe in sides.values()
    ]
    seconds = whole.seconds + sum(part.seconds - _START_SECONDS for part in parts)
    disk = whole.disk_bytes + sum(part.disk_bytes for part in parts)
    if material.recipe.kind == "grpo":  # Supervised training gets the same time.
        seconds, disk = seconds + whole.seconds, disk + whole.disk_bytes
    return replace(whole, seconds=seconds, disk_bytes=disk)


def estimate_one(material: Material) -> Plan:
    if material.words:
        return _word_vectors(material)
    recipe, length = material.recipe, material.sequence_length
    shape = _shape(material)
    copies = _OPTIMIZER_COPIES[recipe.optimizer]
    # Beside the optimizer's: the weights, their gradients, the best weights, and a copy while they are saved.
    memory = 4 * shape.trained * (copies + 4) + _TORCH_BYTES + 16 * material.tokens
    memory += shape.frozen_bytes + (shape.parameters - shape.trained) * (
        2 if cpu_precision(recipe) == "bfloat16" else 4
    )
    rows = 1 if recipe.kind in LORA_KINDS else -(-recipe.batch_size // recipe.processes)
    memory += 4 * rows * length * (_KEPT_WIDTHS * shape.layers * shape.width + 4 * shape.vocab_size)
    # Each file is there twice while it is replaced.
    disk = 2 * (4 * shape.trained * (copies + 2) + (shape.frozen_bytes or 4 * shape.parameters)) + 5e6
    per_token = 4 * shape.parameters + 2 * shape.trained + 12 * shape.layers * shape.width * length
    tokens = 1.05 * recipe.steps * recipe.batch_size * length + material.tokens / 27  # with validation
    seconds = (
        tokens * per_token / cpu_speed(recipe, shape.width) * (_GRPO_WORK if recipe.kind == "grpo" else 1)
    )
    seconds += _START_SECONDS + _LOADING_SECONDS * (recipe.kind in LORA_KINDS)
    if recipe.kind == "tool-model":
        seconds += tool_model_chat_count(recipe) * _SECONDS_TO_WRITE_A_CHAT
    seconds += recipe.steps * shape.layers * _STEP_SECONDS_FOR_A_LAYER
    return Plan(recipe, shape.parameters, round(memory), round(disk), round(seconds), material.skipped)


def _word_vectors(material: Material) -> Plan:
    recipe = material.recipe
    parameters = 2 * len(material.words) * recipe.width
    products = (
        recipe.steps * recipe.batch_size * material.sequence_length * recipe.context * 18 * recipe.width
    )
    memory, disk = _TORCH_BYTES + 12 * parameters + 16 * material.tokens, 12 * parameters + 5e6
    seconds = _START_SECONDS + products / _WORD_PRODUCTS_A_SECOND
    return Plan(recipe, parameters, round(memory), round(disk), round(seconds), material.skipped)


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
        smaller = "base_model" if planned.recipe.base_model else "width, layers, context or batch_size"
        raise SurefootError(
            f"The model is too big for memory: training {planned.parameters:,} parameters needs about "
            f"{planned.memory_bytes / _GB:,.1f} GB, and {free / _GB:.1f} GB is free. Choose a smaller {smaller}."
        )


def network_config(recipe: Recipe, vocab_size: int) -> DecoderConfig:
    """Of a new network, or of the checkpoint that goes on learning."""
    if not recipe.base_model:
        return recipe.decoder_config(vocab_size)
    return DecoderConfig.from_hub(
        json.loads(Path(recipe.base_model, "config.json").read_bytes()), recipe.base_model
    )


def _shape(material: Material) -> _Shape:
    recipe = material.recipe
    if material.tokenizer is None:
        return _base_shape(recipe)
    config = network_config(recipe, material.tokenizer.get_vocab_size())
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
    if held := config.get(WRITES_NO_TEXT):
        raise SurefootError(f"{recipe.base_model} holds {held}, and cannot be finetuned.")
    if config.get("model_type") == OWN_FAMILY:
        raise SurefootError(
            f"{recipe.base_model} cannot be finetuned: its architecture or its block is not the default."
        )
    parameters = weight_bytes // (2 if "16" in str(config.get("dtype") or config.get("torch_dtype")) else 4)
    text = config.get("text_config") or config
    layers, width = text.get("num_hidden_layers", 32), text.get("hidden_size", 2048)
    trained = recipe.lora_rank * layers * 20 * width  # The inputs and outputs of a block's linear layers.
    return _Shape(parameters, trained, layers, width, text.get("vocab_size", 50_000), weight_bytes)
