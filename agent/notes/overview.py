"""What the notes hold, and which of them mention something. Both come from the index, and not from the model."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...core import Answer
from ...retrieval import FRONT_MATTER, NotesIndex, Outline
from ..turn import Steps, Turn
from ..window import brief
from .answer import not_in_notes
from .citations import Sentence, cited_answer
from .quotes import Quote, nearest_quote, quotes, stems_of
from .search import reworded, search
from .subject import EVERYTHING, subject_of

_LISTED_NOTES, _LISTED_FOLDERS, _LINE_CHARS = 30, 60, 160


def overview(turn: Turn, index: NotesIndex) -> Answer:
    """A line for each note, or where they are many for each folder. It cites how its first note begins."""
    outlines = index.outlines(turn.context)
    names, groups = _short_names([each.path for each in outlines]), defaultdict(list)
    for each in outlines:
        name = names[each.path]
        groups[name if len(outlines) <= _LISTED_NOTES else f"{Path(name).parent}/"].append(each)
    lines = [Sentence(f"You have {_counted(len(outlines))}.\n")]
    for name, group in list(groups.items())[:_LISTED_FOLDERS]:
        passages = [
            each for each in index.passages(group[0].path, turn.context) if each.heading != FRONT_MATTER
        ]
        opening = quotes(passages[:1], 1)[:1]
        lines.append(
            Sentence(f"- `{name}`: {brief(_contents(name, group, opening), _LINE_CHARS)}", "\n", opening)
        )
    if len(groups) > _LISTED_FOLDERS:
        lines.append(Sentence(f"- and {len(groups) - _LISTED_FOLDERS:,} more folders", "\n"))
    return cited_answer(lines)


def mentions(turn: Turn, index: NotesIndex) -> Steps[Answer]:
    """If the words occur nowhere, the model may know what the notes call the thing."""
    phrase, nearest = (yield from subject_of(turn)), []
    if phrase == EVERYTHING:
        return overview(turn, index)
    if not (found := index.mentions(phrase, turn.context)):
        nearest = yield from search(turn, phrase)
        phrase = next(iter((yield from reworded(turn, phrase, nearest))), phrase)
        found = index.mentions(phrase, turn.context)
    if not found:
        return not_in_notes(nearest)
    names, stems = _short_names([each.path for each in found]), stems_of(f"{phrase} {phrase.upper()}")
    lines = [
        Sentence(f"- `{names[each.path]}`", "\n", [nearest_quote(stems, quotes([each], 1))]) for each in found
    ]
    return cited_answer([Sentence(f'"{phrase}" is in {_counted(len(found))}:\n'), *lines])


def _contents(name: str, group: Sequence[Outline], opening: Sequence[Quote]) -> str:
    if name.endswith("/"):
        return f"{_counted(len(group))}: {', '.join(Path(each.path).stem for each in group)}"
    headings = dict.fromkeys(part for heading in group[0].headings for part in heading.split(" > ")[:2])
    return "a table of " * group[0].is_table + ("; ".join(headings) or "".join(each.text for each in opening))


def _short_names(paths: Sequence[str]) -> dict[str, str]:
    shared = os.path.commonpath([Path(path).parent for path in paths])
    return {path: os.path.relpath(path, shared) for path in paths}


def _counted(notes: int) -> str:
    return f"{notes:,} note{'s' * (notes != 1)}"
