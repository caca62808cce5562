"""A vector for each word of a chunk, at one bit a dimension, and how well those answer a query's words.

This is late interaction, as in ColBERT. The vectors fall out of the pass that embeds the chunk, so neither
indexing nor search runs the embedder a second time.
"""

from collections.abc import Sequence

import numpy as np

from .embedder import Vectors

_BITS = 256
BYTES_A_WORD = _BITS // 8


def pack_words(words: Vectors) -> bytes:
    """The signs of the first dimensions. All 384 of the default embedder's found no more."""
    signs = np.zeros((len(words), _BITS), bool)
    signs[:, : words.shape[1]] = words[:, :_BITS] > 0
    return np.packbits(signs).tobytes()


def best_cosines(query: Vectors, sentences: Sequence[bytes]) -> Vectors:
    """[sentence, query word]: the cosine of the sentence's closest word, and 0 if it has no words."""
    query = query[:, :_BITS]
    query = query / (np.linalg.norm(query, axis=1, keepdims=True) * query.shape[1] ** 0.5 + 1e-9)
    best = np.zeros((len(sentences), len(query)), np.float32)
    columns, sums = np.ascontiguousarray(2 * query.T), query.sum(1)
    # One large product would wake the threads of BLAS, which then spin on the cores that the models need.
    for row, sentence in zip(best, sentences, strict=True):
        if sentence:
            bits = np.unpackbits(np.frombuffer(sentence, np.uint8)).reshape(-1, _BITS)[:, : len(columns)]
            row[:] = (bits.astype(np.float32) @ columns).max(0) - sums
    return best
