"""From a model's name to a model in memory."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from ..core import CallContext, SurefootError
from ..core.hub import fetch_model, quiet_transformers
from .backends import Backend, DecoderBackend, TransformersBackend
from .config import DecoderConfig
from .local import LocalModel
from .names import Precision
from .placement import Placement, choose_placement, require_memory
from .weights import load_decoder

# Memory is checked for a cache of this many tokens, and for this much besides.
_TYPICAL_CACHE_TOKENS = 2048
_WORKING_BYTES = 0.5e9


def load_local(
    name: str, device: str, precision: Precision, context_window: int, context: CallContext
) -> LocalModel:
    source = name.removeprefix("hf:")
    placement = choose_placement(device, precision, allow_int8=source == name)
    load = _load_own if source == name else _load_transformers
    try:
        folder, backend, max_positions = load(source, placement, context)
        tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        end_tokens = _end_tokens(folder, tokenizer)
        return LocalModel(name, backend, tokenizer, end_tokens, min(context_window, max_positions))
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        cause = f"its config lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise SurefootError(f"Cannot load {name}: {cause}") from error


def _load_own(name: str, placement: Placement, context: CallContext) -> tuple[Path, Backend, int]:
    def check(folder: Path, _weight_bytes: int) -> None:
        config = DecoderConfig.from_hub(_read(folder / "config.json"), name)
        cache = 2 * config.layers * config.kv_heads * config.head_width * placement.dtype.itemsize
        needed = config.parameter_count * placement.bytes_per_weight + cache * _TYPICAL_CACHE_TOKENS
        require_memory(name, needed + _WORKING_BYTES, placement)

    folder = fetch_model(name, context, check)
    config = DecoderConfig.from_hub(_read(folder / "config.json"), name)
    return folder, DecoderBackend(load_decoder(folder, config, placement, context)), config.max_positions


def _load_transformers(name: str, placement: Placement, context: CallContext) -> tuple[Path, Backend, int]:
    def check(folder: Path, weight_bytes: int) -> None:
        config = _read(folder / "config.json")
        stored_bytes = 2 if "16" in str(config.get("dtype") or config.get("torch_dtype")) else 4
        require_memory(
            name, weight_bytes / stored_bytes * placement.bytes_per_weight + _WORKING_BYTES, placement
        )

    folder = fetch_model(name, context, check)
    context.report("Loading the model")
    model = quiet_transformers().AutoModelForCausalLM.from_pretrained(
        folder, dtype=placement.dtype, use_safetensors=True, trust_remote_code=False
    )
    max_positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 2**31
    return folder, TransformersBackend(model.to(placement.device)), max_positions


def _end_tokens(folder: Path, tokenizer: Any) -> list[int]:
    generation = folder / "generation_config.json"
    listed = _read(generation).get("eos_token_id") if generation.exists() else None
    tokens = [tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])]
    if not (ends := [token for token in dict.fromkeys(tokens) if token is not None]):
        raise ValueError("it has no end-of-text token")
    return ends


def _read(file: Path) -> dict[str, Any]:
    return json.loads(file.read_bytes())
