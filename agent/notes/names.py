"""Which names a reply uses, and whether some sources use them too."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

_WORD = re.compile(r"[^\W\d_][^\W_]*")
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n]\s)[\s\"'“‘(*-]*$")
# Transcripts and questions misspell names.
_SAME_SPELLING = 0.85


def unsupported_names(text: str, sources: Iterable[str]) -> list[str]:
    """A name is a word with a capital that its place in the sentence does not explain."""
    source = _folded(" ".join(sources))
    words, run_together = set(_WORD.findall(source)), re.sub(r"[\W_]+", "", source)

    def is_known(name: str) -> bool:
        name = _folded(name)
        if {name, name.removesuffix("s"), f"{name}s"} & words or (len(name) > 4 and name in run_together):
            return True
        return len(name) > 5 and bool(get_close_matches(name, words, 1, _SAME_SPELLING))

    names = []
    for match in _WORD.finditer(text):
        explained = 1 if _SENTENCE_START.search(text[: match.start()]) else 0
        if len(match[0]) > 1 and any(letter.isupper() for letter in match[0][explained:]):
            names.append(match[0])
    return [name for name in dict.fromkeys(names) if not is_known(name)]


def _folded(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
