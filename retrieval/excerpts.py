"""Reading a note by line numbers, a bounded piece at a time."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from ..core import Passage, SurefootError
from .rows import StoredChunk

MAX_EXCERPT_CHARS = 4000
_NAMES_SHOWN = 5


class Excerpt(Passage, frozen=True):
    next_line: int | None = None
    """If the text was cut short, the `start_line` from which to read on."""
    next_column: int = 0
    """The `column` from which to read on, where the cut fell inside a long line."""

    def as_text(self) -> str:
        text = f"{self.path}{self.locator()}\n{self.text}"
        if self.next_line is None:
            return text
        column = f", column={self.next_column}" if self.next_column else ""
        return f"{text}\n[Cut short. Read on with start_line={self.next_line}{column}.]"


def find_note(wanted: str, notes: Collection[str]) -> str:
    """The one note whose path is `wanted` or ends with it. No file is opened, so none outside can be."""
    wanted = wanted.strip().removeprefix("./")
    if wanted in notes:
        return wanted
    with suppress(ValueError, RuntimeError):  # No path at all, or "~name" of an unknown user.
        # The notes folder may be known to the user by a link, as /tmp is on macOS.
        if (given := Path(wanted).expanduser()).is_absolute() and (real := os.path.realpath(given)) in notes:
            return real
    tail = "/" + wanted
    matches = (
        [path for path in notes if path.endswith(tail)]
        or [path for path in notes if path.casefold().endswith(tail.casefold())]
        or [path for path in notes if str(Path(path).with_suffix("")).casefold().endswith(tail.casefold())]
    )
    if not matches:
        raise SurefootError(f"{wanted[:200]!r} is not one of the notes. Use a path that a search gave.")
    if len(matches) > 1:
        shown = ", ".join(sorted(matches)[:_NAMES_SHOWN])
        raise SurefootError(f"{len(matches)} notes match {wanted!r}. Give a whole path: {shown}")
    return matches[0]


def excerpt(
    path: str, chunks: Sequence[StoredChunk], start_line: int, end_line: int | None, column: int
) -> Excerpt:
    lines = _lines(chunks)
    if not 1 <= start_line <= len(lines):
        raise SurefootError(f"{path} has lines 1 to {len(lines)}, so there is no line {start_line}.")
    if end_line is not None and end_line < start_line:
        raise SurefootError(f"end_line {end_line} comes before start_line {start_line}.")
    if not 0 <= column <= len(lines[start_line - 1]):
        raise SurefootError(f"Line {start_line} has {len(lines[start_line - 1])} characters, not {column}.")
    text = "\n".join(lines[start_line - 1 : end_line])[column:]
    next_line, next_column = None, 0
    if len(text) > MAX_EXCERPT_CHARS:
        if (cut := text.rfind("\n", 0, MAX_EXCERPT_CHARS + 1)) > 0:
            next_line = start_line + text.count("\n", 0, cut) + 1
        else:
            cut = text.rfind(" ", MAX_EXCERPT_CHARS // 2, MAX_EXCERPT_CHARS) + 1 or MAX_EXCERPT_CHARS
            next_line, next_column = (
                (start_line + 1, cut - 1) if text[0] == "\n" else (start_line, column + cut)
            )
        text = text[:cut]
    passages = [chunk.passage() for chunk in chunks]
    first = next((passage for passage in passages if passage.end_line >= start_line), None)
    place = (
        first.model_dump(include={"heading", "page", "slide", "cell", "timestamp", "ocr"}) if first else {}
    )
    return Excerpt(
        path=path,
        text=text,
        start_line=start_line,
        end_line=start_line + text.count("\n"),
        next_line=next_line,
        next_column=next_column,
        **place,
    )


def _lines(chunks: Sequence[StoredChunk]) -> list[str]:
    """The indexed document. Lines that a reader left out, such as a key, are blank."""
    parts: list[str] = []
    line = 1
    for chunk in chunks:
        parts += ["\n" * (chunk.start_line - line), chunk.text]
        line = chunk.start_line + chunk.text.count("\n")
    return "".join(parts).split("\n")
