"""All that the state folder holds, as things that are erased whole.

Every file of `STORED_FOLDERS` belongs to some thing, whatever wrote it. The code here only says which
files go together.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...core import SurefootError
from ...jobs import Job
from ...jobs.job import ORDER_FILE
from ...retrieval.erasure import index_files
from ..history.conversations import SOURCES_FILE, Conversations
from ..history.records import Records
from ..job_queue import open_jobs
from ..settings import Settings
from ..state import STORED_FOLDERS, TEXTLESS_FILES, files_in

_PLACE = re.compile(rf"\b(?:{'|'.join(STORED_FOLDERS)})/[\w-]+")


@dataclass
class Thing:
    place: str
    """Such as `jobs/ID`. What is made from a thing names it so."""
    parts: list[Path]
    job: Job | None = None
    made_from: set[str] = field(default_factory=set)
    """The places of other things whose text it may hold in a form that no search finds."""

    @property
    def kind(self) -> str:
        return self.place.partition("/")[0]

    def files(self) -> Iterator[Path]:
        for part in self.parts:
            yield from files_in(part)


def stored_things(settings: Settings) -> list[Thing]:
    """The indexes are left out, since they are cleared row by row."""
    home, parts = settings.home, defaultdict[str, list[Path]](list)
    indexes = {file.stem for file in index_files(home / "index")}
    owners = {file: id for id, file in Records(settings).stored_files() if id}
    for kind in STORED_FOLDERS:
        for entry in _entries(home / kind):
            if entry in owners:
                parts[f"conversations/{owners[entry]}"].append(entry)
            elif kind == "evals" and entry.name == "scratch":
                parts |= {f"scratch/{each.name}": [each] for each in _entries(entry)}
            elif not (entry.name.startswith("jobs.sqlite") or entry.name.partition(".")[0] in indexes):
                parts[f"{kind}/{entry.stem}"].append(entry)
    jobs = {f"jobs/{job.id}": job for job in open_jobs(settings).store.newest_first()}
    things = [Thing(place, parts[place], jobs.get(place)) for place in sorted({*parts, *jobs})]
    for thing in things:
        if thing.kind == "jobs":
            thing.made_from = set(_PLACE.findall(spec_of(thing)))
        elif thing.kind == "lessons":
            thing.made_from = _conversations_in(thing, settings)
    return things


def foreign_entries(home: Path) -> list[Path]:
    """What Surefoot did not put in the state folder, and so never erases."""
    known = {*STORED_FOLDERS, *TEXTLESS_FILES}
    return [entry for entry in _entries(home) if entry.name not in known and not entry.name.startswith(".")]


def spec_of(thing: Thing) -> str:
    """A job's order also names the notes of its settings, which it may never have read."""
    if thing.job:
        return json.dumps(thing.job.spec, ensure_ascii=False)
    for order in (part / ORDER_FILE for part in thing.parts):
        with suppress(OSError, ValueError, LookupError, TypeError):
            return json.dumps(json.loads(order.read_bytes())["spec"], ensure_ascii=False)
    return ""


def lacks_sources(conversation: Thing) -> bool:
    return not any(file.name == SOURCES_FILE for file in conversation.files())


def _conversations_in(lessons: Thing, settings: Settings) -> set[str]:
    texts = {file.suffix: file.read_text("utf-8", "replace") for file in lessons.files()}
    if ".json" in texts:
        return set(_PLACE.findall(texts[".json"]))
    # Version 0.1 kept no list of sources, but each lesson holds its run's question.
    made = min(part.lstat().st_mtime for part in lessons.parts)
    asked = [(run.conversation_id, run.started, run.question) for run in Records(settings).newest_first()]
    conversations = Conversations(settings.home)
    for id in conversations.stored_files():
        with suppress(SurefootError):
            conversation = conversations.load(id)
            asked += [(id, conversation.started, each.question) for each in conversation.exchanges]
    return {
        f"conversations/{id}"
        for id, started, question in asked
        if started.timestamp() <= made and json.dumps(question)[1:-1] in texts.get(".jsonl", "")
    }


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if folder.is_dir() else []
