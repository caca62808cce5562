"""Erasing a conversation, a job, or all that is kept of some notes. The notes themselves are never touched."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from ...core import SurefootError
from ...jobs.job import ORDER_FILE
from ...retrieval.database import DamagedIndex, open_database
from ...retrieval.erasure import erase_notes, index_files
from ...training.results import CHECKPOINT_FOLDER
from ..folders import drop_folder, saved_folders
from ..history.conversations import TYPED_FILE
from ..history.sources import content_hash
from ..job_queue import open_jobs
from ..resident.link import dismiss
from ..settings import Settings
from ..state import INDEX_FOLDER, changing, files_in
from .inventory import Thing, foreign_entries, lacks_sources, spec_of, stored_things
from .traces import Traces, traces_of

_BLOCK_BYTES, _OVERLAP_BYTES = 4_000_000, 10_000
_WEIGHTS = (".safetensors", ".faiss")
_QUOTED_NAME = re.compile(r"""(?<=['"])[^'"\\/\n]*\.\w+(?=\\*['"])""")


class Forgotten(BaseModel, frozen=True):
    notes: int = 0
    """Files erased from the index."""
    conversations: int = 0
    runs: int = 0
    jobs: int = 0
    """Each with its log and its checkpoint."""
    erased: list[Path] = []
    """The files and folders that went whole."""
    kept: list[str] = []
    """The user's own files that hold some of the text: other indexed notes, and any in the state folder."""


def forget_by_id(settings: Settings, id: str, dry_run: bool = False) -> Forgotten:
    things = _things(settings)
    named = [thing for thing in things if thing.place in (f"jobs/{id}", f"conversations/{id}")]
    if not named:
        raise SurefootError(
            f"There is no conversation or job {id[:40]!r}. `surefoot logs` and `surefoot jobs list` show them."
        )
    if named[0].kind == "conversations":
        return _erase(settings, _with_derived(named, things), dry_run)
    unused = named[0].made_from.difference(*(thing.made_from for thing in things if thing not in named))
    lessons = [thing for thing in things if thing.kind == "lessons" and thing.place in unused]
    return _erase(settings, named + lessons, dry_run)


def forget_notes(settings: Settings, root: Path, dry_run: bool = False) -> Forgotten:
    """A conversation goes whole, since later turns may repeat what an earlier one quoted."""
    home, things = settings.home, _things(settings)
    traces, places = traces_of(home, root), {thing.place for thing in things}
    if home in root.parents:
        things = [thing for thing in things if not any(_overlap(part, root) for part in thing.parts)]
    doomed = _with_derived([thing for thing in things if _came_from(thing, traces, places)], things)
    doomed += _typed_lines([thing for thing in things if thing not in doomed], traces)
    saved = [folder for folder in saved_folders(home) if any(map(folder.is_relative_to, traces.paths))]
    notes: set[str] = set()
    forgotten = _erase(settings, doomed, dry_run)
    # The index goes last, since a run that is cut short needs it again to know the text and the old names.
    for file in index_files(home / INDEX_FOLDER):
        notes |= (_indexed if dry_run else erase_notes)(file, traces.paths)
    for folder in () if dry_run else saved:
        drop_folder(home, folder)
    if not (notes or doomed or saved):
        raise SurefootError(f"Nothing is kept about {root}.")
    foreign = (file for entry in foreign_entries(home) for file in files_in(entry))
    kept = [str(f) for f in foreign if not f.is_relative_to(root) and any(map(traces.text.are_in, _texts(f)))]
    return forgotten.model_copy(update={"notes": len(notes), "kept": sorted({*traces.copies, *kept})})


def _things(settings: Settings) -> list[Thing]:
    if (store := open_jobs(settings).store).is_damaged():
        store.repair()
    return stored_things(settings)


def _came_from(thing: Thing, traces: Traces, places: set[str]) -> bool:
    if thing.kind == "jobs" and _may_have_read(thing, traces, places):
        return True
    is_unlisted = thing.kind == "conversations" and lacks_sources(thing)
    for file in thing.files():
        if (thing.kind, file.name) in (("jobs", ORDER_FILE), ("conversations", TYPED_FILE)):
            continue
        if thing.kind in ("conversations", "files") and content_hash(file) in traces.hashes:
            return True
        # Notes on models quote the very settings and templates that any checkpoint holds.
        is_boilerplate = thing.kind == "jobs" and file.parent.name == CHECKPOINT_FOLDER
        for text in _texts(file):
            if traces.are_named_in(text) or (not is_boilerplate and traces.text.are_in(text)):
                return True
            # An MCP client's code may have been given anything, and may have drawn or packed it.
            if thing.kind == "files" and traces.text and ("\0" in text or traces.text.share_a_word(text)):
                return True
            # Version 0.1 kept only an attached file's name, in the code that opened it.
            if is_unlisted and "run_python" in text and traces.file_names & set(_QUOTED_NAME.findall(text)):
                return True
    return False


def _may_have_read(thing: Thing, traces: Traces, places: set[str]) -> bool:
    """A model can recite what it was trained on, so its job goes too."""
    if traces.are_named_in(spec := spec_of(thing)):
        return True
    if traces.text and any(place.startswith("lessons/") for place in thing.made_from - places):
        return True  # Its lessons are gone, so nothing tells what it learned.
    # Until there is a checkpoint's manifest, nothing tells which files of a folder it read.
    has_manifest = thing.job is not None and thing.job.has_ended and thing.job.checkpoint
    data = json.loads(spec or "{}").get("data")
    folders = data if isinstance(data, list) and not has_manifest else []
    return any(path.is_relative_to(folder) for folder in folders for path in traces.paths)


def _typed_lines(things: Iterable[Thing], traces: Traces) -> list[Thing]:
    """Typing a folder's name is no reason to lose the conversation."""
    files = (file for thing in things for file in thing.files() if file.name == TYPED_FILE)
    return [
        Thing("typed", [file])
        for file in files
        if any(traces.are_named_in(text) or traces.text.are_in(text) for text in _texts(file))
    ]


def _with_derived(doomed: list[Thing], things: Sequence[Thing]) -> list[Thing]:
    places = {thing.place for thing in doomed}
    derived = [thing for thing in things if thing.place not in places and thing.made_from & places]
    return _with_derived(doomed + derived, things) if derived else doomed


def _erase(settings: Settings, things: Sequence[Thing], dry_run: bool) -> Forgotten:
    parts = [part for thing in things for part in thing.parts]
    folders = Counter(part.parent.name for part in parts)
    jobs = sum(thing.kind == "jobs" for thing in things)
    # What was made from a thing goes before it, so that a run that is cut short leaves the link.
    for thing in () if dry_run else reversed(things):
        if thing.job:
            open_jobs(settings).remove(thing.job.id)
        with changing(settings.home):
            for part in thing.parts:
                if part.is_dir() and not part.is_symlink():
                    shutil.rmtree(part)
                else:
                    part.unlink(missing_ok=True)
    if not dry_run:
        dismiss()  # Its memory holds recent prompts.
    if jobs and not dry_run:
        _remove_packed_weights()
    return Forgotten(conversations=folders["conversations"], runs=folders["runs"], jobs=jobs, erased=parts)


def _remove_packed_weights() -> None:
    """The kernel keeps a copy of each model that it has run, beside a link to that model."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    for link in [each / "source" for each in Path(HF_ASSETS_CACHE).glob("surefoot/*/*")]:
        if link.is_symlink() and not link.exists():
            shutil.rmtree(link.parent, ignore_errors=True)


def _indexed(file: Path, paths: Iterable[Path]) -> set[str]:
    try:
        with open_database(file) as database:
            return {r.path for path in paths for r in database.files_under(path).values() if not r.problem}
    except DamagedIndex:
        return set()


def _texts(file: Path) -> Iterator[str]:
    """Any file's bytes as text, in blocks that overlap."""
    if file.suffix in _WEIGHTS:
        return
    try:
        with file.open("rb") as content:
            tail = b""
            for block in iter(partial(content.read, _BLOCK_BYTES), b""):
                yield (tail + block).decode(errors="replace")
                tail = block[-_OVERLAP_BYTES:]
    except FileNotFoundError:  # A running job replaces its files.
        return


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
