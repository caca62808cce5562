"""The sentence-transformers model that turns text into vectors. Only embedding imports torch."""

import hashlib
import json
import re
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core import CallContext, SurefootError
from ..core.hub import fetch_model
from ..core.model_files import stage_weight_files, weight_files

if TYPE_CHECKING:
    from tokenizers import Tokenizer

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
Vectors = NDArray[np.float32]
_Encode = Callable[[list[str], bool], Vectors]  # of texts, and whether they are queries

_BATCH = 16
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


class Embedder:
    """Cheap to build: files are fetched, and weights loaded, when first needed."""

    def __init__(self, name: str = DEFAULT_EMBEDDER) -> None:
        self.name = name
        self._folder: Path | None = None
        self._encode: _Encode | None = None
        self._recent: dict[str, Vectors] = {}
        self._lock = threading.RLock()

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
        return (vectors @ query - self._unrelated_cosine) / (1 - self._unrelated_cosine)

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
        return [len(self._tokenizer.encode(text, add_special_tokens=False)) for text in texts]

    @cached_property
    def _prompts(self) -> dict[str, str] | None:
        return _E5_PROMPTS if _E5_NAME.search(self.name) else None

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        if not (file := self.fetch() / "tokenizer.json").exists():
            raise SurefootError(f"{self.name} cannot be the embedder: it has no tokenizer.json.")
        tokenizer = Tokenizer.from_file(str(file))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def _embed(self, texts: Sequence[str], context: CallContext | None, are_queries: bool) -> Vectors:
        with self._lock:
            self._encode = self._encode or self._load(context or CallContext())
            # Without texts, one is embedded all the same, to learn the width.
            return np.asarray(self._encode(list(texts) or [""], are_queries), np.float32)[: len(texts)]

    def _load(self, context: CallContext) -> _Encode:
        folder = self.fetch(context)
        context.report("Loading the embedder")
        from .bert import Bert, is_plain_bert

        try:
            if self._prompts or not is_plain_bert(folder):
                return _sentence_transformer(folder, self._prompts)
            bert = Bert(folder, self.token_limit)
            bert.embed([""])  # a missing tensor shows here
        except Exception as error:  # Each library below has its own kinds of error for a bad file.
            cause = str(error).partition("\n")[0]
            raise SurefootError(f"The embedder {self.name} cannot be loaded: {cause}") from error
        return lambda texts, _are_queries: bert.embed(texts).numpy()


def _sentence_transformer(folder: Path, prompts: dict[str, str] | None) -> _Encode:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    model = SentenceTransformer(str(folder), prompts=prompts, local_files_only=True)

    def encode(texts: list[str], are_queries: bool) -> Any:
        method = model.encode_query if are_queries else model.encode_document
        return method(texts, batch_size=_BATCH, normalize_embeddings=True, show_progress_bar=False)

    return encode
