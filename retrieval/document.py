"""What a reader makes of a file."""

from dataclasses import dataclass

FRONT_MATTER = "(front matter)"
"""The heading of the section that holds a note's properties."""


@dataclass(frozen=True)
class Section:
    """A run of lines that share one heading, page, slide, cell or timestamp. No chunk crosses its ends."""

    text: str
    """Exact text, with "\\n" line ends. Its line i is line `start_line + i` of the document."""
    start_line: int
    heading: str | None = None
    """The headings above it, outermost first, joined by " > "."""
    page: int | None = None
    slide: int | None = None
    cell: str | None = None
    timestamp: str | None = None
    ocr: bool = False
    """Recognised in a picture, so a letter or digit may be wrong."""


@dataclass(frozen=True)
class Document:
    sections: list[Section]
    unread: list[str]
    """What the sections lack, each as "place: cause"."""


class Unreadable(Exception):
    """A file cannot be indexed. The message is the cause, as listed to the user."""
