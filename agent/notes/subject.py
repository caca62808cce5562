"""What a summary, a quiz or a listing is to be about, and the passages that this covers."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...core import Checked, Passage, Request, SystemMessage, UserMessage
from ...retrieval import FRONT_MATTER, NotesIndex, Outline
from ..turn import Steps, Turn
from ..window import Prompt, clip, worked
from .reader import Reading
from .search import first_of, search

EVERYTHING = "everything"

_NAMING = [
    SystemMessage(
        f"Copy the words that name what the request is about. If it names nothing, say {EVERYTHING}."
    ),
    *worked(
        [
            ("sum up week 3 for me", "week 3"),
            ("can you test me on the French Revolution", "French Revolution"),
            ("what are the main points of enzymes.pdf?", "enzymes.pdf"),
            ("a few flashcard questions from my notes please", EVERYTHING),
            ("recap my notes.", EVERYTHING),
            ("give me the gist of the section on tides", "tides"),
            ("in which files does boiling point come up", "boiling point"),
            ("tldr of the whole biology folder", "biology"),
            ("resume el capítulo de genética", "genética"),
        ]
    ),
]
_NAME_WORD = re.compile(r"[^\W\d_]+|[1-9]\d*")
_REQUEST_CHARS = 600


def subject_of(turn: Turn) -> Steps[str]:
    prompt = Prompt(_NAMING, [UserMessage(clip(turn.standalone, _REQUEST_CHARS))], lasting=True)
    reply = yield from turn.generate("subject", prompt, Request(max_tokens=24, stop=("\n",)))
    return reply.text.strip() or turn.standalone


def material(turn: Turn, index: NotesIndex, subject: str) -> Steps[list[Passage]]:
    """All of the files, folders or sections that have this name. Failing those, the best passages on the topic."""
    outlines = index.outlines(turn.context)
    paths = (
        [each.path for each in outlines]
        if subject == EVERYTHING
        else named_notes(subject, outlines, index.roots)
    )
    passages = [each for path in paths for each in index.passages(path, turn.context)]
    passages = passages or _sections(turn, index, subject, outlines) or (yield from _on_topic(turn, subject))
    # `forget` finds the records that quote a note by its path.
    yield from (Checked("subject", True, path) for path in dict.fromkeys(each.path for each in passages))
    return [each for each in passages if each.heading != FRONT_MATTER]


def named_notes(subject: str, outlines: Sequence[Outline], roots: Sequence[Path]) -> list[str]:
    """Those whose own name, or a folder's, holds the subject's words with the fewest others."""
    wanted, extra = name_words(subject), {}
    for path in (Path(each.path) for each in outlines):
        folders = [each.name for each in path.parents if any(map(each.is_relative_to, roots))]
        trails = [str(each) for each in (path, *path.parents) if "/" in subject]
        names = map(name_words, [path.stem, path.name, *folders, f"{path.parent.name} {path.name}", *trails])
        if counts := [len(words - wanted) for words in names if wanted and wanted <= words]:
            extra[str(path)] = min(counts)
    fewest = min(extra.values(), default=0)
    return [path for path, count in extra.items() if count == fewest]


def name_words(name: str) -> frozenset[str]:
    """With "lecture01" read as "lecture 1"."""
    return frozenset(_NAME_WORD.findall(name.casefold()))


def _sections(turn: Turn, index: NotesIndex, subject: str, outlines: Sequence[Outline]) -> list[Passage]:
    wanted = name_words(subject)

    def is_under(heading: str | None) -> bool:
        return bool(wanted and heading) and any(
            wanted <= name_words(each) for each in str(heading).split(" > ")
        )

    paths = [each.path for each in outlines if any(map(is_under, each.headings))]
    return [each for path in paths for each in index.passages(path, turn.context) if is_under(each.heading)]


def _on_topic(turn: Turn, subject: str) -> Steps[list[Passage]]:
    found = first_of(turn, (yield from search(turn, subject)))
    is_there = (
        yield from Reading(turn, found).odds_of_yes(f"Do the notes discuss {subject}? Answer Yes or No.")
    ) >= 0.5
    return found if is_there else []
