"""The pages of a PDF as pictures, and where on a page a quote stands."""

import ctypes
import io
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from difflib import SequenceMatcher
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from pydantic import BaseModel

from ...core import SurefootError
from ...retrieval.document import Unreadable
from ...retrieval.readers.pdf import PDFIUM_LOCK, opened

Box = tuple[float, float, float, float]
"""Left, top, width and height, as shares of the page."""

_LONG_SIDE_PIXELS = 1800
_GRID = 10_000
_SHORTEST_RUN = 4
_MAX_QUOTE_LETTERS = 2000


class PdfView(BaseModel, frozen=True):
    sizes: list[tuple[float, float]]
    boxes: list[Box]
    """Empty if the quote is not in the page's own text, as on a scan."""


def view_pdf(file: Path, number: int, quote: str) -> PdfView:
    with _page(file, number) as (document, page):
        sizes = [document.get_page_size(index) for index in range(len(document))]
        return PdfView(sizes=sizes, boxes=_boxes(page, quote))


def draw_page(file: Path, number: int) -> bytes:
    with _page(file, number) as (_, page):
        scale = _LONG_SIDE_PIXELS / max(*page.get_size(), 1)
        with closing(page.render(scale=scale, rev_byteorder=True)) as bitmap:  # type: ignore[arg-type]
            picture = bitmap.to_pil().convert("RGB")
    picture.save(png := io.BytesIO(), "PNG", compress_level=1)
    return png.getvalue()


@contextmanager
def _page(file: Path, number: int) -> Iterator[tuple[pdfium.PdfDocument, pdfium.PdfPage]]:
    try:
        with opened(file) as document, PDFIUM_LOCK:
            if not 1 <= number <= len(document):
                raise SurefootError(f"{file.name} has no page {number}.")
            with closing(document[number - 1]) as page:
                yield document, page
    except (Unreadable, pdfium.PdfiumError) as error:
        raise SurefootError(f"Cannot show {file.name}: {error}") from error


def _boxes(page: pdfium.PdfPage, quote: str) -> list[Box]:
    with closing(page.get_textpage()) as text:
        characters = (
            chr(min(pdfium_c.FPDFText_GetUnicode(text, n), 0x10FFFF)) for n in range(text.count_chars())
        )
        letters = [(letter, n) for n, character in enumerate(characters) for letter in _letters(character)]
        boxes = []
        for start, end in _runs(
            _letters(quote)[:_MAX_QUOTE_LETTERS], "".join(letter for letter, _ in letters)
        ):
            first, last = letters[start][1], letters[end - 1][1]
            boxes += [_box(page, *text.get_rect(n)) for n in range(text.count_rects(first, last - first + 1))]
        return _by_line(boxes)


def _letters(text: str) -> str:
    """Readers mend hyphens, ligatures and spaces, so only letters and digits are compared."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _runs(quote: str, page: str) -> list[tuple[int, int]]:
    """A table's row or a formula is quoted in other words than the page's, and so matches in pieces."""
    if quote and (start := page.find(quote)) >= 0:
        return [(start, start + len(quote))]
    blocks = SequenceMatcher(None, quote, page, autojunk=False).get_matching_blocks()
    longest = max(blocks, key=lambda block: block.size)
    near = [
        (block.b, block.b + block.size)
        for block in blocks
        if block.size >= _SHORTEST_RUN and abs(block.b - longest.b) <= 2 * len(quote)
    ]
    return near if 3 * sum(end - start for start, end in near) >= len(quote) else []


def _box(page: pdfium.PdfPage, left: float, bottom: float, right: float, top: float) -> Box:
    """PDFium allows for the page's rotation and cropping."""
    xs, ys, x, y = [], [], ctypes.c_int(), ctypes.c_int()
    for corner in ((left, bottom), (right, top)):
        pdfium_c.FPDF_PageToDevice(page, 0, 0, _GRID, _GRID, 0, *corner, x, y)
        xs.append(x.value / _GRID)
        ys.append(y.value / _GRID)
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def _by_line(boxes: list[Box]) -> list[Box]:
    """PDFium starts a new box at each change of font."""
    lines: list[Box] = []
    for left, top, width, height in boxes:
        if lines and (last := lines[-1])[0] <= left and top < last[1] + last[3] and last[1] < top + height:
            right, bottom = max(left + width, last[0] + last[2]), max(top + height, last[1] + last[3])
            left, top = last[0], min(top, lines.pop()[1])
            width, height = right - left, bottom - top
        lines.append((left, top, width, height))
    return lines
