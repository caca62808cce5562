"""The notes that a query names: by their folder, by the date in their name, or by their front matter."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

import Stemmer

from .dates import Day, dates_in, dates_in_query, folded
from .document import FRONT_MATTER
from .rows import StoredChunk
from .words import STOP_WORDS, UNSPACED_CHARACTER

# Weights on the scale of a search's other scores, which differ by about 3 between a good passage and a poor one.
_WHOLE_FOLDER_NAME, _ONLY_A_FOLDER_NAME, _PROPERTIES = 1.0, 0.7, 1.0
_SAME_DAY, _SAME_MONTH = 3.5, 1.0
_MAX_SHARED = 3  # Front matter that more notes share is a template's, and no answer.
_MAX_TAGGED = 20
_ANY_NOTES = {"note", "file", "folder", "document", "chapter"}
_WORD = re.compile(r"[^\W\d_]+|\d+")
_KEY = re.compile(r"""^["']?(\w[\w .-]*?)["']?\s*[:=]""", re.MULTILINE)

Weights = dict[str, float]
"""By path."""


def named_by_path(
    query: str, paths: Sequence[str], roots: Sequence[Path], is_rare: Callable[[str], bool]
) -> Weights:
    """`is_rare` says whether few passages hold a word, so that in a query it must mean the folder."""
    words, days = _stems(query), dates_in_query(query)
    outer = [f"{root.parent if len(roots) > 1 else root}/" for root in roots]

    @cache
    def folder_weight(folder: str) -> float:
        parent, _, name = folder.rpartition("/")
        own = _stems(name)
        shared = own.keys() & words.keys()
        if not shared or (len(shared) < len(own) and all(map(str.isdecimal, shared))):
            return folder_weight(parent) if parent else 0
        weight = _WHOLE_FOLDER_NAME * len(shared) / len(own)
        weight += _ONLY_A_FOLDER_NAME * any(is_rare(words[stem]) for stem in shared)
        return weight + (folder_weight(parent) if parent else 0)

    weights = {}
    for path in paths:
        name = next((path.removeprefix(folder) for folder in outer if path.startswith(folder)), "")
        weights[path] = folder_weight(name.rpartition("/")[0])
        if days:
            weights[path] += _date_weight(days, name or Path(path).name)
    least = min(weights.values(), default=0)
    return {path: weight - least for path, weight in weights.items() if weight > least}


def _date_weight(wanted: list[Day], name: str) -> float:
    pairs = [(day, own) for day in wanted for own in _dates_in_name(name) if day.could_be(own)]
    return max((_SAME_DAY if day.day and own.day else _SAME_MONTH for day, own in pairs), default=0)


@lru_cache(maxsize=50_000)
def _dates_in_name(name: str) -> list[Day]:
    return dates_in(name.rpartition("/")[2]) or dates_in(name)


class FrontMatter:
    """The front matter among a search's candidates. It leads to its note, and is shown only when asked about."""

    def __init__(self, query: str, chunks: Sequence[StoredChunk]) -> None:
        self._words = _stems(query).keys()
        self._days = [day for day in dates_in_query(query) if day.day]
        self._chunks = [chunk for chunk in chunks if chunk.heading == FRONT_MATTER]
        self._matches = {
            chunk.id: self._words & _stems(_KEY.sub("", chunk.text)).keys() for chunk in self._chunks
        }
        self._counts = Counter(stem for stems in self._matches.values() for stem in stems)

    def named(self) -> Weights:
        weights: Weights = defaultdict(float)
        for chunk in self._chunks:
            telling = [stem for stem in self._matches[chunk.id] if self._counts[stem] <= _MAX_TAGGED]
            weights[chunk.path] += _PROPERTIES * len(telling) / max(1, len(self._words))
            if any(day.could_be(own) and own.day for day in self._days for own in dates_in(chunk.text)):
                weights[chunk.path] += _SAME_MONTH
        return {path: weight for path, weight in weights.items() if weight}

    def is_wanted(self, chunk: StoredChunk, ranked: Sequence[StoredChunk]) -> bool:
        """Whether the query names one of its properties, or a value that the note's text lacks."""
        body = [other.text for other in ranked if other.path == chunk.path and other.heading != FRONT_MATTER]
        if (
            chunk.id not in self._matches
            or sum(other.key == chunk.key for other in self._chunks) > _MAX_SHARED
        ):
            return False
        leaders = list(dict.fromkeys(other.path for other in ranked))[:2]
        if chunk.path in leaders and (
            not body or self._words & _stems(" ".join(_KEY.findall(chunk.text))).keys()
        ):
            return True
        return any(
            self._counts[stem] <= _MAX_SHARED
            for stem in self._matches[chunk.id] - _stems(" ".join(body)).keys()
        )


def _stems(text: str) -> Mapping[str, str]:
    """The telling words by their stems. "Week03" gives "week" and "3"."""
    text = UNSPACED_CHARACTER.sub(r" \g<0> ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
    words = [word.lstrip("0") or word for word in _WORD.findall(folded(text)) if word not in STOP_WORDS]
    stems = Stemmer.Stemmer("english", 0).stemWords(words)
    return {stem: word for stem, word in zip(stems, words, strict=True) if stem not in _ANY_NOTES}
