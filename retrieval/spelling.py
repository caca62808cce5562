"""Mending slips of the finger in a query, with the words of the notes as the dictionary."""

import re
import string

from .database import Database
from .embedder import Embedder
from .words import match_terms

# Short words have too many neighbours, and a capital inside a word marks a name such as AdamW.
_PLAIN_WORD = re.compile(r"\b[A-Za-z][a-z]{4,19}\b")
_MAX_SUSPECTS = 6


def mend_spelling(query: str, database: Database, embedder: Embedder) -> str:
    """A word that the notes hold, or that is a whole token to the embedder, is taken to be spelled right."""
    words = list(dict.fromkeys(word.lower() for word in _PLAIN_WORD.findall(query)))
    known = set(_found_in_notes(words, database))
    suspects = [word for word in words if word not in known and embedder.count_tokens([word]) != [1]]
    mended = {}
    for word in suspects[:_MAX_SUSPECTS]:
        # The index holds stems, so made-up endings match too. A real word takes fewer tokens than those.
        if found := _found_in_notes(_one_slip_away(word), database):
            mended[word] = min(found, key=lambda candidate: embedder.count_tokens([candidate]))
    return _PLAIN_WORD.sub(lambda word: mended.get(word[0].lower(), word[0]), query)


def _found_in_notes(words: list[str], database: Database) -> list[str]:
    counts = database.count_matches([match_terms([word]) for word in words], at_most=1)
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
