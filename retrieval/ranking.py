"""Ordering chunks by meaning and by keywords together."""

import numpy as np

from .database import Database, StoredChunk
from .embedder import Vectors
from .neighbours import Neighbours
from .words import match_any, query_terms

_CANDIDATES = 100


def rank(
    database: Database, neighbours: Neighbours, query: str, vector: Vectors, k: int
) -> list[StoredChunk]:
    count = max(_CANDIDATES, k)
    terms = query_terms(query)
    keywords = database.keyword_scores(match_any(terms), count) if terms else {}
    near = database.chunks_with_vectors(neighbours.nearest(database, vector, count), 2 * count)
    chunks = database.chunks({*near, *keywords})
    if not chunks:
        return []
    vectors = database.vectors(chunk.key for chunk in chunks)
    meaning = np.stack([vectors[chunk.key] for chunk in chunks]).astype(np.float32) @ vector
    words = np.array([keywords.get(chunk.id, 0.0) for chunk in chunks])
    meaning -= meaning.min()
    scores = meaning / (meaning.max() or 1) + words / (words.max() or 1)
    return [chunks[i] for i in np.argsort(-scores, kind="stable")[:k]]
