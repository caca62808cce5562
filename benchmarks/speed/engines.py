"""Surefoot, transformers and llama.cpp behind one interface: token ids in, logits out."""

import functools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from surefoot.core import CallContext
from surefoot.models.loading import load_local
from surefoot.models.local import LocalModel

WINDOW = 2048


class Engine(Protocol):
    def extend(self, tokens: Sequence[int], start: int, keep: int = 1) -> np.ndarray:
        """Logits after the last `keep` of these tokens, which follow the first `start` that the cache holds."""
        ...


@functools.cache
def local_model(name: str) -> LocalModel:
    return load_local(name, "cpu", "auto", WINDOW, 0, CallContext())


class Local:
    def __init__(self, name: str) -> None:
        self._backend = local_model(name).backend
        self._cache = self._backend.new_cache()

    def extend(self, tokens: Sequence[int], start: int, keep: int = 1) -> np.ndarray:
        if start == 0:
            self._cache = self._backend.new_cache()
        else:
            self._backend.rewind(self._cache, start)
        return self._backend.forward(tokens, self._cache, keep).numpy()


class LlamaCpp:
    def __init__(self, file: Path, flash_attention: bool) -> None:
        import llama_cpp

        threads = torch.get_num_threads()
        self._api: Any = llama_cpp
        self._llama: Any = llama_cpp.Llama(
            str(file),
            n_ctx=WINDOW,
            n_threads=threads,
            n_threads_batch=threads,
            flash_attn=flash_attention,
            verbose=False,
        )

    def extend(self, tokens: Sequence[int], start: int, keep: int = 1) -> np.ndarray:
        """Through the C API's own batches, so that no time goes on the wrapper's copies of logits."""
        llama, size = self._llama, self._llama.n_batch
        llama._ctx.kv_cache_seq_rm(-1, start, -1)
        for offset in range(0, len(tokens), size):
            llama._batch.set_batch(tokens[offset : offset + size], start + offset, logits_all=keep > 1)
            llama._ctx.decode(llama._batch)
        return np.ctypeslib.as_array(self._api.llama_get_logits(llama.ctx), (keep, llama.n_vocab()))


def greedy(engine: Engine, prompt: Sequence[int], cached: int = 0) -> Iterator[tuple[int, float]]:
    """Each token, one a pass, with the seconds that its pass took. The first pass is the prefill."""
    tokens, length = prompt[cached:], cached
    while True:
        started = time.perf_counter()
        token = int(engine.extend(tokens, length)[-1].argmax())
        yield token, time.perf_counter() - started
        tokens, length = [token], length + len(tokens)
