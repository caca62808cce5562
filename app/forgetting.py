"""Erasing a conversation, a job, or all that is kept of a folder of notes. The notes themselves are never touched."""

import json
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel

from ..core import SurefootError
from ..jobs import Job
from ..retrieval import forget_folder
from .conversations import Conversations
from .folders import drop_folder, saved_folders
from .jobs import JOBS_FOLDER, open_jobs
from .lessons import LESSONS_FOLDER
from .records import Records
from .scope import INDEX_FOLDER
from .settings import Settings


class Forgotten(BaseModel, frozen=True):
    notes: int = 0
    """Files erased from the index."""
    conversations: int = 0
    runs: int = 0
    jobs: int = 0
    """Each with its log and its checkpoint."""


def forget_by_id(settings: Settings, id: str) -> Forgotten:
    if (queue := open_jobs(settings)).store.find(id):
        queue.remove(id)
        return Forgotten(jobs=1)
    forgotten = _remove(settings, {id})
    if not (forgotten.conversations or forgotten.runs):
        raise SurefootError(
            f"There is no conversation or job {id[:40]!r}. `surefoot logs` and `surefoot jobs list` show them."
        )
    return forgotten


def forget_notes(settings: Settings, folder: Path) -> Forgotten:
    """A conversation goes whole, since later turns may repeat what an earlier one quoted."""
    home, mention = settings.home, _mention_of(folder)
    jobs = _remove_jobs(settings, folder, mention)
    stored = [*Conversations(home).stored_files().items(), *Records(settings).stored_files()]
    quoting = [(id, file) for id, file in stored if mention.search(file.read_text("utf-8", "replace"))]
    removed = _remove(settings, {id for id, _ in quoting if id})
    for _, file in quoting:  # Also those too damaged to name their conversation.
        file.unlink(missing_ok=True)
    was_saved = [saved for saved in saved_folders(home) if saved.is_relative_to(folder)]
    for saved in was_saved:
        drop_folder(home, saved)
    of_evals = [
        *home.glob(f"evals/*/*/{INDEX_FOLDER}"),
        *home.glob(f"{JOBS_FOLDER}/*/*/evals/*/*/{INDEX_FOLDER}"),
    ]
    notes = max(forget_folder(store, folder) for store in [home / INDEX_FOLDER, *of_evals])
    if not (notes or quoting or was_saved or jobs):
        raise SurefootError(f"Nothing is kept about {folder}.")
    return removed.model_copy(update={"notes": notes, "jobs": jobs})


def _remove(settings: Settings, conversations: Collection[str]) -> Forgotten:
    runs = [file for id, file in Records(settings).stored_files() if id in conversations]
    for file in runs:
        file.unlink(missing_ok=True)
    if runs:  # These are copies of runs, made to finetune on.
        shutil.rmtree(settings.home / LESSONS_FOLDER, ignore_errors=True)
    return Forgotten(
        conversations=sum(map(Conversations(settings.home).remove, conversations)), runs=len(runs)
    )


def _remove_jobs(settings: Settings, folder: Path, mention: re.Pattern[str]) -> int:
    """A model can recite what it was trained on, so its job goes too."""

    def has_read(job: Job) -> bool:
        named = job.spec.get("data") or []
        data = [Path(path) for path in ([named] if isinstance(named, str) else named)]
        if any(
            path.is_relative_to(folder) or (path in folder.parents and not job.has_ended) for path in data
        ):
            return True
        lessons = [path for path in data if path.parent == settings.home / LESSONS_FOLDER and path.exists()]
        listings = [*lessons, *job.output.rglob("*.json"), *job.output.rglob("*.jsonl")]
        return any(mention.search(file.read_text("utf-8", "replace")) for file in listings)

    queue = open_jobs(settings)
    doomed = list(filter(has_read, queue.store.newest_first()))
    for job in doomed:
        queue.remove(job.id)
    return len(doomed)


def _mention_of(folder: Path) -> re.Pattern[str]:
    """Finds, in stored JSON, the path of a note under `folder`, or of `folder` itself if it is one note."""
    path = json.dumps(str(folder).rstrip("/"), ensure_ascii=False)[1:-1]
    return re.compile(rf'(?:[" ]|\\n){re.escape(path)}(?:["/]|:\d|, (?:page|slide|cell) )')
