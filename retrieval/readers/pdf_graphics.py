"""The rules and pictures of a PDF page."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from .page_pieces import Box, Rule

_THIN = 3.0
_MAX_PATHS = 20_000  # Past this, a page is a map or a plot.
_MAX_SEGMENTS = 1_000
_MAX_DEPTH = 8
_AS_IS = pdfium.PdfMatrix()


@dataclass
class Graphics:
    strokes: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    num_paths: int = 0

    def rules(self, quarters: int) -> list[Rule]:
        rules = []
        for stroke in self.strokes:
            left, bottom, right, top = stroke.turned(quarters)
            if right - left > top - bottom:
                rules.append(Rule(True, (bottom + top) / 2, left, right))
            else:
                rules.append(Rule(False, (left + right) / 2, bottom, top))
        return rules


def page_graphics(page: pdfium.PdfPage) -> Graphics:
    graphics = Graphics()
    items = (
        pdfium_c.FPDFPage_GetObject(page.raw, n) for n in range(pdfium_c.FPDFPage_CountObjects(page.raw))
    )
    _collect(graphics, items, _AS_IS, 0)
    return graphics


def _collect(graphics: Graphics, items: Iterator[Any], placement: pdfium.PdfMatrix, depth: int) -> None:
    for item in items:
        kind = pdfium_c.FPDFPageObj_GetType(item)
        if kind == pdfium_c.FPDF_PAGEOBJ_FORM and depth < _MAX_DEPTH:
            inner = [
                pdfium_c.FPDFFormObj_GetObject(item, n)
                for n in range(pdfium_c.FPDFFormObj_CountObjects(item))
            ]
            _collect(graphics, iter(inner), _matrix(item).multiply(placement), depth + 1)
        elif kind == pdfium_c.FPDF_PAGEOBJ_IMAGE:
            box = _bounds(item, placement)
            (graphics.strokes if _is_thin(box) else graphics.pictures).append(box)  # dvips draws rules so.
        elif kind == pdfium_c.FPDF_PAGEOBJ_PATH:
            graphics.num_paths += 1
            if graphics.num_paths <= _MAX_PATHS:
                graphics.strokes += _strokes(item, placement)


def _strokes(path: Any, placement: pdfium.PdfMatrix) -> list[Box]:
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    pdfium_c.FPDFPath_GetDrawMode(path, fill, stroke)
    count = pdfium_c.FPDFPath_CountSegments(path)
    if not stroke.value and count <= 6:
        box = _bounds(path, placement)
        return [box] if fill.value and _is_thin(box) else []
    if count > _MAX_SEGMENTS:
        return []
    matrix, x, y = _matrix(path).multiply(placement), ctypes.c_float(), ctypes.c_float()
    figures: list[list[tuple[float, float]]] = []
    for index in range(count):
        segment = pdfium_c.FPDFPath_GetPathSegment(path, index)
        kind = pdfium_c.FPDFPathSegment_GetType(segment)
        if kind == pdfium_c.FPDF_SEGMENT_BEZIERTO:
            return []
        if kind == pdfium_c.FPDF_SEGMENT_MOVETO or not figures:
            figures.append([])
        pdfium_c.FPDFPathSegment_GetPoint(segment, x, y)
        figures[-1].append(matrix.on_point(x.value, y.value))
    lines = [pair for figure in figures for pair in pairwise(figure)] if stroke.value else figures
    return [box for box in map(Box.around, lines) if _is_thin(box)]


def _is_thin(box: Box) -> bool:
    short, long = sorted((box.right - box.left, box.top - box.bottom))
    return short <= _THIN and long > max(2, 2.5 * short)


def _bounds(item: Any, placement: pdfium.PdfMatrix) -> Box:
    sides = [ctypes.c_float() for _ in range(4)]
    pdfium_c.FPDFPageObj_GetBounds(item, *sides)
    box = Box(*[side.value for side in sides])
    return box if placement is _AS_IS else Box(*placement.on_rect(*box))


def _matrix(item: Any) -> pdfium.PdfMatrix:
    matrix = pdfium_c.FS_MATRIX()
    pdfium_c.FPDFPageObj_GetMatrix(item, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)
