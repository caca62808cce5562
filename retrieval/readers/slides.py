"""PowerPoint decks: one section a slide, with its speaker notes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from ..document import Section
from .archive import check_archive
from .extract import Extract, superscript
from .outline import Trail
from .tables import table_text

_REPEATED_ON_EVERY_SLIDE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)
# python-pptx lists no shape that holds an equation, so those are read from the XML.
_EQUATION_PARAGRAPHS = ".//*[local-name()='AlternateContent']/*[local-name()='Choice']//a:p"


def read_slides(path: Path) -> list[Section]:
    check_archive(path)
    extract = Extract()
    for number, slide in enumerate(Presentation(str(path)).slides, 1):
        extract.trail = Trail()
        for raised in slide.element.xpath(".//a:r[a:rPr/@baseline > 0]/a:t"):
            raised.text = superscript(raised.text or "")
        title = slide.shapes.title
        if title is not None and title.has_text_frame:
            extract.heading(1, title.text)
        for text in _texts([shape for shape in slide.shapes if shape != title]):
            extract.paragraph(text)
        for paragraph in slide.element.xpath(_EQUATION_PARAGRAPHS):
            extract.paragraph(" ".join(paragraph.xpath(".//*[local-name()='t']/text()")))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None:
            extract.paragraph(notes.text)
        extract.close(slide=number)
    return extract.sections


def _texts(shapes: Any) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type in _REPEATED_ON_EVERY_SLIDE:
            continue
        if isinstance(shape, GroupShape):
            yield from _texts(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            rows = [[cell.text for cell in row.cells] for row in shape.table.rows]
            yield table_text(rows, has_header=shape.table.first_row)
        elif getattr(shape, "has_chart", False):
            yield from _chart_texts(shape.chart)


def _chart_texts(chart: Any) -> Iterator[str]:
    """From the XML, because python-pptx raises on the chart types that it cannot draw."""
    yield " ".join(chart.element.xpath(".//c:title//a:t/text()"))
    for series in chart.element.xpath(".//c:ser"):
        labels, values = _points(series, "c:cat"), _points(series, "c:val")
        points = "; ".join(f"{labels[index]}: {value}" for index, value in values.items() if index in labels)
        yield " | ".join(filter(None, [*series.xpath("./c:tx//c:v/text()"), points]))


def _points(series: Any, axis: str) -> dict[str, str]:
    return {point.get("idx"): point.findtext("{*}v", "") for point in series.xpath(f"./{axis}//c:pt")}
