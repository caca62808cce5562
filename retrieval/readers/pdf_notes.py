"""What people add to a PDF: answers in its form, margin notes, and marks."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from .extract import one_line
from .page_pieces import Box, Piece

_WITHOUT_NOTE = (pdfium_c.FPDF_ANNOT_LINK, pdfium_c.FPDF_ANNOT_POPUP)
_UNSEEN = pdfium_c.FPDF_ANNOT_FLAG_HIDDEN | pdfium_c.FPDF_ANNOT_FLAG_NOVIEW
_BOXES = (pdfium_c.FPDF_FORMFIELD_CHECKBOX, pdfium_c.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (pdfium_c.FPDF_FORMFIELD_COMBOBOX, pdfium_c.FPDF_FORMFIELD_LISTBOX)
_ANSWER_SIZE = 10.0


@dataclass(frozen=True)
class Note:
    text: str
    author: str
    subject: list[Box]
    """What it highlights or underlines."""


@dataclass
class Additions:
    notes: list[Note] = field(default_factory=list)
    answers: dict[Piece, str] = field(default_factory=dict)
    """Each with the name of its field."""
    strikes: list[Box] = field(default_factory=list)
    has_ink: bool = False


def page_additions(page: pdfium.PdfPage, quarters: int) -> Additions:
    found = Additions()
    for annotation in _annotations(page):
        kind = pdfium_c.FPDFAnnot_GetSubtype(annotation)
        if kind in _WITHOUT_NOTE or pdfium_c.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            continue
        if kind == pdfium_c.FPDF_ANNOT_WIDGET:
            if answer := _answer(page.formenv, annotation):
                box = _box(annotation).turned(quarters)
                baseline = box.top - min(box.top - box.bottom, 2.4 * _ANSWER_SIZE) / 2 - 0.3 * _ANSWER_SIZE
                right = min(box.right, box.left + len(answer) * _ANSWER_SIZE / 2)
                names = (_string(pdfium_c.FPDFAnnot_GetStringValue, annotation, key) for key in (b"TU", b"T"))
                found.answers[Piece(answer, box.left, right, baseline, _ANSWER_SIZE, True)] = next(
                    filter(None, names), ""
                )
            continue
        marked = _marked(annotation)
        found.has_ink |= kind == pdfium_c.FPDF_ANNOT_INK
        if kind == pdfium_c.FPDF_ANNOT_STRIKEOUT:
            found.strikes += marked or [_box(annotation)]
        text, author = (
            _string(pdfium_c.FPDFAnnot_GetStringValue, annotation, key) for key in (b"Contents", b"T")
        )
        if text:
            found.notes.append(Note(text, author, [box.turned(quarters) for box in marked]))
    return found


def _annotations(page: pdfium.PdfPage) -> Iterator[Any]:
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page.raw)):
        annotation = pdfium_c.FPDFPage_GetAnnot(page.raw, index)
        try:
            yield annotation
        finally:
            pdfium_c.FPDFPage_CloseAnnot(annotation)


def _answer(form: Any, widget: Any) -> str:
    kind = pdfium_c.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind < 0:  # Some programs drop the form's index, and keep its fields.
        value = _string(pdfium_c.FPDFAnnot_GetStringValue, widget, b"V")
        is_box = _string(pdfium_c.FPDFAnnot_GetStringValue, widget, b"FT") == "Btn"
        return ("☐" if value in ("", "Off") else "☒") if is_box else value
    if kind in _BOXES:
        return "☒" if pdfium_c.FPDFAnnot_IsChecked(form, widget) else "☐"
    if kind in _CHOICES:
        options = range(pdfium_c.FPDFAnnot_GetOptionCount(form, widget))
        chosen = [index for index in options if pdfium_c.FPDFAnnot_IsOptionSelected(form, widget, index)]
        if chosen:
            return ", ".join(
                _string(pdfium_c.FPDFAnnot_GetOptionLabel, form, widget, index) for index in chosen
            )
    is_secret = pdfium_c.FPDFAnnot_GetFormFieldFlags(form, widget) & pdfium_c.FPDF_FORMFLAG_TEXT_PASSWORD
    return "" if is_secret else _string(pdfium_c.FPDFAnnot_GetFormFieldValue, form, widget)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium_c.FPDF_WCHAR)), size)
    return one_line(buffer.raw.decode("utf-16-le", "replace"))


def _box(annotation: Any) -> Box:
    rect = pdfium_c.FS_RECTF()
    pdfium_c.FPDFAnnot_GetRect(annotation, rect)
    return Box.around([(rect.left, rect.bottom), (rect.right, rect.top)])


def _marked(annotation: Any) -> list[Box]:
    boxes, quad = [], pdfium_c.FS_QUADPOINTSF()
    for index in range(pdfium_c.FPDFAnnot_CountAttachmentPoints(annotation)):
        pdfium_c.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        boxes.append(
            Box.around([(quad.x1, quad.y1), (quad.x2, quad.y2), (quad.x3, quad.y3), (quad.x4, quad.y4)])
        )
    return boxes
