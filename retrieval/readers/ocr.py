"""Recognising text in a picture with RapidOCR, an optional extra whose models come in its package.

Tesseract was tried. It scrambles the lines of a tilted photograph, and reads "µg" as "pg".
"""

import math
import os
import shlex
import statistics
import sys
import threading
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .page_pieces import Piece

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE_PIXELS = 2000
_INSTALL = f"{shlex.quote(sys.executable)} -m pip install rapidocr onnxruntime"
NOT_INSTALLED = f"which is not read without OCR; add that with: {_INSTALL}"
UNCERTAIN = "text that OCR could not make out is left out"

_LEAST_CONFIDENCE = 0.8
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Recognition:
    pieces: list[Piece]
    """Top to bottom, in pixels, with the picture turned until its lines are level."""
    is_whole: bool


@cache
def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def recognise(picture: "Image") -> Recognition:
    best = _lines(picture)
    for angle in (90, 180, 270):
        if 2 * _num_sure_chars(best) >= sum(len(text) for _, text, _ in best):
            break
        best = max(best, _lines(picture.rotate(angle, expand=True)), key=_num_sure_chars)
    sure = [(corners, text) for corners, text, confidence in best if confidence >= _LEAST_CONFIDENCE]
    is_whole = all(confidence >= _LEAST_CONFIDENCE or len(text) < 2 for _, text, confidence in best)
    return Recognition(_level_pieces(sure, picture.height) if sure else [], is_whole)


_Line = tuple[list[list[float]], str, float]
"""Its corners, clockwise from the top left, its text, and the engine's confidence."""


def _lines(picture: "Image") -> list[_Line]:
    with _LOCK:
        found = _engine()(picture)
    if getattr(found, "txts", None) is None:
        return []
    return [
        line for line in zip(found.boxes.tolist(), found.txts, found.scores, strict=True) if line[1].strip()
    ]


def _num_sure_chars(lines: list[_Line]) -> int:
    """In level lines only. The engine reads upright ones too, but their order would be lost."""
    return sum(
        len(text)
        for (first, second, _, last), text, confidence in lines
        if confidence >= _LEAST_CONFIDENCE and 1.5 * math.dist(first, second) > math.dist(first, last)
    )


def _level_pieces(lines: list[tuple[list[list[float]], str]], height: int) -> list[Piece]:
    longest = sorted((corners for corners, _ in lines), key=lambda own: -math.dist(own[0], own[1]))[:9]
    tilt = statistics.median(math.atan2(end[1] - start[1], end[0] - start[0]) for start, end, *_ in longest)
    cos, sin = math.cos(tilt), math.sin(tilt)
    usual = statistics.median(math.dist(corners[0], corners[3]) for corners, _ in lines)
    pieces = []
    for corners, text in lines:
        xs, ys = [x * cos + y * sin for x, y in corners], [y * cos - x * sin for x, y in corners]
        # Boxes vary with their letters, so only a clearly taller one counts as larger type.
        own = math.dist(corners[0], corners[3])
        size = round(0.8 * (own if own > 1.5 * usual else usual), 1)
        margin = 0.15 * size
        pieces.append(
            Piece(text.strip(), min(xs) + margin, max(xs) - margin, height - statistics.mean(ys), size, True)
        )
    rows: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: -piece.baseline):
        if rows and rows[-1][0].baseline - piece.baseline < 0.45 * piece.size:
            piece.baseline = rows[-1][0].baseline
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [piece for row in rows for piece in sorted(row, key=lambda piece: piece.left)]


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    rapidocr: Any = import_module("rapidocr")
    models = Path(rapidocr.__file__).parent / "models"
    # With no path, the engine would download a model that it finds missing.
    paths = {
        f"{stage}.model_path": str(max(models.glob(f"*_{stage.lower()}_*.onnx"))) for stage in ("Det", "Rec")
    }
    settings = {"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0.0}
    return rapidocr.RapidOCR(params=paths | settings | {"Det.limit_side_len": 320, "Det.box_thresh": 0.3})
