"""Turning text and questions into what SQLite's full-text index can match."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

_STOP_WORDS = """a about all also am an and any are as at be been being but by can could did do does for from
had has have he her him his how i if in into is it its me my of on or our s she should so t than that the
their them then there these they this those to us was we were what whats when where which who whom whose why
will with would you your"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Thai, kana and Han are written without spaces, so each character is indexed as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(r"[^\W_]+")
_COMPOUND = re.compile(r"[^\W_]+(?:[-_./:@][^\W_]+)+")
_MAX_TERMS = 64


def indexable(text: str) -> str:
    return UNSPACED_CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))


def query_terms(query: str) -> list[str]:
    """Words and phrases to look for. `top-k` gives both of its words and the phrase."""
    query = unicodedata.normalize("NFKC", query).lower()
    pairs = [
        " ".join(run[i : i + 2]) for run in _UNSPACED_RUN.findall(query) for i in range(max(1, len(run) - 1))
    ]
    query = _UNSPACED_RUN.sub(" ", query)
    words = _WORD.findall(query)
    phrases = [" ".join(_WORD.findall(compound)) for compound in _COMPOUND.findall(query)]
    terms = [word for word in words if word not in STOP_WORDS] + phrases + pairs
    return list(dict.fromkeys(terms or words))[:_MAX_TERMS]


def match_terms(terms: Sequence[str], operator: Literal["AND", "OR"] = "OR") -> str:
    """An FTS5 query. Terms hold no quotes, so in quotes none of them is read as syntax."""
    return f" {operator} ".join(f'"{term}"' for term in terms)


def match_phrase(text: str) -> str:
    """An FTS5 query for the words of any text, in their order."""
    return match_terms([indexable(text).replace('"', " ").replace("\0", " ")])
