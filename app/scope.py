"""The notes that a run may see."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..core import CallContext, SurefootError
from ..retrieval import IndexReport, NotesIndex, Skipped
from ..retrieval.erasure import LostLines
from ..retrieval.walk import find_notes
from .resident.client import ResidentEmbedder, is_resident
from .settings import Settings
from .state import INDEX_FOLDER, writing_to

if TYPE_CHECKING:
    from torch import nn


def open_notes(settings: Settings) -> NotesIndex:
    with writing_to(settings.home):
        index = NotesIndex(
            settings.notes, settings.home / INDEX_FOLDER, settings.embedder, accelerate=pack_embedder
        )
    if is_resident(settings.keep_loaded_seconds):
        index.embedder = ResidentEmbedder(settings.embedder)
    index.on_lost = partial(_redact, settings.home)
    return index


def pack_embedder(model: "nn.Module") -> None:
    from ..models.kernel.linear import pack_linears  # It brings torch and Numba.

    pack_linears(model)


def _redact(home: Path, lost: LostLines) -> None:
    from .erasure.redaction import redact  # Most runs change no note.

    redact(home, lost)


def check_notes(roots: Sequence[Path]) -> None:
    """Refuses a missing folder, or a scope without notes. It opens no note and loads no model."""
    found = [find_notes(root) for root in roots]
    if not any(listing.files for listing in found):
        raise _no_notes(
            roots, [Skipped(path=str(path), reason=why) for f in found for path, why in f.skipped]
        )


def refresh_notes(index: NotesIndex, context: CallContext) -> IndexReport:
    """Brings the index up to date, and refuses a scope in which no file could be read."""
    report = index.refresh(context)
    if not (report.added or report.updated or report.unchanged):
        raise _no_notes(index.roots, report.skipped)
    return report


def _no_notes(roots: Sequence[Path], skipped: Sequence[Skipped]) -> SurefootError:
    message = f"There are no notes in {', '.join(map(str, roots))}"
    if skipped:
        message += f": {len(skipped)} skipped, such as {Path(skipped[0].path).name} ({skipped[0].reason})"
    return SurefootError(message + ".")
