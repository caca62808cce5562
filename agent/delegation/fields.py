"""The settings of a job, as the schema of the tool that starts it describes them, and as people speak of them."""

from dataclasses import dataclass
from typing import Any

from ...core import JsonSchema, ToolSpec

SEED, STEPS, WARMUP, LIMIT = "seed", "steps", "warmup_steps", "limit"

# What the model is told that a setting is, where its name will not do.
_TITLES = {
    "steps": "training steps",
    "heads": "attention heads",
    "context": "context length",
    "warmup_steps": "warmup",
    "gradient_clip": "gradient clipping",
    "schedule": "learning rate decay",
    "norm": "normalisation",
    "init": "initialisation",
    "positions": "position encoding",
    "vocab_size": "vocabulary size",
}
# What is tried when a request asks whether a setting matters, and gives no values.
_TRIALS: dict[str, tuple[float, ...]] = {
    "steps": (100, 400),
    "layers": (1, 4),
    "heads": (1, 4),
    "width": (64, 128),
    "context": (16, 64),
    "batch_size": (4, 16),
    "learning_rate": (3e-4, 3e-3, 3e-2),
    "vocab_size": (512, 2048),
    "lora_rank": (4, 16),
    "seed": (0, 1, 2),
}


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    choices: tuple[str, ...]
    default: Any
    minimum: float | None
    on: Any
    """The value that means "with it". None leaves that to the default."""

    @property
    def title(self) -> str:
        return _TITLES.get(self.name, self.name.replace("_", " "))

    @property
    def is_number(self) -> bool:
        return self.type in ("integer", "number")

    @property
    def off(self) -> Any:
        """The value that means "without it", or None if there is none."""
        if len(self.choices) == 2:
            return next(choice for choice in self.choices if choice != self.default)
        if "none" in self.choices:
            return "none"
        return 0 if self.minimum == 0 and self.name != SEED else None

    @property
    def trials(self) -> tuple[Any, ...]:
        return self.choices or _TRIALS.get(self.name, ())


Fields = dict[str, Field]


def fields_of(tool: ToolSpec) -> Fields:
    return {name: _field(name, schema) for name, schema in tool.input_schema["properties"].items()}


def _field(name: str, schema: JsonSchema) -> Field:
    shape = next(each for each in schema.get("anyOf", [schema]) if each.get("type") != "null")
    return Field(
        name=name,
        type=shape.get("type", "string"),
        choices=tuple(shape.get("enum", ())),
        default=schema.get("default"),
        minimum=shape.get("minimum"),
        on=next(iter(schema.get("examples", ())), schema.get("default")),
    )
