"""PDFs with a text layer. PDFium gives the characters and their places, and `page_layout` the rest."""

import ctypes
import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ..document import Section, Unreadable
from .extract import Extract, check_length, one_line
from .page_layout import Line, body_size, in_reading_order, without_furniture
from .paragraphs import Spelling, paragraphs

MAX_PAGES = 10_000

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents.
_LINE_END_HYPHEN = "\x02"  # PDFium puts this for the hyphen and the line break together.
_WORD = re.compile(r"[^\s\x02]+\x02?")
_UNMAPPED = re.compile(r"[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_BEFORE_DIGIT = re.compile(r"\d(?=[-−]?\d)")
_GUTTER_EMS = 0.9


@dataclass(frozen=True)
class _Word:
    start: int
    end: int
    left: float
    right: float
    bottom: float
    height: float


def read_pdf(path: Path) -> list[Section]:
    with _PDFIUM_LOCK:
        pages = _read_pages(path)
    pages = [in_reading_order(lines) for lines in without_furniture(pages)]
    spelling, size = Spelling(pages), body_size(pages)
    extract = Extract()
    for number, lines in enumerate(spelling.mend_page_breaks(pages), 1):
        for paragraph in paragraphs(lines, size, spelling):
            if paragraph.is_heading:
                extract.heading(-round(paragraph.size), paragraph.text)  # The larger, the further out.
            else:
                extract.paragraph(paragraph.text)
        extract.close(page=number)
    return extract.sections


def _read_pages(path: Path) -> list[list[Line]]:
    pages: list[list[Line]] = []
    num_chars, has_garbled_page = 0, False
    with path.open("rb") as file, closing(_open(file)) as document:
        if len(document) > MAX_PAGES:
            raise Unreadable(f"too large: over the limit of {MAX_PAGES:,} pages")
        for page in document:
            with closing(page), closing(page.get_textpage()) as text_page:
                num_chars += text_page.count_chars()
                check_length(num_chars)
                text = _characters(text_page)
                is_garbled = 2 * len(_UNMAPPED.findall(text)) > len("".join(text.split()))
                has_garbled_page |= is_garbled
                pages.append([] if is_garbled else list(_lines(text_page, text, page.get_bbox())))
    if any(pages):
        return pages
    if has_garbled_page:
        raise Unreadable("no readable text: its fonts do not say which letters they draw; run OCR on it")
    raise Unreadable("no text layer: it holds only images, as a scan does; run OCR on it")


def _open(file: BinaryIO) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY):
            raise Unreadable("encrypted: it needs a password") from error
        raise Unreadable("damaged or truncated, or not a PDF file") from error


def _characters(text_page: pdfium.PdfTextPage) -> str:
    """One by one, because indices into PDFium's own text drift from those of the characters' boxes."""
    codes = (pdfium_c.FPDFText_GetUnicode(text_page.raw, index) for index in range(text_page.count_chars()))
    return "".join(chr(code if code <= 0x10FFFF else 0) for code in codes)


def _lines(text_page: pdfium.PdfTextPage, text: str, page_box: tuple[float, ...]) -> Iterator[Line]:
    """PDFium's lines, cut at each gap that is wide enough to lie between columns."""
    _, page_bottom, _, page_top = page_box
    for row, words in enumerate(_rows(text_page, text)):
        for run in _runs(text_page, words):
            sample = max(run, key=lambda word: word.end - word.start).start
            baseline = text_page.get_charbox(sample, loose=True)[1]
            is_in_margin = not 0.18 < (baseline - page_bottom) / (page_top - page_bottom or 1) < 0.85
            if line_text := _readable(_with_powers(text_page, text, run[0].start, run[-1].end)):
                size = _font_size(text_page, sample)
                yield Line(line_text, run[0].left, run[-1].right, baseline, size, row, is_in_margin)


def _rows(text_page: pdfium.PdfTextPage, text: str) -> list[list[_Word]]:
    rows: list[list[_Word]] = []
    for match in re.finditer(r"[^\n\x02]+\x02?", text):
        for position, span in enumerate(_WORD.finditer(text, *match.span())):
            word = _word(text_page, *span.span())
            if rows and (not _drops_back(rows[-1], word) if position else _follows_on(rows[-1], word)):
                rows[-1].append(word)
            else:
                rows.append([word])
    return rows


def _drops_back(row: list[_Word], word: _Word) -> bool:
    """PDFium misses the break between columns whose lines are half a line out of step."""
    return word.right < row[-1].left - 5 * word.height and word.bottom < row[-1].bottom - word.height / 4


def _follows_on(row: list[_Word], word: _Word) -> bool:
    """PDFium also breaks lines after superscripts and subscripts."""
    is_level = abs(word.bottom - row[-1].bottom) < 0.7 * word.height
    is_horizontal = row[-1].right - row[0].left > 2 * word.height
    return is_level and is_horizontal and -1 < word.left - row[-1].right < word.height / 2


def _with_powers(text_page: pdfium.PdfTextPage, text: str, start: int, end: int) -> str:
    """Small raised digits get a "^", or a million would read as 106."""

    def marked(match: re.Match[str]) -> str:
        before, after = (
            text_page.get_charbox(start + index, loose=True) for index in (match.start(), match.end())
        )
        height = before[3] - before[1]
        is_raised = after[1] > before[1] + 0.2 * height and after[3] - after[1] < 0.9 * height
        return match[0] + "^" * (is_raised and after[0] > before[0])

    return _BEFORE_DIGIT.sub(marked, text[start:end])


def _word(text_page: pdfium.PdfTextPage, start: int, end: int) -> _Word:
    first, last = text_page.get_charbox(start, loose=True), text_page.get_charbox(end - 1, loose=True)
    return _Word(start, end, first[0], last[2], first[1], first[3] - first[1])


def _runs(text_page: pdfium.PdfTextPage, words: list[_Word]) -> list[list[_Word]]:
    runs = [words[:1]]
    gutter = _GUTTER_EMS * _font_size(text_page, words[0].start)
    for word in words[1:]:
        if word.left - runs[-1][-1].right > gutter:
            runs.append([])
        runs[-1].append(word)
    return runs


def _font_size(text_page: pdfium.PdfTextPage, index: int) -> float:
    """In points on the page. Many programs set every font to size 1 and scale it."""
    matrix = pdfium_c.FS_MATRIX()
    pdfium_c.FPDFText_GetMatrix(text_page.raw, index, ctypes.byref(matrix))
    return round(abs(pdfium_c.FPDFText_GetFontSize(text_page.raw, index)) * math.hypot(matrix.c, matrix.d), 1)


def _readable(text: str) -> str:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # Joins surrogate pairs.
    text = re.sub(r"^[\uf000-\uf0ff]", "•", text)  # Word draws its bullets from symbol fonts.
    return one_line(_UNMAPPED.sub("", re.sub(f"[{_LINE_END_HYPHEN}\xad]$", "-", text)))
