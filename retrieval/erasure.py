"""Clearing an index's files of text that has left the notes, or that the user wants forgotten."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .database import DamagedIndex, Database, open_database
from .rows import FileRecord
from .sentences import sentence_spans

_EVERYWHERE = Path("/")
# Such as a password, which is worth removing even from a sentence that was put in other words.
_CODE = re.compile(r"\b(?=\w*\d)(?=\w*[^\W\d])\w{9,}")


@dataclass(frozen=True)
class LostLines:
    by_note: Mapping[str, Collection[str]]
    """For each note that has changed or gone, the lines, sentences and codes that were taken out of it."""
    has_moved: Callable[[str], bool]
    """Whether some indexed note still holds such a line."""


def index_files(store: Path) -> list[Path]:
    """One for each embedder that has been used."""
    return sorted(store.glob("*.sqlite3"))


def discard(file: Path) -> None:
    """With its journal and its FAISS index. The next refresh builds them again."""
    for each in file.parent.glob(f"{file.stem}.*"):
        each.unlink(missing_ok=True)


def is_damaged(file: Path) -> bool:
    try:
        with open_database(file) as database:
            database.check()
    except DamagedIndex:
        return True
    return False


def forget_folder(store: Path, folder: str | Path) -> int:
    """Erases all that the store holds of the files under `folder`, and returns how many they were."""
    folders = [Path(folder).expanduser().resolve()]
    return len({path for file in index_files(store.expanduser()) for path in erase_notes(file, folders)})


def erase_notes(file: Path, paths: Collection[Path]) -> set[str]:
    """Returns the notes that the index held at or under these paths. A damaged index goes whole."""
    try:
        with open_database(file) as database:
            records = {id: each for path in paths for id, each in database.files_under(path).items()}
            with database.writing():
                for id in records:
                    database.remove_file(id)
                for path in paths:
                    database.remove_traces(path)
                database.remove_unused_vectors()
            database.erase_removed_text()
    except DamagedIndex:
        discard(file)
        return set()
    for derived in file.parent.glob(f"{file.stem}.faiss*"):
        derived.unlink(missing_ok=True)
    return {record.path for record in records.values() if not record.problem}


def drop_old_copies(files: Iterable[Path], paths: Collection[str]) -> None:
    """From indexes that are not in use now, and so would keep an earlier state of these notes."""
    for file in files:
        try:
            with open_database(file) as database:
                held = {record.path for record in database.files_under(_EVERYWHERE).values()}
        except DamagedIndex:
            discard(file)
            continue
        if stale := held.intersection(paths):
            erase_notes(file, [Path(path) for path in stale])


def clear_removed(file: Path, has_new_files: bool, on_lost: Callable[[LostLines], None]) -> None:
    """Follows each update. What that removed stays listed until this has ended, so a kill skips nothing."""
    with open_database(file) as database:
        if has_new_files or database.last_removed():
            _follow_renames(database)
        if not (last := database.last_removed()):
            return
        lost, has_dropped_text = _compare(database, last)
        if lost:
            drop_old_copies(set(index_files(file.parent)) - {file}, lost)
            on_lost(LostLines(lost, database.holds))
        database.drop_removed(last, erase=has_dropped_text or database.is_erasure_due())


def _compare(database: Database, last: int) -> tuple[dict[str, set[str]], bool]:
    """The lines lost under each name of each note, and whether any text has left the index at all."""
    files, renamed = database.files_under(_EVERYWHERE), database.renames()
    ids, contents = {r.path: id for id, r in files.items()}, {r.content for r in files.values()}
    lost, has_dropped_text = defaultdict[str, set[str]](set), False
    for old, texts in database.removed(last):
        id = ids.get(old.path)
        if old.content in contents or not _was_edited(old, files[id] if id else None):
            has_dropped_text = True
            if not (id and files[id].content == old.content):
                lost.setdefault(old.path, set())
        elif lines := _lines_not_in(texts, [chunk.text for chunk in database.chunks_of(id)] if id else []):
            has_dropped_text = True
            for name in (old.path, *former_names(Path(old.path), renamed)):
                lost[str(name)] |= lines
    return lost, has_dropped_text


def renames(records: Collection[FileRecord], present: Mapping[str, Path]) -> dict[Path, Path]:
    """The new name of each file or folder that is gone. `present` has, by content, the files that exist.

    A folder counts as renamed if half its files have moved together. It may else be on an unplugged drive.
    """
    moved = {
        old: present[record.content]
        for record in records
        if record.content in present and not (old := Path(record.path)).exists()
    }
    together = Counter(pair for old, new in moved.items() for pair in _moved_folders(old, new))
    sizes = Counter(folder for record in records for folder in Path(record.path).parents) if moved else {}
    return moved | {old: new for (old, new), count in together.items() if 2 * count >= sizes[old]}


def former_names(path: Path, renamed: Mapping[Path, Path]) -> set[Path]:
    """Of a file or folder, and of all that is under it. A name that is in use again is left out."""
    names, pending = set[Path](), [(path, renamed)]
    while pending:
        name, earlier = pending.pop()
        for old, new in earlier.items():
            if name.is_relative_to(new) or new.is_relative_to(name):
                former = old / name.relative_to(new) if name.is_relative_to(new) else old
                if former not in names and not former.is_relative_to(name):
                    names.add(former)
                    pending.append((former, {a: b for a, b in earlier.items() if a != old}))
    return {name for name in names if not name.exists()}


def _moved_folders(old: Path, new: Path) -> Iterator[tuple[Path, Path]]:
    while old.name == new.name and not old.parent.exists():
        old, new = old.parent, new.parent
        yield old, new


def _follow_renames(database: Database) -> None:
    """A note's copy under its old name would outlast every edit, and records quote it by that name."""
    files = database.files_under(_EVERYWHERE)
    records = {record.path: record for record in [*database.removed_files(), *files.values()]}
    copies = Counter(record.content for record in records.values())
    present = {
        record.content: path
        for record in files.values()
        if record.content and copies[record.content] > 1 and (path := Path(record.path)).exists()
    }
    if found := renames(records.values(), present):
        with database.writing():
            for old, new in found.items():
                if found.get(old.parent) != new.parent or old.name != new.name:  # Its folder's row says it.
                    database.put_rename(old, new)
                for id in database.files_under(old):
                    database.remove_file(id)


def _lines_not_in(old: Iterable[str], new: Iterable[str]) -> set[str]:
    """White space is ignored, so that wrapping a paragraph anew loses nothing."""
    old, new = list(old), list(new)
    changed, kept = set(old).difference(new), "".join("".join(new).split())
    sentences = (text[start:end] for text in changed for start, end in sentence_spans(text))
    lines = {line.strip() for sentence in sentences for line in sentence.split("\n")}
    lines |= {code for line in lines for code in _CODE.findall(line)}
    return {line for line in lines if "".join(line.split()) not in kept}


def _was_edited(old: FileRecord, new: FileRecord | None) -> bool:
    """Text also goes when a reader changes, a file cannot be opened, or a drive leaves an empty folder."""
    if new is None:
        root = Path(old.root)
        return root.is_dir() and any(root.iterdir())
    return new.problem is None and new.recipe == old.recipe
