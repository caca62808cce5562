"""A query in the forms that the stages of a search need."""

import math
from dataclasses import dataclass

import numpy as np

from .database import Database
from .embedder import Encoded, Vectors
from .languages import ENGLISH, language_of
from .scope import Scope
from .words import WORD, is_stop_word, query_terms

MAX_POSTINGS = 4000
"""Counting a term, and BM25, cost time for each chunk that holds it."""
_STOP_WORD_WEIGHT = 0.15
# A word that no note holds may be the one that matters, or a slip.
_ABSENT_WORD_WEIGHT = 0.6


@dataclass(frozen=True)
class Query:
    text: str
    encoded: Encoded
    postings: dict[str, int]
    """For the FTS5 query of each term, how many chunks match it, up to `MAX_POSTINGS`."""
    weights: Vectors
    """How much each word of `encoded` says, by its rarity. They sum to 1."""


def query_language(text: str, scope: Scope) -> str:
    return language_of(text, [*scope.languages, ENGLISH])


def prepare_query(text: str, encoded: Encoded, database: Database, scope: Scope) -> Query:
    language = query_language(text, scope)
    matches = list(dict.fromkeys(scope.match(term) for term in query_terms(text, language)))
    postings = dict(zip(matches, database.count_matches(matches, MAX_POSTINGS), strict=True))
    rarest = math.log(2 + scope.num_chunks)

    def weight(word: str) -> float:
        if is_stop_word(word, language):
            return _STOP_WORD_WEIGHT
        count = postings.get(scope.match(word.lower()))
        return math.log(1 + scope.num_chunks / (count + 0.5)) / rarest if count else _ABSENT_WORD_WEIGHT

    weights = np.array([weight(word) for word in WORD.findall(text)], np.float32)
    return Query(text, encoded, postings, weights / weights.sum())
