"""Collecting the text of a format that has no lines of its own."""

import re
import unicodedata
from dataclasses import replace

from ..document import Section, Unreadable
from .outline import Heading, Trail, split_at_headings

MAX_EXTRACTED_CHARS = 20_000_000

_INVISIBLE = re.compile(
    r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\ud800-\udfff\ufeff\ufffe\uffff]"
)
_LIGATURE = re.compile(r"[\ufb00-\ufb06]")


def clean(text: str) -> str:
    """Without what would stop a word from matching as it is typed, or from being stored."""
    text = _INVISIBLE.sub("", "\n".join(text.splitlines())).replace("\xa0", " ")
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    return unicodedata.normalize("NFC", text)


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def superscript(text: str) -> str:
    """Raised digits get a "^", or a million would read as 106."""
    return f"^{text}" if re.match(r"[-−–]?\d", text) else text


def check_length(num_chars: int) -> None:
    if num_chars > MAX_EXTRACTED_CHARS:
        raise Unreadable(f"too large: over the limit of {MAX_EXTRACTED_CHARS:,} characters of text")


class Extract:
    """Write paragraphs and headings in reading order, and `close` each page, slide, row or cell."""

    def __init__(self) -> None:
        self.sections: list[Section] = []
        self.trail = Trail()
        self._lines: list[str] = []
        self._headings: list[Heading] = []
        self._num_closed_lines = 0
        self._num_chars = 0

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

    def close(self, page: int | None = None, slide: int | None = None, cell: str | None = None) -> None:
        for section in split_at_headings(self._lines, self._headings, trail=self.trail):
            start_line = section.start_line + self._num_closed_lines
            self.sections.append(replace(section, start_line=start_line, page=page, slide=slide, cell=cell))
        self._num_closed_lines += len(self._lines)
        self._lines, self._headings = [], []
