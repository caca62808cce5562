"""What to train and how. The descriptions serve as the flags' help and as the tool's schema."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from ..core import SurefootError
from ..core.tools import ESSENTIAL
from ..models.config import Activation, Architecture, Norm, Positions
from ..models.names import SMALL_MODEL, SMALLEST_MODEL, Device

Task = Literal["pretrain", "tool-model", "finetune", "recall", "scaling-law", "reward-model", "dpo", "grpo"]
WordModel = Literal["skip-gram", "cbow"]
Kind = Literal[Task, "encoder-decoder", "word-vectors"]
TokenizerKind = Literal["bpe", "word", "char"]
Init = Literal["he", "xavier", "small"]
OptimizerKind = Literal["adamw", "sgd", "rmsprop", "muon"]

FINETUNE_BASE = SMALLEST_MODEL

TEXT_KINDS = ("pretrain", "scaling-law", "word-vectors")
LORA_KINDS = ("finetune", "reward-model", "dpo")

_BLOCK = ("heads", "positions", "activation")
NEW_MODEL = ("architecture", "tokenizer", "vocab_size", "layers", "width", "norm", "init", *_BLOCK)
_FINETUNING = ("base_model", "from_runs", "lora_rank")
_DEEP_LEARNING = ("optimizer", "momentum", "weight_decay", "gradient_clip", "dropout", "label_smoothing")
_DOES_NOT_APPLY: dict[Kind, tuple[str, ...]] = {
    "pretrain": _FINETUNING,
    "scaling-law": _FINETUNING,
    "encoder-decoder": _FINETUNING,
    "word-vectors": (
        *_FINETUNING,
        *_BLOCK,
        *_DEEP_LEARNING,
        "tokenizer",
        "layers",
        "norm",
        "init",
        "processes",
    ),
    "recall": (*_FINETUNING, "data", "vocab_size"),
    "tool-model": ("from_runs", "lora_rank", "data"),
    "grpo": ("from_runs", "lora_rank", "data", "label_smoothing", "processes"),
    "finetune": NEW_MODEL,
    "reward-model": (*NEW_MODEL, "from_runs", "label_smoothing"),
    "dpo": (*NEW_MODEL, "from_runs", "label_smoothing"),
}

# What the recipe of word vectors says of these.
_UNSET = {"optimizer": ("sgd",), "weight_decay": (0,), "dropout": (0,)}

Paths = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]


class TrainSpec(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A field left at None is chosen to suit the task and the data."""

    task: Task = Field(
        default="pretrain",
        json_schema_extra=ESSENTIAL,
        description="pretrain learns from text. tool-model learns to use a calculator. finetune tunes on chats. "
        "recall tests memory over long gaps, and with an rnn shows vanishing gradients. scaling-law fits a power law "
        "and predicts a larger run. reward-model and dpo learn from preferences. grpo is reinforcement learning "
        "with verified answers, beside supervised training.",
    )
    architecture: Literal[Architecture, WordModel] = Field(
        default="transformer",
        json_schema_extra=ESSENTIAL,
        description="rnn and lstm are recurrent, and matched in size to the transformer. encoder-decoder translates "
        "sequence to sequence, by default dates. skip-gram and cbow make word vectors (word2vec embeddings).",
    )
    data: Paths = Field(
        default=(),
        description="Files or folders of text, chats, pairs or preferences. By default the notes, or a made-up task.",
    )
    steps: int | None = Field(
        default=None, ge=1, le=10**8, description="Training steps. The default suits the task and the data."
    )
    layers: int = Field(default=4, ge=1, le=1024, examples=[1, 4], description="Number of layers.")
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
        description="Context length in tokens, 64 to pretrain. For word vectors, the window on each side.",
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
    optimizer: OptimizerKind | None = Field(
        default=None, description="The optimizer; sgd has momentum. Default muon, or adamw with LoRA."
    )
    momentum: float = Field(
        default=0.9, ge=0, lt=1, description="Momentum of sgd and muon, or beta1 of adamw."
    )
    warmup_steps: int | None = Field(
        default=None,
        ge=0,
        description="Warmup steps of the learning rate; 0 for no warmup. By default a few.",
    )
    schedule: Literal["linear", "cosine", "constant"] = Field(
        default="linear", description="Cosine or linear decay of the learning rate, or constant for no decay."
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
    norm: Norm = Field(default="rms", description="Normalisation: RMSNorm, LayerNorm, BatchNorm or none.")
    init: Init = Field(default="small", description="Weight initialisation.")
    seed: int = Field(default=0, ge=0, lt=2**63, description="Random seed.")
    base_model: str | None = Field(
        default=None, description=f"The Hub id, folder or job to tune. With LoRA, default {FINETUNE_BASE}."
    )
    from_runs: bool = Field(
        default=False,
        description=f"Teach the recorded runs that passed their checks to a smaller model. Default {SMALL_MODEL}.",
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
        return {"task": "finetune"} | given if given.get("base_model") or given.get("from_runs") else given

    @property
    def kind(self) -> Kind:
        """Two kinds of architecture learn from data of their own kind, and so amount to tasks."""
        if self.architecture in get_args(WordModel):
            return "word-vectors"
        return "encoder-decoder" if self.architecture == "encoder-decoder" else self.task

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.kind != self.task != "pretrain":
            raise ValueError(f"the architecture {self.architecture} does not apply to the task {self.task}")
        self._refuse(_DOES_NOT_APPLY[self.kind], f"the task {self.kind}")
        self._refuse(NEW_MODEL if self.base_model else (), "a base_model, which has its own")
        if self.batch_size and self.batch_size < self.processes:
            raise ValueError(f"batch_size {self.batch_size} must be at least processes {self.processes}")
        if self.architecture not in ("transformer", "encoder-decoder"):
            return self
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads {self.heads}")
        if self.positions == "rotary" and self.width // self.heads % 2:
            raise ValueError(f"rotary positions need an even width per head, not {self.width // self.heads}")
        return self

    def _refuse(self, names: tuple[str, ...], owner: str) -> None:
        for name in names:
            if getattr(self, name) not in (TrainSpec.model_fields[name].default, *_UNSET.get(name, ())):
                raise ValueError(f"{name} does not apply to {owner}")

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
