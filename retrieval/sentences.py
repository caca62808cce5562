"""Where sentences, list items and lines of code begin and end."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .words import STOP_WORDS

Span = tuple[int, int]

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_FENCE = re.compile(r"```|~~~")
_MARKER = re.compile(r"(?:[-*+•>]|#{1,6}|\d{1,3}[.)]|[a-z][.)])\s|\|")
_CODE = re.compile(
    r"[\w.\[\]'\", ]{1,40}(?:[-+*/:]?=)\s|[\w.]{1,60}\(|(?:def|class) \w+[(:]|import \w|from \S+ import |\$\$"
)
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)\]*_]{0,3}(?=\s+(\S))|[。！？][”’」）]?")
_NOT_AN_END = re.compile(
    r"(?:\b(?:[A-Z]|[a-z]\.[a-z]|[Ff]igs?|[Ee]qs?|[Ss]ec|[Cc]h|vs|cf|al|approx|pp?|Dr|Mrs?|Ms|Prof|St)|\.\.)\.$"
)
_ABBREVIATION_CHARS = 8


class Sentence(NamedTuple):
    start: int
    end: int
    is_fenced: bool
    """A line of a Markdown code block."""


def sentence_spans(text: str) -> list[Span]:
    """The (start, end) of each sentence, in order. Only white space lies outside the spans."""
    return [(start, end) for start, end, _ in split_sentences(text)]


def split_sentences(text: str, in_fence: bool = False) -> list[Sentence]:
    """`in_fence` says that the text begins inside a code block."""
    return [
        Sentence(*span, line.is_fenced)
        for line, is_code in _unwrapped_lines(text, in_fence)
        for span in ([(line.start, line.end)] if is_code else _sentences(text, line.start, line.end))
    ]


def count_fences(text: str) -> int:
    return sum(bool(_FENCE.match(line)) for line in _LINE.findall(text))


def _unwrapped_lines(text: str, in_fence: bool) -> list[tuple[Sentence, bool]]:
    """Lines and whether they are code, with prose that was wrapped by hand or by a page's edge put together."""
    lines: list[tuple[Sentence, bool]] = []
    previous = ""
    for match in _LINE.finditer(text):
        line = match[0]
        is_fence = bool(_FENCE.match(line))
        in_fence ^= is_fence
        is_code = in_fence or is_fence or bool(_CODE.match(line))
        follows_prose = lines and not lines[-1][1] and text.count("\n", lines[-1][0].end, match.start()) == 1
        if follows_prose and not is_code and _continues(previous, line):
            lines[-1] = (Sentence(lines[-1][0].start, match.end(), False), False)
        else:
            lines.append((Sentence(*match.span(), in_fence or is_fence), is_code))
        previous = line
    return lines


def _continues(previous: str, line: str) -> bool:
    if _MARKER.match(line) or previous[0] in "#|" or previous[-1] in ".!?:;{}":
        return False
    last_word = previous.rsplit(maxsplit=1)[-1]
    if previous[-1] == "," or last_word in STOP_WORDS:
        return True
    is_wrapped_prose = len(previous) >= 65 and last_word.isalpha() and not _MARKER.match(previous)
    return is_wrapped_prose or (line[0].islower() and previous.count(" ") >= 3)


def _sentences(text: str, start: int, end: int) -> Iterator[Span]:
    marker = _MARKER.match(text, start, end)
    for match in _SENTENCE_END.finditer(text, marker.end() if marker else start, end):
        if match[1] and _NOT_AN_END.search(text, max(start, match.end() - _ABBREVIATION_CHARS), match.end()):
            continue
        yield start, match.end()
        start = match.end()
        while start < end and text[start].isspace():
            start += 1
    if start < end:
        yield start, end
