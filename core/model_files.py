"""Which files make up a model's folder."""

import json
from pathlib import Path

from .errors import SurefootError

WEIGHTS = "model.safetensors"
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spm.model")
_STAGES_WITH_WEIGHTS = ("Dense", "LayerNorm", "CNN", "LSTM", "WeightedLayerPooling")


def has_tokenizer(folder: Path) -> bool:
    return any((folder / file).exists() for file in _TOKENIZER_FILES)


def weight_files(folder: Path) -> list[Path]:
    index = folder / f"{WEIGHTS}.index.json"
    if not index.exists():
        return [folder / WEIGHTS]
    try:
        return [folder / file for file in sorted(set(json.loads(index.read_bytes())["weight_map"].values()))]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise SurefootError(f"The list of weights in {index} is damaged. Fetch the model again.") from None


def stage_weight_files(folder: Path) -> list[Path]:
    """The weights of an embedder's later stages, such as 2_Dense, which lie in folders of their own."""
    if not (listing := folder / "modules.json").exists():
        return []
    try:
        stages = json.loads(listing.read_bytes())
        return [folder / s["path"] / WEIGHTS for s in stages if s["type"].endswith(_STAGES_WITH_WEIGHTS)]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise SurefootError(f"The list of stages in {listing} is damaged. Fetch the model again.") from None
