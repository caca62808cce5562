"""The words of a PDF page with their places, from PDFium's characters."""

import ctypes
import math
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby, pairwise
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from .page_pieces import Box, Piece, Rule
from .right_to_left import RIGHT_TO_LEFT
from .symbol_fonts import PRIVATE_CODE, UNKNOWN, as_drawn, is_symbol_font

_LINE_END_HYPHEN = "\x02"  # PDFium puts this for the hyphen and the line break together.
_LINE = re.compile(r"[^\n\x02]+\x02?")
_WORD = re.compile(r"[^\s\x02]+\x02?")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{2,}[.,]?")
_UNMAPPED = re.compile(r"[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_UNUSUAL = re.compile(r"[\x00-\x1f\xad\ud800-\uf8ff]")
_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯ˉ˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{''.join(map(re.escape, _ACCENTS))}]")
_ACCENT_REACH = 120  # In characters. PDFium moves a raised accent to the end of its line.
_BOLD = re.compile(r"bold|black|demi|medi\b|cmbx|sfbx|\bbx", re.IGNORECASE)
_SYMBOL = re.compile(r"(^|\+)(Open|Standard)?Sym(bol|L)", re.IGNORECASE)
_DINGBAT = re.compile("[\uf0a7\uf0a8\uf0fb-\uf0fe]")
# TeX's font of large signs, in files that do not say what its codes mean.
_LARGE_SIGNS = str.maketrans("PXQYRZpqrs\0\1\x10\x11\x12\x13\x14\x15", "∑∑∏∏∫∫√√√√()()()[]")


class _Style(NamedTuple):
    """What the characters of one of the page's text objects share."""

    size: float
    baseline: float
    quarters: int | None
    """How far it is turned anticlockwise, or None if it is aslant."""
    font: str
    is_bold: bool
    signs: str
    """The symbol font that it is or stands in for, if any."""


class PageText:
    def __init__(self, text_page: pdfium.PdfTextPage) -> None:
        self._raw = text_page.raw
        # One by one, because indices into PDFium's own text drift from those of the characters' boxes.
        codes = map(partial(pdfium_c.FPDFText_GetUnicode, self._raw), range(text_page.count_chars()))
        self._text = "".join([chr(code if code <= 0x10FFFF else 0) for code in codes])
        self._styles: dict[bytes, _Style] = {}
        self._fonts: dict[bytes, tuple[str, bool, str]] = {}
        self._rect = pdfium_c.FS_RECTF()
        self._spans: dict[Piece, range] = {}
        self._respelt: dict[int, str] = {}
        self._words = list(_WORD.finditer(self._text))
        turns = Counter(
            self._style(word.start()).quarters for word in self._words[:: len(self._words) // 15 + 1]
        )
        self.quarters = max(turns, key=lambda turn: turns[turn], default=0) or 0
        """How far most of the text is turned. All places are given as its reader sees them."""

    def is_garbled(self) -> bool:
        return 2 * len(_UNMAPPED.findall(self._text)) > len("".join(self._text.split()))

    def is_invisible(self) -> bool:
        """As the text is that a scanner's OCR lays over the picture."""
        return bool(self._words) and all(
            pdfium_c.FPDFTextObj_GetTextRenderMode(pdfium_c.FPDFText_GetTextObject(self._raw, word.start()))
            == pdfium_c.FPDF_TEXTRENDERMODE_INVISIBLE
            for word in self._words[len(self._words) // 2 :][:3]
        )

    def pieces(self, rules: list[Rule]) -> list[Piece]:
        """In the order of drawing, without those that `rules` strike out."""
        pieces: list[Piece] = []
        self._place_accents()
        for line in _LINE.finditer(self._text):
            if RIGHT_TO_LEFT.search(line[0]):
                pieces += self._glyphs(*line.span())
                continue
            for word in _WORD.finditer(self._text, *line.span()):
                start, end = word.span()
                style = self._style(start)
                last = self._style(end - 1) if end - start > 1 else style
                # Some programs make each letter an object. Within a plain word, those need no closer look.
                is_uniform = last is style or (last == style and _PLAIN_WORD.fullmatch(word[0]))
                if is_uniform and not (self._respelt and _ACCENT.search(word[0])):
                    pieces.append(self._piece(start, end, style))
                else:
                    pieces += self._parts(range(start, end))
        return self._without_struck(pieces, rules)

    def _place_accents(self) -> None:
        """TeX draws an accent as a sign of its own, over its letter."""
        for accent in _ACCENT.finditer(self._text):
            at, reach = accent.start(), 1 if accent[0].isascii() else _ACCENT_REACH
            left, bottom, right, top = self._box(at)
            for index in (at + side * step for step in range(1, reach + 1) for side in (1, -1)):
                if (
                    0 <= index < len(self._text)
                    and self._text[index].isalpha()
                    and self._text[index] not in _ACCENTS
                ):
                    box = self._box(index)
                    if box[0] < (left + right) / 2 < box[2] and abs(box[1] - bottom) < 0.5 * (top - bottom):
                        letter = self._respelt.get(
                            index, self._text[index].translate(str.maketrans("ıȷ", "ij"))
                        )
                        self._respelt |= {index: letter + _ACCENTS[accent[0]], at: ""}
                        break

    def _parts(self, indices: range | list[int]) -> Iterator[Piece]:
        drawn = [index for index in indices if self._respelt.get(index) != ""]
        for _, group in groupby(enumerate(drawn), lambda pair: (self._style(pair[1]), pair[1] - pair[0])):
            run = [index for _, index in group]
            yield self._piece(run[0], run[-1] + 1, self._style(run[0]))

    def _glyphs(self, start: int, end: int) -> list[Piece]:
        """Left to right as printed. PDFium's own reordering turns ligatures and Latin words about."""
        glyphs: list[Piece] = []
        for index in range(start, end):
            glyph = self._piece(index, index + 1, self._style(index))
            if glyph.text.isspace() and glyph.right - glyph.left < 0.1:  # Its place cannot be trusted.
                continue
            glyph.follows_space = False
            if glyphs and (glyph.left, glyph.right) == (glyphs[-1].left, glyphs[-1].right):
                glyphs[-1].text = re.sub("^ل([اأإآ])$", r"\1ل", glyphs[-1].text + glyph.text)
            else:
                glyphs.append(glyph)
        bases = [glyph for glyph in glyphs if not unicodedata.combining(glyph.text[:1] or " ")]
        for mark in glyphs if 0 < len(bases) < len(glyphs) else []:
            if mark not in bases:
                base = min(bases, key=lambda base: (base.text.isspace(), abs(base.middle - mark.middle)))
                base.text = mark.text + base.text
        bases.sort(key=lambda glyph: glyph.middle)
        for before, glyph in pairwise(bases):
            glyph.left = min(glyph.left, self._origin(self._spans[glyph].start, self.quarters)[0])
            glyph.follows_space = before.text.isspace() or glyph.left - before.right > 0.15 * glyph.size
        return [glyph for glyph in bases if glyph.text.strip()]

    def _without_struck(self, pieces: list[Piece], rules: list[Rule]) -> list[Piece]:
        """A line strikes text out if it runs through its middle and ends where the text does."""
        roots = [piece.right for piece in pieces if piece.text == "√"] if rules else []
        rules = [rule for rule in rules if rule.is_horizontal and all(abs(rule.start - x) > 1 for x in roots)]
        ordered = sorted(pieces, key=lambda piece: piece.baseline) if rules else []
        heights = [piece.baseline for piece in ordered]
        struck: dict[Piece, set[int]] = {}
        for _, height, start, end in rules:
            crossed = [
                piece
                for piece in ordered[bisect_left(heights, height - 20) : bisect_left(heights, height)]
                if 0.15 < (height - piece.baseline) / piece.size < 0.5
                and piece.left < end
                and start < piece.right
            ]
            if crossed and all(piece.is_level for piece in crossed):
                slack = 1.2 * crossed[0].size
                if min(own.left for own in crossed) - start < slack > end - max(own.right for own in crossed):
                    for piece in crossed:
                        middles = {index: sum(self._box(index)[::2]) / 2 for index in self._spans[piece]}
                        struck.setdefault(piece, set()).update(
                            i for i, x in middles.items() if start <= x <= end
                        )
        kept: list[Piece] = []
        for piece in pieces:
            if not struck.get(piece):
                kept.append(piece)
                continue
            # What is left keeps the whole width, or the gap would pass for one between columns.
            rest = "".join(
                part.text for part in self._parts([i for i in self._spans[piece] if i not in struck[piece]])
            )
            piece.text = rest
            kept.append(piece)
        return kept

    def _piece(self, start: int, end: int, style: _Style) -> Piece:
        first = self._box(start)
        last = self._box(end - 1) if end - start > 1 else first
        text, baseline = self._text[start:end], style.baseline
        if self._respelt:
            text = "".join(self._respelt.get(index, self._text[index]) for index in range(start, end))
        is_large = "CMEX" in style.font or "MathExtension" in style.font
        if is_large:
            text = re.sub("[0-9A-Za-z]", UNKNOWN, text.translate(_LARGE_SIGNS))
        is_tall = False
        if is_large or text in "([{)]}∫":  # These may hang from their baseline.
            _, bottom, _, top = self._tight_box(start)
            is_tall = top - bottom > 1.6 * style.size
            baseline = (bottom + top) / 2 - 0.25 * style.size if is_large or is_tall else baseline
        if _UNUSUAL.search(text):
            text = _readable(text, style)
        if style.signs and text.isascii() and (text.isalpha() or style.signs != "Symbol"):
            text = as_drawn(text, style.signs)
        is_spaced = start > 0 and self._text[start - 1] in " \t\xa0"
        if is_spaced and self._respelt.get(start - 2) == "":
            is_spaced = False  # PDFium's guess after an accent. The gap will tell.
        is_level = style.quarters == self.quarters
        piece = Piece(
            text, first[0], last[2], baseline, style.size, is_spaced, style.is_bold, is_level, is_tall
        )
        self._spans[piece] = range(start, end)
        return piece

    def _box(self, index: int) -> tuple[float, float, float, float]:
        rect = self._rect
        pdfium_c.FPDFText_GetLooseCharBox(self._raw, index, rect)
        box = rect.left, rect.bottom, rect.right, rect.top
        return Box(*box).turned(self.quarters) if self.quarters else box

    def _tight_box(self, index: int) -> Box:
        left, right, bottom, top = sides = [ctypes.c_double() for _ in range(4)]
        pdfium_c.FPDFText_GetCharBox(self._raw, index, *sides)
        return Box(left.value, bottom.value, right.value, top.value).turned(self.quarters)

    def _origin(self, index: int, quarters: int) -> tuple[float, float]:
        x, y = ctypes.c_double(), ctypes.c_double()
        pdfium_c.FPDFText_GetCharOrigin(self._raw, index, x, y)
        return (
            Box(x.value, y.value, x.value, y.value).turned(quarters)[:2] if quarters else (x.value, y.value)
        )

    def _style(self, index: int) -> _Style:
        item = pdfium_c.FPDFText_GetTextObject(self._raw, index)
        if (style := self._styles.get(key := bytes(item))) is None:
            matrix = pdfium_c.FS_MATRIX()
            pdfium_c.FPDFText_GetMatrix(self._raw, index, matrix)
            # Many programs set every font to size 1 and scale it.
            size = abs(pdfium_c.FPDFText_GetFontSize(self._raw, index)) * math.hypot(matrix.c, matrix.d)
            turn = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
            quarters = round(turn) % 4 if abs(turn - round(turn)) < 0.06 else None
            baseline = self._origin(index, quarters or 0)[1]
            font = self._font(pdfium_c.FPDFTextObj_GetFont(item))
            style = self._styles[key] = _Style(max(0.1, round(size, 1)), baseline, quarters, *font)
        return style

    def _font(self, font: ctypes._Pointer) -> tuple[str, bool, str]:
        if (key := bytes(font)) not in self._fonts:
            buffer = ctypes.create_string_buffer(256)
            pdfium_c.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
            name = buffer.value.decode("latin-1")
            signs = "Symbol" if _SYMBOL.search(name) else name if is_symbol_font(name) else ""
            self._fonts[key] = name, _BOLD.search(name) is not None, signs
        return self._fonts[key]


def _readable(text: str, style: _Style) -> str:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # Joins surrogate pairs.
    if "OpenSymbol" in style.font:  # LibreOffice's stand-in for both Symbol and Wingdings.
        text = _DINGBAT.sub(lambda code: as_drawn(code[0], "Wingdings"), text)
    if style.signs:
        text = PRIVATE_CODE.sub(lambda code: as_drawn(code[0], style.signs), text)
    text = re.sub("^[\uf0a7\uf0b7]$", "•", text)
    return _UNMAPPED.sub(UNKNOWN, re.sub(f"[{_LINE_END_HYPHEN}\xad]$", "-", text))
