"""The sentence-transformers model that turns text into vectors. Only embedding imports torch."""

import hashlib
import json
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..core import CallContext, SurefootError
from ..core.hub import fetch_model, weight_files

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer
    from tokenizers import Tokenizer

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
Vectors = NDArray[np.float32]

_BATCH = 16
_WEIGHT_SAMPLES = 64
# E5 models were trained with these prefixes, but their files do not say so.
_E5_NAME = re.compile(r"(?:^|[-/_])e5-(?:small|base|large)(?!-instruct)", re.IGNORECASE)
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}


class Embedder:
    """Cheap to build: files are fetched, and weights loaded, when first needed."""

    def __init__(self, name: str = DEFAULT_EMBEDDER) -> None:
        self.name = name
        self._folder: Path | None = None
        self._model: SentenceTransformer | None = None
        self._lock = threading.Lock()

    def embed_queries(self, texts: Sequence[str], context: CallContext | None = None) -> Vectors:
        """Unit vectors, one row a text."""
        return self._embed(texts, context, are_queries=True)

    def embed_passages(self, texts: Sequence[str], context: CallContext | None = None) -> Vectors:
        """Unit vectors, one row a text."""
        return self._embed(texts, context, are_queries=False)

    def fetch(self, context: CallContext | None = None) -> Path:
        self._folder = self._folder or fetch_model(self.name, context)
        return self._folder

    @cached_property
    def fingerprint(self) -> str:
        """Tells models apart by samples of their weights, so a model retrained in place counts as another."""
        digest = hashlib.sha256(repr(self._prompts).encode())
        for file in weight_files(self.fetch()):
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
            model = self._model = self._model or self._load(context or CallContext())
            if not texts:
                return np.zeros((0, model.get_embedding_dimension() or 0), np.float32)
            encode = model.encode_query if are_queries else model.encode_document
            vectors = encode(
                list(texts), batch_size=_BATCH, normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors, np.float32)

    def _load(self, context: CallContext) -> "SentenceTransformer":
        folder = self.fetch(context)
        context.report("Loading the embedder")
        from sentence_transformers import SentenceTransformer

        with loading_quietly(self.name):
            return SentenceTransformer(str(folder), prompts=self._prompts, local_files_only=True)


@contextmanager
def loading_quietly(name: str) -> Iterator[None]:
    """Keeps transformers' progress bars off the screen, and gives a model that will not load a one-line error."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise SurefootError(f"The model {name} cannot be loaded: {cause}") from error
