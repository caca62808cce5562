"""Collecting the text of a format that has no lines of its own."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from ...core import CallContext
from ..document import Section, Unreadable
from .outline import Heading, Trail, split_at_headings
from .raised_text import with_notation
from .symbol_fonts import UNKNOWN
from .table_headers import Row

MAX_EXTRACTED_CHARS = 20_000_000
_MAX_NAMED_PLACES = 100

_INVISIBLE = re.compile(
    r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\ud800-\udfff\ufeff\ufffe\uffff]"
)
_LIGATURE = re.compile(r"[\ufb00-\ufb06]")


def clean(text: str) -> str:
    """Without what would stop a word from matching as it is typed, or from being stored."""
    if text.isascii() and text.isprintable():
        return text
    text = with_notation(_INVISIBLE.sub("", "\n".join(text.splitlines())).replace("\xa0", " "))
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    return unicodedata.normalize("NFC", text)


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def closed_up(text: str) -> str:
    """Without the second space that a struck-out word leaves."""
    return re.sub(r"(?<=\S)  (?=\S)", " ", text)


def check_length(num_chars: int) -> None:
    if num_chars > MAX_EXTRACTED_CHARS:
        raise Unreadable(f"too large: over the limit of {MAX_EXTRACTED_CHARS:,} characters of text")


class Extract:
    """Write paragraphs and headings in reading order, and `close` each page, slide, row or cell."""

    def __init__(self, context: CallContext) -> None:
        self.context = context
        self.sections: list[Section] = []
        self.sheets: dict[str, list[Row]] = {}
        """The filled rows of each sheet. A CSV file has one, with no name."""
        self.trail = Trail()
        self._lines: list[str] = []
        self._headings: list[Heading] = []
        self._num_closed_lines = 0
        self._num_chars = 0
        self._unread: dict[tuple[str, str], dict[int | str, None]] = {}

    def paragraph(self, text: str) -> None:
        self._num_chars += len(text)
        check_length(self._num_chars)
        text = clean(text).strip("\n").rstrip()
        if text:
            self._lines += [*text.split("\n"), ""]

    def heading(self, level: int, title: str, written: str = "") -> None:
        """`written` is the heading with its markup, where the document's text keeps that."""
        if title := one_line(title):
            self._headings.append(Heading(len(self._lines), level, title, written.count("\n") + 1))
        self.paragraph(written or title)

    def close(
        self, page: int | None = None, slide: int | None = None, cell: str | None = None, ocr: bool = False
    ) -> None:
        for section in split_at_headings(self._lines, self._headings, trail=self.trail):
            line = section.start_line + self._num_closed_lines
            self.sections.append(
                replace(section, start_line=line, page=page, slide=slide, cell=cell, ocr=ocr)
            )
            if UNKNOWN in section.text:
                places = (("page", page), ("slide", slide), ("cell", cell), ("line", line))
                noun, place = next(pair for pair in places if pair[1])
                self.leave_out(f"a symbol that its font does not name stands as {UNKNOWN}", noun, place or "")
        self._num_closed_lines += len(self._lines)
        self._lines, self._headings = [], []

    def leave_out(self, cause: str, noun: str, place: int | str) -> None:
        """Notes that a part, such as page 3, is not in the text."""
        self._unread.setdefault((cause, noun), {})[place] = None

    def unread(self) -> list[str]:
        return [
            one_line(f"{noun}{'s' * (len(places) > 1)} {_listed(places)}: {cause}")
            for (cause, noun), places in self._unread.items()
        ]


def _listed(places: Iterable[int | str]) -> str:
    """Such as "2, 5-9"."""
    names = []
    for _, group in groupby(
        enumerate(places), lambda pair: pair[1] - pair[0] if isinstance(pair[1], int) else pair
    ):
        run = [str(place) for _, place in group]
        names += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    more = f" and {len(names) - _MAX_NAMED_PLACES:,} more" if len(names) > _MAX_NAMED_PLACES else ""
    return ", ".join(names[:_MAX_NAMED_PLACES]) + more
