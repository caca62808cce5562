"""Turning text and questions into what SQLite's full-text index can match."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex
import Stemmer

from .dates import folded
from .languages import ENGLISH, STOP_WORDS_OF

STOP_WORDS = STOP_WORDS_OF[ENGLISH]

# Thai, kana and Han are written without spaces, so each character is indexed as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_COMPOUND = re.compile(r"[^\W_]+(?:[-_./:@][^\W_]+)+")
_MAX_TERMS = 64


def indexable(text: str, language: str = ENGLISH) -> str:
    """SQLite stems English itself. Words of another language are given to it as stems."""
    text = UNSPACED_CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
    return text if language in ("", ENGLISH) else WORD.sub(lambda word: _stem(word[0], language), text)


@lru_cache(maxsize=50_000)
def _stem(word: str, language: str) -> str:
    """Accents go first, so that a word typed without them has the same stem."""
    return Stemmer.Stemmer(language.lower(), 0).stemWord(folded(word))


def is_stop_word(word: str, language: str) -> bool:
    return folded(word) in STOP_WORDS_OF[language or ENGLISH]


def query_terms(query: str, language: str = ENGLISH) -> list[str]:
    """Words and phrases to look for. `top-k` gives both of its words and the phrase."""
    query = unicodedata.normalize("NFKC", query).lower()
    pairs = [
        " ".join(run[i : i + 2]) for run in _UNSPACED_RUN.findall(query) for i in range(max(1, len(run) - 1))
    ]
    query = _UNSPACED_RUN.sub(" ", query)
    words = WORD.findall(query)
    phrases = [" ".join(WORD.findall(compound)) for compound in _COMPOUND.findall(query)]
    terms = [word for word in words if not is_stop_word(word, language)] + phrases + pairs
    return list(dict.fromkeys(terms or words))[:_MAX_TERMS]


def match_phrase(text: str, languages: Iterable[str], is_prefix: bool = False) -> str:
    """An FTS5 query for these words in this order, in notes of these languages. None is read as syntax."""
    text = text.replace('"', " ").replace("\0", " ")
    forms = dict.fromkeys(indexable(text, language) for language in languages) or [text]
    return "({})".format(" OR ".join(f'"{form}"' + " *" * is_prefix for form in forms))


class AnyScript:
    """A tokenizer for ROUGE, whose own drops every letter that is not in a to z."""

    def tokenize(self, text: str) -> list[str]:
        return regex.findall(r"[^\W_]+", indexable(text).casefold())
