"""A summary of any length of text: each part in a sentence or two, and then those sentences again while too many."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...core import Answer, Passage, Reply, Request
from ...core.storage import write_atomically
from ...retrieval import NotesIndex
from ..limits import Budget
from ..turn import Steps, Turn
from ..window import brief
from .answer import not_in_notes
from .citations import Sentence, check, cited_answer
from .language import asked_in
from .quotes import Quote, nearest_quote, present, quotes, stems_of
from .reader import Reading
from .search import evidence_chars
from .subject import material, subject_of

_TASK = "State the main point of these notes in {}, in one or two short sentences. Do not speak of the notes."
_WRITING = Request(max_tokens=110, stop=("\n",))
_MOST_POINTS, _FOLDED_POINTS, _BATCH, _QUOTED_CHARS = 24, 6, 4, 300


class _Stored(BaseModel):
    format: Literal[1] = 1
    paths: list[str]
    source: str
    """All the text that it stands for. With `paths`, this is how erasure finds it."""
    sentences: list[tuple[str, int, int, int]]
    """Each with its quote's passage, start and end, since lines move when the note is edited elsewhere."""


@dataclass(frozen=True)
class _Point:
    sentences: list[tuple[str, Quote]]
    covers: list[Passage]


def summarise(turn: Turn, index: NotesIndex, folder: Path | None) -> Steps[Answer]:
    """`folder` keeps each part's summary, under a hash of the part."""
    passages = yield from material(turn, index, (yield from subject_of(turn)))
    tables = set(index.tables(turn.context))
    summariser = _Summariser(turn, (yield from asked_in(turn)), folder)
    parts = list(_parts([each for each in passages if each.path not in tables], evidence_chars(turn)))
    points = yield from summariser.points("Summarising", parts, parts)
    while len(points) > _MOST_POINTS:
        points = yield from summariser.folded(points)
    points += [
        _table(list(rows)) for path, rows in groupby(passages, lambda each: each.path) if path in tables
    ]
    if not points:
        return not_in_notes([])
    return cited_answer(_listed(points))


@dataclass(frozen=True)
class _Summariser:
    turn: Turn
    language: str
    folder: Path | None

    def points(
        self, title: str, parts: Sequence[list[Passage]], covered: Sequence[list[Passage]]
    ) -> Steps[list[_Point]]:
        stored = [self._recall(part) for part in parts]
        missing = [place for place, each in enumerate(stored) if each is None]
        for first in range(0, len(missing), _BATCH):
            self.turn.context.report(title, first, len(missing))
            places, turn = missing[first : first + _BATCH], self._with_new_budget()
            readings = [Reading(turn, parts[place], language=self.language) for place in places]
            drafts = yield from turn.sample(
                "read", _WRITING, [(r.prompt(_TASK.format(self.language)), turn.sampling) for r in readings]
            )
            for place, reading, draft in zip(places, readings, drafts, strict=True):
                stored[place] = yield from self._checked(reading, draft, covered[place])
        return [
            _Point(
                [(text, Quote(part[number], start, end)) for text, number, start, end in each.sentences],
                covers,
            )
            for each, part, covers in zip(filter(None, stored), parts, covered, strict=True)
        ]

    def folded(self, points: Sequence[_Point]) -> Steps[list[_Point]]:
        """The sentences stand in as passages, and a new sentence cites what its source did."""
        groups = list(_groups(points))
        sources = [
            {
                quote.passage.model_copy(update={"text": text}): quote
                for point in group
                for text, quote in point.sentences
            }
            for group in groups
        ]
        covered = [[each for point in group for each in point.covers] for group in groups]
        folded = yield from self.points("Shortening the summary", list(map(list, sources)), covered)
        return [
            replace(point, sentences=[(text, source[quote.passage]) for text, quote in point.sentences])
            for point, source in zip(folded, sources, strict=True)
        ]

    def _checked(self, reading: Reading, draft: Reply, covers: Sequence[Passage]) -> Steps[_Stored]:
        """Where no sentence holds a quote stands in, so that no part is left out."""
        part = list(reading.passages)
        kept = [(each.text, each.quotes[0]) for each in (yield from check(reading, draft)) if each.quotes]
        if not kept:
            quote = nearest_quote(stems_of(draft.text), quotes(part, 2))
            kept = [(f'"{brief(quote.text, _QUOTED_CHARS)}"', quote)]
        stored = _Stored(
            paths=list(dict.fromkeys(each.path for each in covers)),
            source="".join(each.text + "\n" for each in covers),
            sentences=[(text, part.index(quote.passage), quote.start, quote.end) for text, quote in kept],
        )
        if file := self._file(part):
            with suppress(OSError):  # It is only made again.
                write_atomically(file, stored.model_dump_json())
        return stored

    def _recall(self, part: Sequence[Passage]) -> _Stored | None:
        with suppress(OSError, ValueError):
            return _Stored.model_validate_json(file.read_bytes()) if (file := self._file(part)) else None

    def _file(self, part: Sequence[Passage]) -> Path | None:
        key = repr(
            [self.turn.model.name, self.turn.aids, self.language, present(part), [each.text for each in part]]
        )
        return self.folder and self.folder / f"{hashlib.sha256(key.encode()).hexdigest()}.json"

    def _with_new_budget(self) -> Turn:
        """The limits hold for each batch, since the whole takes as long as its text needs."""
        context = self.turn.context
        return replace(self.turn, context=replace(context, budget=Budget(context.budget.limits)))


def _parts(passages: Sequence[Passage], most_chars: int) -> Iterator[list[Passage]]:
    """Cuts follow the text itself, so that an edit moves only those near it."""
    part: list[Passage] = []
    for passage in passages:
        size = sum(len(each.text) for each in part)
        if part and (
            passage.path != part[0].path
            or size + len(passage.text) > most_chars * 1.25
            or (size > most_chars / 3 and passage.heading != part[-1].heading)
            or (size > most_chars * 2 / 3 and zlib.crc32(passage.text.encode()) % 2)
        ):
            yield part
            part = []
        part.append(passage)
    if part:
        yield part


def _groups(points: Sequence[_Point]) -> Iterator[list[_Point]]:
    """Within one note, until each note is down to one point."""
    notes = [list(own) for _, own in groupby(points, lambda point: point.covers[0].path)]
    for own in notes if len(notes) < len(points) else [list(points)]:
        count = -(-len(own) // _FOLDED_POINTS)
        yield from (own[n * len(own) // count : (n + 1) * len(own) // count] for n in range(count))


def _table(rows: list[Passage]) -> _Point:
    header = quotes(rows[:1])[0]
    return _Point([(f"A table of {len(rows) - 1:,} rows: {brief(header.text, _QUOTED_CHARS)}", header)], rows)


def _listed(points: Sequence[_Point]) -> Iterator[Sentence]:
    has_several = len({point.covers[0].path for point in points}) > 1
    for point in points:
        first, last = (Path(each.path).name for each in (point.covers[0], point.covers[-1]))
        heading = (point.sentences[0][1].passage.heading or "").rpartition(" > ")[2]
        label = " to ".join(dict.fromkeys([first, last])) if has_several else heading
        yield Sentence(f"- {label}:" if label else "-", "\n")
        yield from (Sentence(text, quotes=[quote]) for text, quote in point.sentences)
