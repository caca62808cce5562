"""Corpus text that remembers where it came from."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter

from ...core import Passage, Place

# Control codes that count as white space stand for the breaks that are not lines of a file.
ESCAPED_NEWLINE = "\v"
FIELD_BREAK = "\x1f"
FILE_BREAK = "\x1c"
_SHOWN = str.maketrans({ESCAPED_NEWLINE: "\n", FIELD_BREAK: " ", FILE_BREAK: ""})
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_INLINE_TAG = re.compile(
    r"</?(?:a|b|code|em|font|i|mark|span|strong|su[bp]|u)(?: (?:class|href|style)=[^<>\n]*)?>"
)
_BLOCK_TAG = re.compile(r"</?(?:br|div|h[1-6]|li|p|t[dhr])(?: (?:class|id|style)=[^<>\n]*)? ?/?>")
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,30};)")
# Each starts with a literal, which makes it quick. The exceptions are LaTeX's commands.
_ESCAPED_CHARACTERS = re.compile(r"\\\\*u[0-9a-fA-F]{4}(?:\\+u[0-9a-fA-F]{4})*")
_ESCAPED_SPACE = re.compile(
    r"\\\\*(?!(?:n(?:abla|eq?|eg|u|ot|otin)|t(?:imes|ext\w*|heta|au|anh?|op?|ilde|frac)|r(?:ho|ight\w*|angle|m))(?![a-z]))[nrt]"
)

# Small enough that the arrays made from a block stay in the processor's cache.
BLOCK_CHARS = 250_000


def normalised(text: str) -> str:
    """As items and corpus are both compared: without escapes, tags, ligatures or a terminal's colours."""
    text = _ESCAPED_SPACE.sub(ESCAPED_NEWLINE, _ESCAPED_CHARACTERS.sub(_characters, text))
    text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}").replace("\n", ESCAPED_NEWLINE), text)
    text = _BLOCK_TAG.sub(ESCAPED_NEWLINE, _INLINE_TAG.sub("", text))
    return unicodedata.normalize("NFKC", _COLOUR_CODE.sub("", text))


def _characters(escapes: re.Match[str]) -> str:
    text = bytes.fromhex(escapes[0].replace("\\", "").replace("u", "")).decode("utf-16-be", "replace")
    return text.replace("\n", ESCAPED_NEWLINE)


@dataclass(frozen=True)
class Stretch:
    text: str
    marks: list[tuple[int, Place]]
    """The offset and place at which each piece of the text begins. The first is at 0."""

    def cut(self, start: int, end: int) -> "Stretch":
        first, last = self._mark_at(start), self._mark_at(max(start, end - 1))
        offset, place = self.marks[first]
        line = place.start_line + self.text.count("\n", offset, start)
        later = [(offset - start, place) for offset, place in self.marks[first + 1 : last + 1]]
        return Stretch(self.text[start:end], [(0, place.model_copy(update={"start_line": line})), *later])

    def passage(self) -> Passage:
        offset, last = self.marks[-1]
        end_line = last.start_line + self.text.count("\n", offset)
        shown = self.text.translate(_SHOWN)
        return Passage(**self.marks[0][1].model_dump() | {"end_line": end_line, "text": shown})

    def _mark_at(self, offset: int) -> int:
        return bisect_right(self.marks, offset, key=itemgetter(0)) - 1


def blocks(pieces: Iterable[tuple[str, Place]], overlap: int) -> Iterator[Stretch]:
    """The pieces in blocks of even size. Any `overlap` characters in a row lie whole in some block."""
    texts: list[str] = []
    marks: list[tuple[int, Place]] = []
    size = repeated = 0
    for text, place in pieces:
        texts.append(text)
        marks.append((size, place))
        size += len(text)
        if size >= max(BLOCK_CHARS, 4 * overlap):
            yield (block := Stretch("".join(texts), marks))
            tail = block.cut(size - overlap, size)
            texts, marks, size, repeated = [tail.text], tail.marks, overlap, overlap
    if size > repeated:
        yield Stretch("".join(texts), marks)
