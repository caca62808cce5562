"""What to train and how. The descriptions serve as the flags' help and as the tool's schema."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from ..core import SurefootError
from ..models.config import Activation, Norm, Positions
from ..models.names import Device

Task = Literal["pretrain", "tool-model", "finetune"]
TokenizerKind = Literal["bpe", "word", "char"]
Init = Literal["he", "xavier", "small"]
OptimizerKind = Literal["adamw", "sgd", "rmsprop", "muon"]

FINETUNE_BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"

_NEW_MODEL = (
    "tokenizer",
    "vocab_size",
    "layers",
    "heads",
    "width",
    "positions",
    "activation",
    "norm",
    "init",
)
_FINETUNING = ("base_model", "from_runs", "lora_rank")
_DOES_NOT_APPLY = {
    "pretrain": _FINETUNING,
    "tool-model": (*_FINETUNING, "data"),
    "finetune": _NEW_MODEL,
}

Paths = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]


class TrainSpec(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A field left at None is chosen to suit the task and the data."""

    task: Task = Field(
        default="pretrain",
        description="pretrain a new model on text, make a new tool-model that uses the calculator, "
        "or finetune an existing model with LoRA.",
    )
    data: Paths = Field(
        default=(),
        description="Files or folders of text; the notes by default. To finetune, chat JSONL files.",
    )
    steps: int | None = Field(
        default=None, ge=1, le=10**8, description="Training steps. Default 2000, or fewer for little data."
    )
    layers: int = Field(default=4, ge=1, le=1024, examples=[1, 4], description="Transformer layers.")
    heads: int = Field(
        default=4, ge=1, le=1024, examples=[1, 4], description="Attention heads in each layer."
    )
    width: int = Field(
        default=128, ge=2, le=2**17, examples=[64, 128], description="Embedding size, a multiple of heads."
    )
    context: int | None = Field(
        default=None,
        ge=2,
        le=2**20,
        examples=[16, 64],
        description="Context length in tokens. Default 64 to pretrain.",
    )
    batch_size: int | None = Field(
        default=None,
        ge=1,
        le=2**20,
        examples=[4, 16],
        description="Sequences in each step. Default 12 to pretrain.",
    )
    learning_rate: float | None = Field(
        default=None,
        gt=0,
        examples=[0.0003, 0.003, 0.03],
        description="Peak learning rate. The default suits the optimizer and the width.",
    )
    optimizer: OptimizerKind = Field(
        default="adamw", description="The optimizer; sgd has momentum. A tool-model takes muon."
    )
    momentum: float = Field(
        default=0.9, ge=0, lt=1, description="Momentum of sgd and muon, or beta1 of adamw."
    )
    warmup_steps: int | None = Field(
        default=None,
        ge=0,
        description="Warmup steps of the learning rate; 0 for no warmup. Default a tenth of steps.",
    )
    schedule: Literal["cosine", "constant"] = Field(
        default="cosine", description="Cosine decay of the learning rate, or constant for no decay."
    )
    weight_decay: float | None = Field(
        default=None,
        ge=0,
        le=100,
        examples=[0.1],
        description="Weight decay; 0 for none. Default 0.1, or 0.001 with sgd.",
    )
    gradient_clip: float = Field(default=1.0, ge=0, description="Largest gradient norm; 0 for no clipping.")
    dropout: float | None = Field(
        default=None,
        ge=0,
        lt=1,
        examples=[0.1],
        description="Dropout rate; 0 for none. By default only for little data.",
    )
    label_smoothing: float = Field(
        default=0.0, ge=0, lt=1, examples=[0.1], description="Label smoothing; 0 for none."
    )
    early_stopping: int = Field(
        default=5,
        ge=0,
        description="Early stopping: after this many validations without a gain, stop and keep the best weights; "
        "0 for none.",
    )
    tokenizer: TokenizerKind = Field(default="bpe", description="Tokens are subwords, words or characters.")
    vocab_size: int | None = Field(
        default=None,
        ge=300,
        le=2**20,
        description="Most tokens in the vocabulary. The default suits the data.",
    )
    positions: Positions = Field(default="rotary", description="Position encoding.")
    activation: Activation = Field(default="swiglu", description="Activation function.")
    norm: Norm = Field(default="rms", description="Normalisation: RMSNorm, LayerNorm or none.")
    init: Init = Field(default="small", description="Weight initialisation.")
    seed: int = Field(default=0, ge=0, lt=2**63, description="Random seed.")
    base_model: str | None = Field(
        default=None, description=f"The Hub id or folder to finetune. Default {FINETUNE_BASE}."
    )
    from_runs: bool = Field(
        default=False, description="Finetune on the assistant's own recorded runs that passed their checks."
    )
    lora_rank: int = Field(default=16, ge=1, le=1024, description="Rank of the LoRA matrices.")
    device: Device = Field(default="auto", description="Where to train.")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        default="auto",
        description="Precision of matrix products; auto takes bfloat16 where the hardware has it.",
    )
    processes: int = Field(default=1, ge=1, le=64, description="Data-parallel processes, one for each GPU.")

    @model_validator(mode="before")
    @classmethod
    def _infer(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("base_model") or given.get("from_runs"):
            return {"task": "finetune"} | given
        return {"optimizer": "muon"} | given if given.get("task") == "tool-model" else given

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for name in _DOES_NOT_APPLY[self.task]:
            if getattr(self, name) != TrainSpec.model_fields[name].default:
                raise ValueError(f"{name} does not apply to the task {self.task}")
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads {self.heads}")
        if self.positions == "rotary" and self.width // self.heads % 2:
            raise ValueError(f"rotary positions need an even width per head, not {self.width // self.heads}")
        if self.batch_size and self.batch_size < self.processes:
            raise ValueError(f"batch_size {self.batch_size} must be at least processes {self.processes}")
        return self

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """As the constructor, but a bad spec raises one `SurefootError`."""
        try:
            return cls(**fields)
        except ValidationError as error:
            faults = (
                ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
                for fault in error.errors()
            )
            raise SurefootError(f"Bad training spec: {'; '.join(faults)}.") from None
