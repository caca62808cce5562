"""Surefoot, transformers and llama.cpp behind one interface: token ids in, logits out."""

import functools
import logging
import time
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from surefoot.core import CallContext, Sampling
from surefoot.models import engine as generation
from surefoot.models.loading import load_local
from surefoot.models.local import LocalModel

WINDOW = 2048
PASS_TOKENS = 512
SAMPLES, TEMPERATURE = 8, 0.7


class Engine(Protocol):
    def extend(self, tokens: Sequence[int], start: int, keep: int = 1) -> np.ndarray:
        """Logits after the last `keep` of these tokens, which follow the first `start` that the cache holds."""
        ...

    def sample_together(self, prompt: Sequence[int], count: int) -> None:
        """SAMPLES continuations of `count` tokens. The cache holds all of the prompt but its last token."""
        ...


@functools.cache
def local_model(name: str, precision: Any) -> LocalModel:
    return load_local(name, "cpu", precision, WINDOW, 0, CallContext())


class Local:
    def __init__(self, name: str, precision: str) -> None:
        self._backend = local_model(name, precision).backend
        self._cache = self._backend.new_cache()

    def extend(self, tokens: Sequence[int], start: int, keep: int = 1) -> np.ndarray:
        if start == 0:
            self._cache = self._backend.new_cache()
        else:
            self._backend.rewind(self._cache, start)
        return self._backend.forward(tokens, self._cache, keep).numpy()

    def sample_together(self, prompt: Sequence[int], count: int) -> None:
        def sample(seed: int) -> list[int]:
            engine = generation.Engine(self._backend, drafts=False)
            return list(engine.generate(prompt, count, Sampling(TEMPERATURE, seed=seed), None, CallContext()))

        with ThreadPoolExecutor(SAMPLES) as pool:
            list(pool.map(sample, range(SAMPLES)))


class LlamaCpp:
    """Through the C API, so that no time goes on the Python wrapper's copies of logits."""

    def __init__(self, file: Path, flash_attention: bool, sequences: int = 1) -> None:
        import llama_cpp

        api = self._api = llama_cpp
        api.llama_backend_init()
        logging.getLogger("llama-cpp-python").setLevel(logging.CRITICAL)
        options = api.llama_context_default_params()
        options.n_ctx, options.n_seq_max, options.kv_unified = WINDOW, sequences, True
        options.n_threads = options.n_threads_batch = torch.get_num_threads()
        options.flash_attn_type = int(flash_attention)
        model = _llama_model(file)
        self._context = api.llama_init_from_model(model, options)
        weakref.finalize(self, api.llama_free, self._context)
        self._memory, self._batch = (
            api.llama_get_memory(self._context),
            api.llama_batch_init(PASS_TOKENS, 0, 1),
        )
        self._vocab_size = api.llama_vocab_n_tokens(api.llama_model_get_vocab(model))

    def extend(self, tokens: Sequence[int], start: int, keep: int = 1) -> np.ndarray:
        self._api.llama_memory_seq_rm(self._memory, -1, start, -1)
        rows = [(token, start + i, 0, i >= len(tokens) - keep) for i, token in enumerate(tokens)]
        for first in range(0, len(rows), PASS_TOKENS):
            self._decode(rows[first : first + PASS_TOKENS])
        return np.ctypeslib.as_array(self._api.llama_get_logits(self._context), (keep, self._vocab_size))

    def sample_together(self, prompt: Sequence[int], count: int) -> None:
        """With its default top-k of 40, without which its sampler would sort the whole vocabulary."""
        api, tokens = self._api, [prompt[-1]] * SAMPLES
        sampler = api.llama_sampler_chain_init(api.llama_sampler_chain_default_params())
        steps = (
            api.llama_sampler_init_top_k(40),
            api.llama_sampler_init_temp(TEMPERATURE),
            api.llama_sampler_init_dist(0),
        )
        for step in steps:
            api.llama_sampler_chain_add(sampler, step)
        for sequence in range(1, SAMPLES):
            api.llama_memory_seq_cp(self._memory, 0, sequence, -1, -1)
        for position in range(len(prompt) - 1, len(prompt) - 1 + count):
            self._decode([(token, position, sequence, True) for sequence, token in enumerate(tokens)])
            tokens = [api.llama_sampler_sample(sampler, self._context, row) for row in range(SAMPLES)]
        api.llama_sampler_free(sampler)

    def _decode(self, rows: Sequence[tuple[int, int, int, bool]]) -> None:
        batch = self._batch
        batch.n_tokens = len(rows)
        for i, row in enumerate(rows):
            batch.token[i], batch.pos[i], batch.seq_id[i][0], batch.logits[i] = row
            batch.n_seq_id[i] = 1
        if self._api.llama_decode(self._context, batch):
            raise RuntimeError("llama.cpp refused a batch")


@functools.cache
def _llama_model(file: Path) -> Any:
    import llama_cpp

    if not (
        model := llama_cpp.llama_model_load_from_file(bytes(file), llama_cpp.llama_model_default_params())
    ):
        raise SystemExit(f"llama.cpp cannot load {file}")
    return model


def greedy(engine: Engine, prompt: Sequence[int], cached: int = 0) -> Iterator[tuple[int, float]]:
    """Each token, one a pass, with the seconds that its pass took. The first pass is the prefill."""
    tokens, length = prompt[cached:], cached
    while True:
        started = time.perf_counter()
        token = int(engine.extend(tokens, length)[-1].argmax())
        yield token, time.perf_counter() - started
        tokens, length = [token], length + len(tokens)
