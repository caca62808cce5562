"""The first stage of a search: ordering chunks by meaning and by keywords together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from .database import Database
from .document import FRONT_MATTER
from .embedder import Embedder
from .names import FrontMatter, Weights, named_by_path
from .neighbours import Neighbours
from .query import MAX_POSTINGS, Query
from .rows import StoredChunk
from .schema import WordTable
from .scope import Scope

_CANDIDATES = 60
# Weights of scores that each reach 1.
_MEANING, _CHUNK_WORDS, _BLOCK_WORDS, _ALL_TERMS = 0.9, 0.25, 0.7, 0.5
_MEANING_BEFORE, _MEANING_AFTER = 0.25, 0.35
# When nothing is closer in meaning than this, the closest chunk does not get full marks.
_CLEARLY_RELATED = 0.4
# Holding every term of the query says much only if few chunks do.
_MAX_CHUNKS_WITH_ALL_TERMS = 5
_RARE_POSTINGS = 5
_MAX_NAMED_NOTES = 100

Scores = NDArray[np.floating]


@dataclass(frozen=True)
class SearchAids:
    """The parts of a search. Each can be switched off to measure what it gives."""

    meaning: bool = True
    keywords: bool = True
    surroundings: bool = True
    """Keywords in the chunks around a chunk count for it too, and with `sentences` so does their meaning."""
    spelling: bool = True
    sentences: bool = True
    """The best chunks are ordered again by their best sentence, and the lesser ones are trimmed to it."""


@dataclass(frozen=True)
class Ranking:
    chunks: list[StoredChunk]
    """Best first. A text that a file repeats stands once."""
    scores: list[float]


def rank_chunks(
    query: Query,
    k: int,
    database: Database,
    neighbours: Neighbours,
    embedder: Embedder,
    aids: SearchAids,
    scope: Scope,
) -> Ranking:
    count, postings = max(_CANDIDATES, k), query.postings if aids.keywords else {}
    any_term = " OR ".join(term for term, found in postings.items() if found)
    nearest = neighbours.nearest(database, query.encoded.vector, count) if aids.meaning else []
    with_all_terms = _with_all_terms(database, postings)
    ids = {*database.chunks_with_vectors(nearest, 2 * count), *with_all_terms}
    chunks = database.chunks(ids.union(_with_rare_terms(database, postings, count)))
    named = _named_notes(query.text, database, chunks, scope) if postings else {}
    if named:
        files = [
            scope.notes[path] for path in sorted(named, key=lambda path: -named[path])[:_MAX_NAMED_NOTES]
        ]
        within = database.chunks_within(files, " OR ".join(postings), count)
        chunks = database.chunks({*(chunk.id for chunk in chunks), *within})
    scores = _ALL_TERMS * np.isin([chunk.id for chunk in chunks], with_all_terms)
    scores += [named.get(chunk.path, 0.0) for chunk in chunks]
    if chunks and aids.meaning:
        scores += _meaning_scores(query, chunks, database, embedder, aids.surroundings and aids.sentences)
    if chunks and any_term:
        own = _keyword_scores(database, "chunk_words", any_term, [chunk.id for chunk in chunks])
        blocks = [chunk.block for chunk in chunks]
        around = _keyword_scores(database, "block_words", any_term, blocks) if aids.surroundings else own
        scores += _CHUNK_WORDS * own + _BLOCK_WORDS * around
    return _in_order(query.text, chunks, scores)


def _in_order(query: str, chunks: Sequence[StoredChunk], scores: Scores) -> Ranking:
    distinct: dict[tuple[str, int], int] = {}
    for i in np.argsort(-scores, kind="stable").tolist():
        distinct.setdefault((chunks[i].path, chunks[i].key), i)
    ranked, front_matter = [chunks[i] for i in distinct.values()], FrontMatter(query, chunks)
    order = [
        i
        for i in distinct.values()
        if chunks[i].heading != FRONT_MATTER or front_matter.is_wanted(chunks[i], ranked)
    ]
    return Ranking([chunks[i] for i in order], scores[order].tolist())


def _meaning_scores(
    query: Query, chunks: Sequence[StoredChunk], database: Database, embedder: Embedder, with_neighbours: bool
) -> Scores:
    """A chunk with no neighbour in its section stands in for that itself."""
    beside = database.keys_beside(chunk.id for chunk in chunks) if with_neighbours else {}
    keys = [(chunk.key, *beside.get(chunk.id, (chunk.key, chunk.key))) for chunk in chunks]
    stored = database.vectors({key for three in keys for key in three})
    cosines = embedder.relatedness(np.array(list(stored.values()), np.float32), query.encoded.vector)
    by_key = dict(zip(stored, cosines.tolist(), strict=True))
    meaning = np.array([[by_key[key] for key in three] for three in keys])
    return meaning @ [_MEANING, _MEANING_BEFORE, _MEANING_AFTER] / max(meaning.max(), _CLEARLY_RELATED)


def _named_notes(query: str, database: Database, chunks: list[StoredChunk], scope: Scope) -> Weights:
    def is_rare(word: str) -> bool:
        return database.count_matches([scope.match(word)], _RARE_POSTINGS + 1)[0] <= _RARE_POSTINGS

    named = named_by_path(query, list(scope.notes), scope.roots, is_rare)
    for path, weight in FrontMatter(query, chunks).named().items():
        named[path] = named.get(path, 0) + weight
    return named


def _with_all_terms(database: Database, postings: dict[str, int]) -> list[int]:
    ids = database.first_matches(" AND ".join(postings), _MAX_CHUNKS_WITH_ALL_TERMS + 1) if postings else []
    return ids if len(ids) <= _MAX_CHUNKS_WITH_ALL_TERMS else []


def _with_rare_terms(database: Database, postings: dict[str, int], count: int) -> list[int]:
    present = sorted((found, term) for term, found in postings.items() if found)
    totals = accumulate(found for found, _ in present)
    rare = [term for (_, term), total in zip(present, totals, strict=True) if total <= MAX_POSTINGS]
    return database.best_matches(" OR ".join(rare), count) if rare else []


def _keyword_scores(database: Database, table: WordTable, match: str, ids: list[int]) -> Scores:
    scores = np.array(database.keyword_scores(table, match, ids))
    return scores / (scores.max() or 1)
