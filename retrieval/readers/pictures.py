"""Photographs and scans, as files of their own or within a document."""

import warnings
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageChops, ImageOps, ImageSequence, ImageStat

from ..document import Unreadable
from . import ocr
from .extract import Extract
from .page_layout import body_size, in_reading_order
from .page_lines import page_lines
from .paragraphs import Spelling, paragraphs

MAX_PIXELS = 120_000_000
_LEAST_EMBEDDED_SIZE = 300, 60  # Smaller pictures are icons and bullets.
_LEAST_CONTRAST = 24
_MARGIN = 40
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF", "AVIF")


def read_picture(path: Path, extract: Extract) -> None:
    if not ocr.is_installed():
        raise Unreadable(f"a picture, {ocr.NOT_INSTALLED}")
    with _open(path) as picture:
        has_pages = picture.format == "TIFF" and getattr(picture, "n_frames", 1) > 1
        for number, page in enumerate(ImageSequence.Iterator(picture) if has_pages else [picture], 1):
            write_recognised(extract, _prepared(page), "page", number)
    if not extract.sections:
        raise Unreadable("a picture in which OCR made out no text")


def write_embedded_pictures(extract: Extract, pictures: Iterable[bytes]) -> None:
    extract.trail.enter(0, "Pictures")
    for number, data in enumerate(pictures, 1):
        write_picture(extract, data, "picture", number)


def write_picture(extract: Extract, data: bytes, noun: str, place: int | str) -> None:
    """One damaged picture does not spoil its document."""
    try:
        with _open(BytesIO(data)) as picture:
            if picture.width < _LEAST_EMBEDDED_SIZE[0] or picture.height < _LEAST_EMBEDDED_SIZE[1]:
                return
            if not ocr.is_installed():
                extract.leave_out(f"a picture, {ocr.NOT_INSTALLED}", noun, place)
                return
            prepared = _prepared(picture)
    except (OSError, ValueError, SyntaxError, Unreadable):
        extract.leave_out("a drawing or picture in a form that OCR cannot take", noun, place)
    else:
        write_recognised(extract, prepared, noun, place)


def write_recognised(extract: Extract, picture: Image.Image, noun: str, place: int | str) -> None:
    extract.context.raise_if_cancelled()
    found = ocr.recognise(_without_margins(picture))
    if not found.is_whole:
        extract.leave_out(ocr.UNCERTAIN, noun, place)
    lines = in_reading_order(page_lines(found.pieces, [], (0, picture.height)))
    for paragraph in paragraphs(lines, body_size([lines]), Spelling([lines])):
        extract.paragraph(paragraph.text)
    number = place if isinstance(place, int) else None
    extract.close(
        page=number if noun == "page" else None, slide=number if noun == "slide" else None, ocr=True
    )


def _without_margins(picture: Image.Image) -> Image.Image:
    """The engine overlooks a lone line on a blank page, and takes time for every pixel."""
    grey = picture.convert("L")
    paper = Image.new("L", grey.size, ImageStat.Stat(grey).median[0])
    ink = ImageChops.difference(grey, paper).point([255 * (level > _LEAST_CONTRAST) for level in range(256)])
    left, top, right, bottom = ink.getbbox() or (0, 0, 1, 1)
    box = left - _MARGIN, top - _MARGIN, min(grey.width, right + _MARGIN), min(grey.height, bottom + _MARGIN)
    return picture.crop((max(0, box[0]), max(0, box[1]), *box[2:]))


def _open(source: Path | BytesIO) -> Image.Image:
    too_large = Unreadable(f"too large: over the limit of {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(source, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    if picture.width * picture.height > MAX_PIXELS:
        picture.close()
        raise too_large
    return picture


def _prepared(picture: Image.Image) -> Image.Image:
    """Upright, no larger than the engine takes, and on white where it is transparent."""
    side = ocr.MAX_SIDE_PIXELS
    picture.draft("RGB", (side, side))
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):  # Sixteen bits of grey, which a plain conversion would clip to white.
        picture = picture.point(lambda level: level / 256)
    picture = picture.convert("RGBA")
    picture.thumbnail((side, side))
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
