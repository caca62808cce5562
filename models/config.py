"""The decoder's shape, and which Hub configs it can stand for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from ..core import SurefootError

FAMILIES = ("llama", "qwen2", "qwen3", "smollm3")
OWN_FAMILY = "surefoot"
"""A model trained here with a block that transformers does not have."""

Positions = Literal["rotary", "sinusoidal", "learned"]
Activation = Literal["swiglu", "gelu", "relu", "sigmoid"]
Norm = Literal["rms", "layer", "batch", "none"]
Architecture = Literal["transformer", "rnn", "lstm", "encoder-decoder"]

WRITES_NO_TEXT = "holds"
"""In config.json, what a checkpoint is if it is no language model."""

_OWN_CHOICES = {"positions": Positions, "activation": Activation, "norm": Norm, "architecture": Architecture}
_GATES = {"rnn": 1, "lstm": 4}


@dataclass(frozen=True)
class RopeStretch:
    """Llama 3's long context: slow rotations are slowed by `factor`, fast ones kept, the rest blended."""

    factor: float
    low_freq_factor: float
    high_freq_factor: float
    original_max_position_embeddings: int


@dataclass(frozen=True)
class DecoderConfig:
    vocab_size: int
    width: int
    layers: int
    heads: int
    kv_heads: int
    head_width: int
    mlp_width: int
    """In a recurrent model, the size of each layer's state."""
    max_positions: int
    norm_eps: float = 1e-6
    rope_theta: float = 10_000.0
    rope_stretch: RopeStretch | None = None
    unrotated_layers: tuple[int, ...] = ()
    """Those that see no positions, beyond what the causal mask implies."""
    qkv_bias: bool = False
    output_bias: bool = False
    mlp_bias: bool = False
    qk_norm: bool = False
    tied_head: bool = True
    positions: Positions = "rotary"
    activation: Activation = "swiglu"
    norm: Norm = "rms"
    architecture: Architecture = "transformer"

    @property
    def is_standard(self) -> bool:
        """Whether it has the block that Hub models have."""
        return all(getattr(self, key) == getattr(DecoderConfig, key) for key in _OWN_CHOICES)

    @property
    def is_recurrent(self) -> bool:
        return self.architecture in _GATES

    @property
    def up_width(self) -> int:
        """SwiGLU computes a gate beside each hidden unit."""
        return self.mlp_width * (2 if self.activation == "swiglu" else 1)

    @property
    def qkv_width(self) -> int:
        return (self.heads + 2 * self.kv_heads) * self.head_width

    @property
    def parameter_count(self) -> int:
        """Without the biases of linear layers."""
        width, hidden, layers = self.width, self.mlp_width, self.layers
        attention = width * (self.qkv_width + self.heads * self.head_width)
        block, norms = attention + width * (self.up_width + hidden), 2 * layers + 1
        if self.is_recurrent:
            block, norms = hidden * (_GATES[self.architecture] * (width + hidden + 2) + width), layers + 1
        elif self.architecture == "encoder-decoder":
            block, norms = 2 * block + attention, 2 * norms + layers
        rows = self.vocab_size * (1 if self.tied_head else 2)
        rows += self.max_positions if self.positions == "learned" else 0
        normed = norms * width + 2 * layers * self.qk_norm * self.head_width
        return layers * block + rows * width + normed * {"rms": 1, "none": 0}.get(self.norm, 2)

    def to_hub(self) -> dict[str, Any]:
        """The `config.json` of a model trained here, which has no biases. A standard one is a Llama."""
        standard = {"model_type": "llama", "architectures": ["LlamaForCausalLM"]}
        own = {"model_type": OWN_FAMILY} | {key: getattr(self, key) for key in _OWN_CHOICES}
        return (standard if self.is_standard else own) | {
            "vocab_size": self.vocab_size,
            "hidden_size": self.width,
            "num_hidden_layers": self.layers,
            "num_attention_heads": self.heads,
            "num_key_value_heads": self.kv_heads,
            "head_dim": self.head_width,
            "intermediate_size": self.mlp_width,
            "max_position_embeddings": self.max_positions,
            "rms_norm_eps": self.norm_eps,
            "rope_parameters": {"rope_type": "default", "rope_theta": self.rope_theta},
            "tie_word_embeddings": self.tied_head,
            "dtype": "float32",
        }

    @staticmethod
    def from_hub(hub: Mapping[str, Any], name: str) -> "DecoderConfig":
        """Read a `config.json`. Anything that would change the logits and is not implemented is refused."""
        if held := hub.get(WRITES_NO_TEXT):
            raise SurefootError(f"{name} holds {held}, and cannot write text.")
        rope = hub.get("rope_scaling") or hub.get("rope_parameters") or {}
        rope_type = rope.get("rope_type", rope.get("type", "default"))
        if feature := _unsupported_feature(hub, rope, rope_type):
            raise SurefootError(f"The built-in decoder does not implement {feature}. Use --model hf:{name}")
        family, heads = hub["model_type"], hub["num_attention_heads"]
        attention_bias = family != "qwen2" and hub.get("attention_bias", False)
        stretch = RopeStretch.__dataclass_fields__
        return DecoderConfig(
            vocab_size=hub["vocab_size"],
            width=hub["hidden_size"],
            layers=hub["num_hidden_layers"],
            heads=heads,
            kv_heads=hub.get("num_key_value_heads") or heads,
            head_width=hub.get("head_dim") or (128 if family == "qwen3" else hub["hidden_size"] // heads),
            mlp_width=hub["intermediate_size"],
            max_positions=hub.get("max_position_embeddings", 2048),
            norm_eps=hub.get("rms_norm_eps", 1e-6),
            rope_theta=rope.get("rope_theta", hub.get("rope_theta", 10_000.0)),
            rope_stretch=RopeStretch(**{key: rope[key] for key in stretch})
            if rope_type == "llama3"
            else None,
            unrotated_layers=_unrotated_layers(hub) if family == "smollm3" else (),
            qkv_bias=family == "qwen2" or attention_bias,
            output_bias=attention_bias,
            mlp_bias=family in ("llama", "smollm3") and hub.get("mlp_bias", False),
            qk_norm=family == "qwen3",
            tied_head=hub.get("tie_word_embeddings", family == "smollm3"),
            **{key: hub[key] for key in _OWN_CHOICES if family == OWN_FAMILY and key in hub},
        )


def _unrotated_layers(hub: Mapping[str, Any]) -> tuple[int, ...]:
    """Despite its name, `no_rope_layers` holds 1 for a layer that does rotate."""
    layers, interval = range(hub["num_hidden_layers"]), hub.get("no_rope_layer_interval", 4)
    rotates = hub.get("no_rope_layers") or [(layer + 1) % interval for layer in layers]
    return tuple(layer for layer in layers if not rotates[layer])


def _unsupported_feature(hub: Mapping[str, Any], rope: Mapping[str, Any], rope_type: str) -> str | None:
    rotary_share = rope.get("partial_rotary_factor", hub.get("partial_rotary_factor", 1))
    refused = {
        f"model_type {hub.get('model_type')!r}": hub.get("model_type") not in (*FAMILIES, OWN_FAMILY),
        f"hidden_act {hub.get('hidden_act')!r}": hub.get("hidden_act", "silu") not in ("silu", "swish"),
        f"rope_type {rope_type!r}": rope_type not in ("default", "llama3"),
        "partial_rotary_factor": rotary_share != 1,
        "use_sliding_window": hub.get("use_sliding_window"),
        "layer_types other than full_attention": set(hub.get("layer_types") or []) - {"full_attention"},
        "quantization_config": hub.get("quantization_config"),
    }
    if hub.get("model_type") == OWN_FAMILY:
        refused |= {
            f"{key} {hub[key]!r}": hub[key] not in get_args(kind)
            for key, kind in _OWN_CHOICES.items()
            if key in hub
        }
    return next((feature for feature, present in refused.items() if present), None)
