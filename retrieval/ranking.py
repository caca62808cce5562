"""The first stage of a search: ordering chunks by meaning and by keywords together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .database import Database, StoredChunk, WordTable
from .document import FRONT_MATTER
from .embedder import Embedder, Vectors
from .names import FrontMatter, Weights, named_by_path
from .neighbours import Neighbours
from .words import match_terms, query_terms

_CANDIDATES = 60
# Weights of scores that each reach 1.
_MEANING, _CHUNK_WORDS, _BLOCK_WORDS, _ALL_TERMS = 1.1, 0.35, 0.55, 0.5
# When nothing is closer in meaning than this, the closest chunk does not get full marks.
_CLEARLY_RELATED = 0.4
# Holding every term of the query says much only if few chunks do.
_MAX_CHUNKS_WITH_ALL_TERMS = 5
# BM25 costs time for each chunk that holds a term, so candidates come from the rarest terms.
_MAX_POSTINGS = 4000
_RARE_POSTINGS = 5
_MAX_NAMED_NOTES = 100

Scores = NDArray[np.floating]


@dataclass(frozen=True)
class SearchAids:
    """The parts of a search. Each can be switched off to measure what it gives."""

    meaning: bool = True
    keywords: bool = True
    surroundings: bool = True
    """Keywords in the chunks around a chunk count for it too."""
    spelling: bool = True
    sentences: bool = True
    """The best chunks are ordered again by their best sentence, and the lesser ones are trimmed to it."""


@dataclass(frozen=True)
class Ranking:
    terms: list[str]
    vector: Vectors
    chunks: list[StoredChunk]
    """Best first. A text that a file repeats stands once."""
    scores: list[float]


def rank_chunks(
    query: str,
    vector: Vectors,
    k: int,
    database: Database,
    neighbours: Neighbours,
    embedder: Embedder,
    aids: SearchAids,
    notes: Mapping[str, int],
    roots: Sequence[Path],
) -> Ranking:
    """`notes` gives the id of each note in scope."""
    count, terms = max(_CANDIDATES, k), query_terms(query) if aids.keywords else []
    ids = (
        database.chunks_with_vectors(neighbours.nearest(database, vector, count), 2 * count)
        if aids.meaning
        else []
    )
    with_all_terms = _with_all_terms(database, terms)
    chunks = database.chunks({*ids, *with_all_terms, *_with_rare_terms(database, terms, count)})
    named = _named_notes(query, database, chunks, list(notes), roots) if terms else {}
    if named:
        files = [notes[path] for path in sorted(named, key=lambda path: -named[path])[:_MAX_NAMED_NOTES]]
        chunks = database.chunks(
            {*(chunk.id for chunk in chunks), *database.chunks_within(files, match_terms(terms), count)}
        )
    scores = _ALL_TERMS * np.isin([chunk.id for chunk in chunks], with_all_terms)
    scores += [named.get(chunk.path, 0.0) for chunk in chunks]
    if chunks and aids.meaning:
        stored = database.vectors(chunk.key for chunk in chunks)
        meaning = embedder.relatedness(np.array([stored[chunk.key] for chunk in chunks], np.float32), vector)
        scores += _MEANING * meaning / max(meaning.max(), _CLEARLY_RELATED)
    if chunks and terms:
        own = _keyword_scores(database, "chunk_words", terms, [chunk.id for chunk in chunks])
        blocks = [chunk.block for chunk in chunks]
        around = _keyword_scores(database, "block_words", terms, blocks) if aids.surroundings else own
        scores += _CHUNK_WORDS * own + _BLOCK_WORDS * around
    distinct: dict[tuple[str, int], int] = {}
    for i in np.argsort(-scores, kind="stable").tolist():
        distinct.setdefault((chunks[i].path, chunks[i].key), i)
    ranked, front_matter = [chunks[i] for i in distinct.values()], FrontMatter(query, chunks)
    order = [
        i
        for i in distinct.values()
        if chunks[i].heading != FRONT_MATTER or front_matter.is_wanted(chunks[i], ranked)
    ]
    return Ranking(terms, vector, [chunks[i] for i in order], scores[order].tolist())


def _named_notes(
    query: str, database: Database, chunks: list[StoredChunk], paths: list[str], roots: Sequence[Path]
) -> Weights:
    def is_rare(word: str) -> bool:
        return database.count_matches([match_terms([word])], _RARE_POSTINGS + 1)[0] <= _RARE_POSTINGS

    named = named_by_path(query, paths, roots, is_rare)
    for path, weight in FrontMatter(query, chunks).named().items():
        named[path] = named.get(path, 0) + weight
    return named


def _with_all_terms(database: Database, terms: list[str]) -> list[int]:
    match = match_terms(terms, "AND")
    if (
        terms
        and 0
        < database.count_matches([match], _MAX_CHUNKS_WITH_ALL_TERMS + 1)[0]
        <= _MAX_CHUNKS_WITH_ALL_TERMS
    ):
        return database.best_matches(match, _MAX_CHUNKS_WITH_ALL_TERMS)
    return []


def _with_rare_terms(database: Database, terms: list[str], count: int) -> list[int]:
    counts = database.count_matches([match_terms([term]) for term in terms], _MAX_POSTINGS)
    present = sorted((postings, term) for postings, term in zip(counts, terms, strict=True) if postings)
    totals = accumulate(postings for postings, _ in present)
    rare = [term for (_, term), total in zip(present, totals, strict=True) if total <= _MAX_POSTINGS]
    return database.best_matches(match_terms(rare), count) if rare else []


def _keyword_scores(database: Database, table: WordTable, terms: list[str], ids: list[int]) -> Scores:
    scores = np.array(database.keyword_scores(table, match_terms(terms), ids))
    return scores / (scores.max() or 1)
