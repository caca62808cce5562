"""Mending slips of the finger in a query, with the words of the notes as the dictionary."""

import re
import string
from collections import Counter

from .database import Database
from .embedder import Embedder
from .query import query_language
from .scope import Scope

# Short words have too many neighbours, and a capital inside a word marks a name such as AdamW.
_PLAIN_WORD = re.compile(r"\b[A-Za-z][a-z]{4,19}\b")
_MAX_SUSPECTS = 6
_SHORTEST_PART = 3
_COUNTED_CHUNKS = 100
_READ_CHUNKS = 10


def mend_spelling(query: str, database: Database, embedder: Embedder, scope: Scope) -> str:
    """A word that is a whole token to the embedder is taken to be spelled right."""
    language = query_language(query, scope)
    if language and any(scope.languages) and language not in scope.languages:
        return query  # The notes are no dictionary of its language.
    words = list(dict.fromkeys(word.lower() for word in _PLAIN_WORD.findall(query)))
    counts = database.count_matches([scope.match(word) for word in words], _COUNTED_CHUNKS)
    mended = {}
    for count, word in sorted(zip(counts, words, strict=True))[:_MAX_SUSPECTS]:
        apart = _written_apart(word, count, database, scope) if count < _COUNTED_CHUNKS else None
        if (count and not apart) or embedder.count_tokens([word]) == [1]:
            continue
        if apart:
            mended[word] = apart
        elif found := _found_in_notes(_one_slip_away(word), database, scope):
            # The index holds stems, so made-up endings match too. A real word takes fewer tokens than those.
            mended[word] = min(found, key=lambda candidate: embedder.count_tokens([candidate]))
    return _PLAIN_WORD.sub(lambda word: mended.get(word[0].lower(), word[0]), query)


def _written_apart(word: str, count: int, database: Database, scope: Scope) -> str | None:
    """Such as "batch normalization" for "batchnorm", if more than `count` chunks have it so."""
    starts = [word[:i] for i in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)]
    for left in reversed(_found_in_notes(starts, database, scope)):
        right = word.removeprefix(left)
        ids = database.first_matches(scope.match(f"{left} {right}", is_prefix=True), _COUNTED_CHUNKS)
        if len(ids) > count:
            text = " ".join(chunk.text.lower() for chunk in database.chunks(ids[:_READ_CHUNKS]))
            for ending, _ in Counter(re.findall(rf"\b{left}[\s-]({right}[^\W_]*)", text)).most_common(1):
                return f"{left} {ending}"
    return None


def _found_in_notes(words: list[str], database: Database, scope: Scope) -> list[str]:
    counts = database.count_matches([scope.match(word) for word in words], at_most=1)
    return [word for word, count in zip(words, counts, strict=True) if count]


def _one_slip_away(word: str) -> list[str]:
    """What swapping, adding, dropping or changing a letter after the first gives, likeliest slip first."""
    cuts = [(word[:i], word[i:]) for i in range(1, len(word) + 1)]
    letters = string.ascii_lowercase
    swapped = [left + right[1] + right[0] + right[2:] for left, right in cuts if len(right) > 1]
    added = [left + letter + right for left, right in cuts for letter in letters]
    dropped = [left + right[1:] for left, right in cuts if right]
    changed = [left + letter + right[1:] for left, right in cuts if right for letter in letters]
    return list(dict.fromkeys(swapped + added + dropped + changed))
