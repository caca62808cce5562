"""Three small encoders that judge text. Each was trained for its one question, which a small chat model answers
no better than chance."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from ..core import CallContext, SurefootError
from ..core.hub import fetch_model, quiet_transformers
from . import int8
from .names import ENTAILMENT_MODEL, READER_MODEL, RELEVANCE_MODEL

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
    def __init__(self, context: CallContext) -> None:
        self._entailment = _load(ENTAILMENT_MODEL, "AutoModelForSequenceClassification", context)
        self._relevance = _load(RELEVANCE_MODEL, "AutoModelForSequenceClassification", context)
        self._reader = _load(READER_MODEL, "AutoModelForQuestionAnswering", context)

    def entails(self, premise: str, claim: str) -> float:
        """The probability that the claim follows from the premise."""
        output, _ = self._entailment.read(premise, claim)
        return float(output.logits[0].softmax(-1)[self._entailment.model.config.label2id["entailment"]])

    def relevance(self, question: str, text: str) -> float:
        """Log-odds that the text holds the answer to the question."""
        return float(self._relevance.read(question, text)[0].logits[0, 0])

    def find_answer(self, question: str, text: str) -> Span:
        """The characters of the text that answer the question best."""
        output, encoding = self._reader.read(question, text)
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


def _load(name: str, kind: str, context: CallContext) -> _Encoder:
    with _loading:
        if name not in _loaded:
            folder = fetch_model(name, context)
            context.raise_if_cancelled()
            context.report("Loading the checkers")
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
    if int8.is_supported():
        for parent in list(model.base_model.modules()):
            for child_name, child in parent.named_children():
                if isinstance(child, nn.Linear):
                    setattr(parent, child_name, int8.Int8Linear(child.weight.detach(), child.bias.detach()))
    return _Encoder(transformers.AutoTokenizer.from_pretrained(folder, split_special_tokens=True), model)
