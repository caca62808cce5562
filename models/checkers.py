"""Three small encoders that judge text. Each was trained for its one question, which a small chat model answers
no better than chance."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from ..core import CallContext, SurefootError
from ..core.hub import fetch_model, quiet_transformers
from .kernel.library import find_kernel
from .kernel.linear import KernelLinear, Packed, pack
from .kernel.store import Store
from .names import CHECKER_MODELS, ENTAILMENT_MODEL, READER_MODEL, RELEVANCE_MODEL

_MAX_TOKENS = 384
_MAX_SPAN_TOKENS = 40
_loading = threading.Lock()
_loaded: dict[str, "_Encoder"] = {}  # read-only, so every assistant in the process shares them


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    margin: float
    """Log-odds of this span against "the text holds no answer"."""


class Checkers:
    """Making one downloads the encoders. Each is loaded when it is first asked."""

    def __init__(self, context: CallContext, names: Sequence[str] = CHECKER_MODELS) -> None:
        self._context = context
        for name in names:
            if name not in _loaded:
                fetch_model(name, context)

    def load(self) -> None:
        for name in CHECKER_MODELS:
            _load(name, self._context)

    def entails(self, premise: str, claim: str) -> float:
        """The probability that the claim follows from the premise."""
        encoder = _load(ENTAILMENT_MODEL, self._context)
        output, _ = encoder.read(premise, claim)
        return float(output.logits[0].softmax(-1)[encoder.model.config.label2id["entailment"]])

    def relevance(self, question: str, text: str) -> float:
        """Log-odds that the text holds the answer to the question."""
        return float(_load(RELEVANCE_MODEL, self._context).read(question, text)[0].logits[0, 0])

    def find_answer(self, question: str, text: str) -> Span:
        """The characters of the text that answer the question best."""
        output, encoding = _load(READER_MODEL, self._context).read(question, text)
        starts, ends = output.start_logits[0], output.end_logits[0]
        in_text = torch.tensor([part == 1 for part in encoding.sequence_ids()])
        allowed = (in_text[:, None] & in_text).triu().tril(_MAX_SPAN_TOKENS)
        scores = (starts[:, None] + ends).masked_fill(~allowed, -torch.inf)
        first, last = divmod(int(scores.argmax()), len(starts))
        offsets = encoding.encodings[0].offsets
        return Span(offsets[first][0], offsets[last][1], float(scores[first, last] - starts[0] - ends[0]))


@dataclass(frozen=True)
class _Encoder:
    tokenizer: Any
    model: Any

    @torch.inference_mode()
    def read(self, first: str, second: str) -> tuple[Any, Any]:
        encoding = self.tokenizer(first, second, return_tensors="pt", truncation=True, max_length=_MAX_TOKENS)
        return self.model(**encoding), encoding


def _load(name: str, context: CallContext) -> _Encoder:
    with _loading:
        if name not in _loaded:
            folder = fetch_model(name, context)
            context.raise_if_cancelled()
            context.report("Loading the checkers")
            kind = (
                "AutoModelForQuestionAnswering"
                if name == READER_MODEL
                else "AutoModelForSequenceClassification"
            )
            try:
                _loaded[name] = _encoder(folder, kind)
            except (OSError, ValueError, SafetensorError) as error:
                cause = str(error).partition("\n")[0]
                raise SurefootError(f"Cannot load {name}: {cause}") from error
        return _loaded[name]


def _encoder(folder: Path, kind: str) -> _Encoder:
    transformers = quiet_transformers()
    model = (
        getattr(transformers, kind).from_pretrained(folder, dtype=torch.float32, use_safetensors=True).eval()
    )
    if kernel := find_kernel():
        store = Store(folder, kernel.version)
        for name, layer in list(model.base_model.named_modules()):
            if isinstance(layer, nn.Linear):
                shape = layer.out_features, layer.in_features
                make = partial(pack, kernel, layer.weight.detach(), layer.bias.detach(), None)
                buffer = store.buffer(name, Packed.size(*shape), make)
                model.base_model.set_submodule(name, KernelLinear(kernel, buffer, *shape))
    return _Encoder(transformers.AutoTokenizer.from_pretrained(folder, split_special_tokens=True), model)
