"""PDFs. PDFium gives the characters, rules and pictures with their places, and the `page_` modules the rest."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ..document import Unreadable
from . import ocr
from .comments import comment_text
from .extract import Extract, check_length
from .page_layout import Line, body_size, in_reading_order, without_furniture
from .page_lines import page_lines
from .page_pieces import Box, Piece, Rule
from .page_tables import with_headers_carried
from .paragraphs import Spelling, paragraphs
from .pdf_graphics import Graphics, page_graphics
from .pdf_notes import page_additions
from .pdf_text import PageText

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PAGES = 10_000

PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents.
_LEAST_PICTURE_SHARE = 0.06  # Of the page. Smaller pictures are logos and icons.
_MAX_WORDS_OVER_A_SCAN = 12  # A stamp or a page number. With more, the picture is a background.
_LEAST_OUTLINES = 30  # Text that was turned into curves, or written with a pen on a tablet.
_OCR_SCALE = 200 / 72
_TALL_BRACKET = re.compile("[\u239b-\u23ad]")


@dataclass
class _Page:
    lines: list[Line] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    is_recognised: bool = False
    """Its text was laid over a scan by another program's OCR."""
    scans: list[Box] = field(default_factory=list)
    words: list[Box] = field(default_factory=list)
    """The places of the text on those scans that is already known."""
    cause: str = ""
    """Why OCR is needed."""


def read_pdf(path: Path, extract: Extract) -> None:
    with opened(path) as document:
        pages, num_chars = [], 0
        for number in range(1, len(document) + 1):
            extract.context.raise_if_cancelled()
            with PDFIUM_LOCK, closing(document[number - 1]) as page:
                pages.append(_read_page(extract, page, number))
            num_chars += sum(len(line.text) for line in pages[-1].lines)
            check_length(num_chars)
        texts = [in_reading_order(lines) for lines in without_furniture([page.lines for page in pages])]
        texts = with_headers_carried(texts)
        spelling, size = Spelling(texts), body_size(texts)
        for number, (page, lines) in enumerate(zip(pages, spelling.mend_page_breaks(texts), strict=True), 1):
            for paragraph in paragraphs(lines, size, spelling):
                if paragraph.is_heading:
                    extract.heading(-round(paragraph.size), paragraph.text)  # The larger, the further out.
                else:
                    extract.paragraph(paragraph.text)
            for comment in page.comments:
                extract.paragraph(comment)
            extract.close(page=number, ocr=page.is_recognised)
            if page.scans:
                _write_scans(extract, document, page, number)
    if not extract.sections and not extract.unread():
        raise Unreadable("no text on any page")


@contextmanager
def opened(path: Path) -> Iterator[pdfium.PdfDocument]:
    with path.open("rb") as file:
        try:
            with PDFIUM_LOCK:
                document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY):
                raise Unreadable("encrypted: it needs a password") from error
            raise Unreadable("damaged or truncated, or not a PDF file") from error
        try:
            with PDFIUM_LOCK:
                if len(document) > MAX_PAGES:
                    raise Unreadable(f"too large: over the limit of {MAX_PAGES:,} pages")
                if document.get_formtype() == pdfium_c.FORMTYPE_XFA_FULL:
                    raise Unreadable("an XFA form, which only Adobe Reader can show; print it to a PDF there")
                document.init_forms()
            yield document
        finally:
            with PDFIUM_LOCK:
                document.close()


def _read_page(extract: Extract, page: pdfium.PdfPage, number: int) -> _Page:
    bounds, graphics = Box(*page.get_bbox()), page_graphics(page)
    with closing(page.get_textpage()) as text_page:
        check_length(text_page.count_chars())
        text = PageText(text_page)
        if text.is_garbled():
            return _Page(scans=[bounds], cause="no readable text, as its fonts do not name their letters")
        rules, added = graphics.rules(text.quarters), page_additions(page, text.quarters)
        strikes = [box.turned(text.quarters) for box in added.strikes]
        pieces = text.pieces(
            rules + [Rule(True, (box.bottom + box.top) / 2, box.left, box.right) for box in strikes]
        )
        found = _Page(is_recognised=bool(graphics.pictures) and text.is_invisible())
    for note in added.notes:
        subject = [piece for piece in pieces if any(box.holds(piece) for box in note.subject)]
        found.comments.append(comment_text(note.text, note.author, " ".join(piece.text for piece in subject)))
    if not found.is_recognised:
        _find_scans(found, graphics, bounds, pieces, text.quarters)
    upright = bounds.turned(text.quarters)
    found.lines = page_lines(pieces, rules, (upright.bottom, upright.top), added.answers)
    if added.has_ink and pieces:
        extract.leave_out("marks made with a pen are not read", "page", number)
    elif added.has_ink:
        found.scans, found.cause = [bounds], "handwriting"
    if any(_TALL_BRACKET.search(line.text) for line in found.lines):
        extract.leave_out("a formula of several lines, such as a matrix, has lost its layout", "page", number)
    return found


def _find_scans(page: _Page, graphics: Graphics, bounds: Box, pieces: list[Piece], quarters: int) -> None:
    covered = sum(picture.area for picture in graphics.pictures) / (bounds.area or 1)
    if not pieces and (graphics.pictures or graphics.num_paths >= _LEAST_OUTLINES):
        page.scans, page.cause = [bounds], "no text layer, as in a scan"
        return
    if len(pieces) <= _MAX_WORDS_OVER_A_SCAN and covered > 0.5:
        page.scans, page.cause = [bounds], "a scan or picture"
    else:
        page.cause = "a picture"
        page.scans = [
            picture
            for picture in dict.fromkeys(graphics.pictures)
            if picture.area >= _LEAST_PICTURE_SHARE * bounds.area
            and sum(map(picture.turned(quarters).holds, pieces)) <= _MAX_WORDS_OVER_A_SCAN
        ]
    if page.scans:
        boxes = (
            Box(own.left, own.baseline - 0.25 * own.size, own.right, own.baseline + own.size)
            for own in pieces
        )
        page.words = [box.turned(-quarters) for box in boxes]


def _write_scans(extract: Extract, document: pdfium.PdfDocument, page: _Page, number: int) -> None:
    if not ocr.is_installed():
        extract.leave_out(f"{page.cause}, {ocr.NOT_INSTALLED}", "page", number)
        return
    from .pictures import write_recognised

    num_sections = len(extract.sections)
    for picture in _rendered(document, page, number):
        write_recognised(extract, picture, "page", number)
    if len(extract.sections) == num_sections and not page.lines:
        extract.leave_out(f"{page.cause}, and OCR made out no text", "page", number)


def _rendered(document: pdfium.PdfDocument, found: _Page, number: int) -> list["Image"]:
    """The page's scans as they look, with the words that are already known painted out."""
    with PDFIUM_LOCK, closing(document[number - 1]) as page:
        scale = min(_OCR_SCALE, ocr.MAX_SIDE_PIXELS / max(page.get_size()))
        with closing(page.render(scale=scale, may_draw_forms=False)) as bitmap:  # type: ignore[arg-type]
            whole, to_pixels = bitmap.to_pil().convert("RGB"), bitmap.get_posconv(page).to_bitmap

            def pixels(box: Box) -> tuple[int, int, int, int]:
                left, top, right, bottom = Box.around([to_pixels(*box[:2]), to_pixels(*box[2:])])
                return (
                    int(max(0, left)),
                    int(max(0, top)),
                    int(min(whole.width, right)),
                    int(min(whole.height, bottom)),
                )

            for word in found.words:
                whole.paste("white", pixels(word))
            areas = [area for area in map(pixels, found.scans) if Box(*area).area > 100]
            return [whole.crop(area) for area in areas]
