"""The sentence-transformers model that turns text into vectors. Only embedding imports torch."""

import hashlib
import json
import logging
import re
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import CallContext, SurefootError
from ..core.hub import fetch_model, quiet_transformers
from ..core.model_files import stage_weight_files, weight_files
from .words import WORD

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer
    from tokenizers import Tokenizer
    from torch import nn

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
Vectors = NDArray[np.float32]
Accelerate = Callable[["nn.Module"], None]
"""Replaces layers of a loaded model, which is on the CPU and in float32, with faster ones."""

_BATCH = 8
_TEXTS_A_STEP = 128  # The vectors of all their tokens are held at once.
_REMEMBERED_TEXTS = 8192
_UNRELATED_TEXTS = [
    "The train leaves at noon.",
    "Enzymes speed up reactions.",
    "She sold her old piano.",
    "A prime has two divisors.",
]
_WEIGHT_SAMPLES = 64
# E5 models were trained with these prefixes, but their files do not say so.
_E5_NAME = re.compile(r"(?:^|[-/_])e5-(?:small|base|large)(?!-instruct)", re.IGNORECASE)
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}


class Encoded(NamedTuple):
    vector: Vectors
    """Of unit length."""
    words: Vectors
    """One row for each word of the text, in its context."""


class Embedder:
    """Cheap to build: files are fetched, and weights loaded, when first needed."""

    def __init__(self, name: str = DEFAULT_EMBEDDER, accelerate: Accelerate | None = None) -> None:
        self.name = name
        self.accelerate = accelerate
        self._folder: Path | None = None
        self._model: SentenceTransformer | None = None
        self._recent: dict[str, Vectors] = {}
        self._lock = threading.RLock()

    def encode_query(self, text: str, context: CallContext | None = None) -> Encoded:
        return self.encode([text], context, are_queries=True)[0]

    def encode_chunks(self, texts: Sequence[str], context: CallContext | None = None) -> list[Encoded]:
        return self.encode(texts, context, are_queries=False)

    def embed_queries(self, texts: Sequence[str], context: CallContext | None = None) -> Vectors:
        """Unit vectors, one row a text."""
        return self._embed(texts, context, are_queries=True)

    def embed_passages(self, texts: Sequence[str], context: CallContext | None = None) -> Vectors:
        """Unit vectors, one row a text. Recent texts are remembered, as the same sentences come up again."""
        with self._lock:
            vectors = {text: self._recent.pop(text) for text in set(texts) & self._recent.keys()}
            new = [text for text in dict.fromkeys(texts) if text not in vectors]
            embedded = self.embed_chunks(new, context)
            vectors.update(zip(new, embedded, strict=True))
            self._recent |= vectors
            for text in list(self._recent)[:-_REMEMBERED_TEXTS]:
                del self._recent[text]
        return np.stack([vectors[text] for text in texts]) if texts else embedded

    def embed_chunks(self, texts: Sequence[str], context: CallContext | None = None) -> Vectors:
        """As `embed_passages`, for texts that are seen only once."""
        return self._embed(texts, context, are_queries=False)

    def relatedness(self, vectors: Vectors, query: Vectors) -> Vectors:
        """Cosines on a scale where 0 means unrelated, which is near 0.7 for an E5 model and 0 for MiniLM."""
        cosines = np.einsum("...i,i", vectors, query)  # BLAS would leave its threads spinning.
        return (cosines - self._unrelated_cosine) / (1 - self._unrelated_cosine)

    @cached_property
    def _unrelated_cosine(self) -> float:
        cosines = self.embed_queries(_UNRELATED_TEXTS) @ self.embed_passages(_UNRELATED_TEXTS).T
        return min(0.99, float(cosines[~np.eye(len(cosines), dtype=bool)].mean()))

    def fetch(self, context: CallContext | None = None) -> Path:
        self._folder = self._folder or fetch_model(self.name, context)
        return self._folder

    @cached_property
    def fingerprint(self) -> str:
        """Tells models apart by samples of their weights, so a model retrained in place counts as another."""
        digest = hashlib.sha256(repr(self._prompts).encode())
        stages = filter(Path.exists, stage_weight_files(self.fetch()))  # A user's folder may hold a pickle.
        for file in (*weight_files(self.fetch()), *stages):
            size = file.stat().st_size
            with file.open("rb") as weights:
                for sample in range(_WEIGHT_SAMPLES):
                    weights.seek(size * sample // _WEIGHT_SAMPLES)
                    digest.update(weights.read(4096))
        return digest.hexdigest()[:16]

    @cached_property
    def token_limit(self) -> int:
        for file, key in [
            ("sentence_bert_config.json", "max_seq_length"),
            ("tokenizer_config.json", "model_max_length"),
        ]:
            if (path := self.fetch() / file).exists() and (limit := json.loads(path.read_bytes()).get(key)):
                return int(limit)
        return 512

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        with self._lock:
            tokenizer = self._tokenizer
            tokenizer.no_padding()  # The model sets both again for each of its batches.
            tokenizer.no_truncation()
            return [len(tokenizer.encode(text, add_special_tokens=False)) for text in texts]

    @cached_property
    def _prompts(self) -> dict[str, str] | None:
        return _E5_PROMPTS if _E5_NAME.search(self.name) else None

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        if not (file := self.fetch() / "tokenizer.json").exists():
            raise SurefootError(f"{self.name} cannot be the embedder: it has no tokenizer.json.")
        return Tokenizer.from_file(str(file))

    def _embed(self, texts: Sequence[str], context: CallContext | None, are_queries: bool) -> Vectors:
        # Without texts, one is embedded all the same, to learn the width.
        texts, count = list(texts) or [""], len(texts)
        steps = (texts[start : start + _TEXTS_A_STEP] for start in range(0, len(texts), _TEXTS_A_STEP))
        return np.stack([own.vector for step in steps for own in self.encode(step, context, are_queries)])[
            :count
        ]

    def encode(self, texts: Sequence[str], context: CallContext | None, are_queries: bool) -> list[Encoded]:
        """The only method that runs the model."""
        with self._lock:
            if self._model is None:
                self._model = self._load(context or CallContext())
            prompt = _prompt(self._model, are_queries)
            encode: Any = self._model.encode_query if are_queries else self._model.encode_document
            outputs = encode(
                list(texts),
                prompt=prompt,
                batch_size=_BATCH,
                output_value=None,
                show_progress_bar=False,
                processing_kwargs={"text": {"return_offsets_mapping": True}},
            )
        return [_encoded(text, len(prompt), output) for text, output in zip(texts, outputs, strict=True)]

    def _load(self, context: CallContext) -> "SentenceTransformer":
        folder = self.fetch(context)
        context.report("Loading the embedder")
        quiet_transformers()
        from sentence_transformers import SentenceTransformer

        logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
        vars(self).pop("_tokenizer", None)  # The model brings its own, and a multilingual one takes 290 MB.
        try:
            model = SentenceTransformer(str(folder), prompts=self._prompts, local_files_only=True)
        except Exception as error:  # Each library below has its own kinds of error for a bad file.
            cause = str(error).partition("\n")[0]
            raise SurefootError(f"The embedder {self.name} cannot be loaded: {cause}") from error
        self._tokenizer = getattr(model.tokenizer, "backend_tokenizer", None) or self._tokenizer
        _compute_in_float32(model)
        if self.accelerate and model.device.type == "cpu":
            self.accelerate(model)
        return model


def _compute_in_float32(model: "nn.Module") -> None:
    """Most CPUs are slow at 16 bits. Tables stay as stored, so that only the rows in use are read from disk."""
    from torch import nn

    for module in model.modules():
        if isinstance(module, nn.Embedding):
            module.register_forward_hook(lambda _module, _ids, rows: rows.float())
        else:
            for parameter in module.parameters(recurse=False):
                parameter.data = parameter.data.float()


def _prompt(model: "SentenceTransformer", are_queries: bool) -> str:
    names = ["query"] if are_queries else ["document", "passage", "corpus"]
    return next(filter(None, map(model.prompts.get, [*names, model.default_prompt_name or ""])), "")


def _encoded(text: str, prompt_chars: int, output: dict[str, Any]) -> Encoded:
    """A word's vector is the mean of its tokens'. A model that gives none for tokens lends each word the text's."""
    vector = output["sentence_embedding"].cpu().numpy()
    vector = vector / (np.linalg.norm(vector) or 1)
    words = np.array([word.span() for word in WORD.finditer(text)]).reshape(-1, 2) + prompt_chars
    if "offset_mapping" not in output:
        return Encoded(vector, np.tile(vector, (len(words), 1)))
    starts, ends = output["offset_mapping"].cpu().numpy().T
    shares = ((ends > words[:, :1]) & (starts < words[:, 1:])).astype(np.float32)  # [word, token]
    shares /= shares.sum(1, keepdims=True).clip(1)
    tokens = output["token_embeddings"]
    return Encoded(vector, (tokens.new_tensor(shares) @ tokens).cpu().numpy())
