"""A small encoder that judges whether one text follows from another."""

import functools
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from ..core import CallContext, SurefootError
from ..core.hub import fetch_model, quiet_transformers
from .names import ENTAILMENT_MODEL

_MAX_TOKENS = 384


class Entailment:
    def __init__(self, context: CallContext) -> None:
        folder = fetch_model(ENTAILMENT_MODEL, context)
        context.report("Loading the entailment model")
        self._tokenizer, self._model = _load(folder)

    @torch.inference_mode()
    def __call__(self, premise: str, claim: str) -> float:
        """The probability that the claim follows from the premise."""
        pair = self._tokenizer(premise, claim, return_tensors="pt", truncation=True, max_length=_MAX_TOKENS)
        return float(self._model(**pair).logits[0].softmax(-1)[self._model.config.label2id["entailment"]])


@functools.cache
def _load(folder: Path) -> tuple[Any, Any]:
    transformers = quiet_transformers()
    try:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True
        )
        return transformers.AutoTokenizer.from_pretrained(folder, split_special_tokens=True), model.eval()
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise SurefootError(f"Cannot load {ENTAILMENT_MODEL}: {cause}") from error
