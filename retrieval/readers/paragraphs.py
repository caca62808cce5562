"""Printed lines joined into paragraphs, with the words that line ends broke made whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from .outline import MAX_TITLE_CHARS
from .page_layout import Line

_COMPOUND = re.compile(r"\w+(?:-\w+)*")
_BROKEN_END = re.compile(r"\w-$")
_SENTENCE_END = re.compile(r"[.!?](?=$| [A-Z])")
_MAX_CARRIED_LINES = 4
_LIST_MARK = re.compile(r"[•◦▪■●○‣*]|([-–]|\d{1,2}[.)]|\(?[a-z]\)|\[\d+\])\s")
_SECTION_NUMBER = re.compile(r"\d+(\.\d+)*\.? [A-Z]")
_UNSPACED = re.compile(r"\w[–—]\w|.?[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]{2}")  # Dashes, and CJK.


@dataclass(frozen=True)
class Paragraph:
    text: str
    size: float
    is_heading: bool


class Spelling:
    """The document's own words, which tell "litera-ture" from "well-known" at a line's end."""

    def __init__(self, pages: list[list[Line]]) -> None:
        self._words: set[str] = set()
        follows_break = False
        for line in (line for lines in pages for line in lines):
            words, is_broken = _COMPOUND.findall(line.text.lower()), _is_broken(line)
            self._words.update(words[follows_break : len(words) - is_broken])
            follows_break = is_broken

    def line_before(self, line: Line, following: Line) -> str:
        """The line's text, ending as it must for the following line's to be appended."""
        if not _is_broken(line):
            is_unspaced = _UNSPACED.fullmatch(line.text[-2:] + following.text[0])
            return line.text + ("" if is_unspaced else " ")
        head, tail = _COMPOUND.findall(line.text)[-1], _COMPOUND.match(following.text)
        return line.text if tail is None or self._is_compound(head, tail[0]) else line.text[:-1]

    def mend_page_breaks(self, pages: list[list[Line]]) -> list[list[Line]]:
        """A word or sentence that runs over a page's end goes to the page on which it begins."""
        pages = [list(lines) for lines in pages]
        for page, following in pairwise(pages):
            if not (page and following and following[0].text[0].islower()):
                continue
            for line in following[: _lines_to_sentence_end(page[-1], following) or _is_broken(page[-1])]:
                end = _SENTENCE_END.search(line.text)
                tail, rest = (
                    (line.text[: end.end()], line.text[end.end() :].strip()) if end else (line.text, "")
                )
                page[-1] = replace(page[-1], text=self.line_before(page[-1], line) + tail)
                following[:1] = [replace(line, text=rest)] if rest else []
        return pages

    def _is_compound(self, head: str, tail: str) -> bool:
        if (head + tail).lower() in self._words:
            return False
        if f"{head}-{tail}".lower() in self._words or "-" in head + tail or not (head + tail).isalpha():
            return True
        return tail.istitle() or (min(len(head), len(tail)) > 3 and {head.lower(), tail} <= self._words)


def paragraphs(lines: list[Line], body_size: float, spelling: Spelling) -> Iterator[Paragraph]:
    parts: list[str] = []
    for index, line in enumerate(lines):
        if index + 1 < len(lines) and _runs_on(line, lines[index + 1], lines[max(0, index - 3) : index + 4]):
            parts.append(spelling.line_before(line, lines[index + 1]))
        else:
            text = "".join([*parts, line.text])
            yield Paragraph(text, line.size, not line.is_table and _is_heading(text, line.size, body_size))
            parts = []


def _lines_to_sentence_end(last: Line, following: list[Line]) -> int:
    """How many of the next page's lines finish this one's sentence."""
    if last.is_table_row or last.text[-1] in ".!?:" or last.text.count(" ") < 3:
        return 0
    for count, line in enumerate(following[:_MAX_CARRIED_LINES], 1):
        if line.is_table_row or abs(line.size - last.size) > 0.08 * last.size:
            break
        if _SENTENCE_END.search(line.text):
            return count
    return 0


def _is_broken(line: Line) -> bool:
    return _BROKEN_END.match(line.text[-2:]) is not None and not line.is_table


def _runs_on(line: Line, following: Line, nearby: list[Line]) -> bool:
    is_mid_sentence = following.text[0].islower() and line.text[-1] not in ".!?:"
    if abs(line.size - following.size) > (0.14 if is_mid_sentence else 0.08) * line.size:
        return False
    if _is_broken(line) and not following.is_table:
        return True
    if line.is_table_row or following.is_table_row or _LIST_MARK.match(following.text):
        return False
    drop = line.baseline - following.baseline  # Negative at the top of the next column.
    column_edge = max(other.right for other in nearby if other.left <= line.right or other is line)
    next_word = following.text.split()[0][:20]
    is_full = line.right + 0.6 * line.size * (len(next_word) + 2) > column_edge
    is_wide = line.right - line.left > 14 * line.size
    if is_mid_sentence:
        return (is_full or line.text.count(" ") >= 4) and drop < 2.6 * line.size
    is_indented = following.left > line.left + line.size / 2 and line.text[-1] in ".!?:"
    return is_full and is_wide and 0 < drop < 1.6 * line.size and not is_indented


def _is_heading(text: str, size: float, body_size: float) -> bool:
    is_larger = size >= body_size * (1.05 if _SECTION_NUMBER.match(text) else 1.15)
    is_wordy = 2 * sum(map(str.isalpha, text)) > max(len(text), 3)
    return is_larger and is_wordy and len(text) <= MAX_TITLE_CHARS and text[-1] not in ".,;"
