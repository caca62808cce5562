"""From a model's name to a model in memory."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from ..core import CallContext, SurefootError
from ..core.hub import fetch_model, has_tokenizer, quiet_transformers
from .backends import Backend, DecoderBackend, TransformersBackend
from .chat import ChatRenderer
from .config import DecoderConfig
from .graphs import GraphBackend
from .heap import release_freed_memory
from .local import LocalModel
from .names import Precision
from .placement import Placement, choose_placement, fitting_placement, require_memory
from .weights import load_decoder


def load_local(
    name: str,
    device: str,
    precision: Precision,
    context_window: int,
    reserve_bytes: float,
    context: CallContext,
) -> LocalModel:
    source = name.removeprefix("hf:")
    is_own = source == name
    placement = choose_placement(device, precision, allow_packed=is_own)
    folder = source

    def check(folder: Path, weight_bytes: int) -> None:
        nonlocal placement
        hub = _read(folder / "config.json")
        if is_own:
            config = DecoderConfig.from_hub(hub, source)
            placement = fitting_placement(source, device, precision, config, reserve_bytes)
        else:
            stored_bytes = 2 if "16" in str(hub.get("dtype") or hub.get("torch_dtype")) else 4
            require_memory(source, placement, weight_bytes / stored_bytes, reserve_bytes)

    try:
        folder = fetch_model(source, context, check)
        tokenizer = _load_tokenizer(folder)  # first, since it fails sooner than the weights load
        end_tokens = _end_tokens(folder, tokenizer)
        if is_own:
            backend, max_positions = _load_own(
                folder, placement, context_window, partial(ChatRenderer, tokenizer, end_tokens), context
            )
        else:
            backend, max_positions = _load_transformers(folder, placement, context)
        model = LocalModel(name, backend, tokenizer, end_tokens, min(context_window, max_positions))
        release_freed_memory()  # Reading a tokenizer leaves a few hundred megabytes.
        return model
    except SafetensorError as error:
        raise SurefootError(
            f"The weights of {name} are damaged or incomplete. Fetch them again: {_repair(source, folder)}"
        ) from error
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        cause = f"its config lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise SurefootError(f"Cannot load {name}: {cause}") from error


def _repair(name: str, folder: Path | str) -> str:
    is_folder = Path(name).expanduser() == folder
    return f"they are in {folder}" if is_folder else f'hf download {name} --include "model*" --force-download'


def _load_own(
    folder: Path,
    placement: Placement,
    window: int,
    renderer: Callable[[], ChatRenderer],
    context: CallContext,
) -> tuple[Backend, int]:
    config = DecoderConfig.from_hub(_read(folder / "config.json"), str(folder))
    if placement.is_packed:
        from .kernel.packer import load_backend

        return load_backend(
            folder, config, placement.precision, window, renderer, context
        ), config.max_positions
    decoder = load_decoder(folder, config, placement, context)
    if placement.device == "cuda" and config.is_standard:
        return GraphBackend(decoder), config.max_positions
    return DecoderBackend(decoder, placement.device), config.max_positions


def _load_transformers(folder: Path, placement: Placement, context: CallContext) -> tuple[Backend, int]:
    context.report("Loading the model")
    model, report = quiet_transformers().AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=placement.dtype,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
    )
    # transformers fills such tensors with random numbers.
    if unread := [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]:
        raise ValueError(f"its weights do not match its config.json at {min(unread)}")
    max_positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 2**31
    return TransformersBackend(model.to(placement.device)), max_positions


def _load_tokenizer(folder: Path) -> Any:
    if not has_tokenizer(folder):  # transformers would make an empty one
        raise ValueError("it has no tokenizer.json")
    return quiet_transformers().AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


def _end_tokens(folder: Path, tokenizer: Any) -> list[int]:
    generation = folder / "generation_config.json"
    listed = _read(generation).get("eos_token_id") if generation.exists() else None
    tokens = [tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])]
    if not (ends := [token for token in dict.fromkeys(tokens) if token in range(len(tokenizer))]):
        raise ValueError("it has no end-of-text token")
    return ends


def _read(file: Path) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(value := json.loads(file.read_bytes()), dict):
            return value
    raise ValueError(f"its {file.name} is not a JSON object")
