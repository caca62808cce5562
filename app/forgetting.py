"""Erasing a conversation, or all that is kept of a folder of notes. The notes themselves are never touched."""

import json
import re
from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel

from ..core import SurefootError
from ..retrieval import forget_folder
from .conversations import Conversations
from .folders import drop_folder, saved_folders
from .records import Records
from .scope import INDEX_FOLDER
from .settings import Settings


class Forgotten(BaseModel, frozen=True):
    notes: int = 0
    """Files erased from the index."""
    conversations: int = 0
    runs: int = 0


def forget_conversation(settings: Settings, id: str) -> Forgotten:
    forgotten = _remove(settings, {id})
    if not (forgotten.conversations or forgotten.runs):
        raise SurefootError(f"There is no conversation {id[:40]!r}. `surefoot logs` shows recent ones.")
    return forgotten


def forget_notes(settings: Settings, folder: Path) -> Forgotten:
    """A conversation goes whole, since later turns may repeat what an earlier one quoted."""
    home, mention = settings.home, _mention_of(folder)
    stored = [*Conversations(home).stored_files().items(), *Records(settings).stored_files()]
    quoting = [(id, file) for id, file in stored if mention.search(file.read_text("utf-8", "replace"))]
    removed = _remove(settings, {id for id, _ in quoting if id})
    for _, file in quoting:  # Also those too damaged to name their conversation.
        file.unlink(missing_ok=True)
    was_saved = [saved for saved in saved_folders(home) if saved.is_relative_to(folder)]
    for saved in was_saved:
        drop_folder(home, saved)
    notes = max(
        forget_folder(store, folder)
        for store in [home / INDEX_FOLDER, *home.glob(f"evals/*/*/{INDEX_FOLDER}")]
    )
    if not (notes or quoting or was_saved):
        raise SurefootError(f"Nothing is kept about {folder}.")
    return removed.model_copy(update={"notes": notes})


def _remove(settings: Settings, conversations: Collection[str]) -> Forgotten:
    runs = [file for id, file in Records(settings).stored_files() if id in conversations]
    for file in runs:
        file.unlink(missing_ok=True)
    return Forgotten(
        conversations=sum(map(Conversations(settings.home).remove, conversations)), runs=len(runs)
    )


def _mention_of(folder: Path) -> re.Pattern[str]:
    """Finds, in stored JSON, the path of a note under `folder`, or of `folder` itself if it is one note."""
    path = json.dumps(str(folder).rstrip("/"), ensure_ascii=False)[1:-1]
    return re.compile(rf'(?:[" ]|\\n){re.escape(path)}(?:["/]|:\d|, (?:page|slide|cell) )')
