"""Finding the notes under a folder. This runs before every search, so it opens no note."""

import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core import SurefootError
from .document import Unreadable
from .readers.formats import format_of, is_key_file

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILES = (".gitignore", ".surefootignore")  # The later one wins.

_TOOL_FOLDERS = {
    "node_modules",
    "bower_components",
    "site-packages",
    "__pycache__",
    "__MACOSX",
    "$RECYCLE.BIN",
}
_TOOL_FOLDER_MARKS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
_TOOL_FILES = {"Thumbs.db", "desktop.ini", "package-lock.json", "pnpm-lock.yaml", "Icon\r"}


@dataclass
class Found:
    files: list[Path] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    """Each with its cause. Hidden, ignored and key files are in neither list."""


class Listing(NamedTuple):
    """As `Found`, unsorted. Making and sorting a `Path` for each note would cost more than the walk."""

    statuses: dict[str, os.stat_result]
    skipped: list[tuple[Path, str]]


@dataclass(frozen=True)
class _Rules:
    """One ignore file, whose patterns are relative to its folder."""

    folder: str
    spec: "GitIgnoreSpec"


def find_notes(root: Path) -> Found:
    """The notes under `root`, a folder or one file, as sorted absolute paths."""
    statuses, skipped = list_notes(root)
    return Found(sorted(map(Path, statuses)), sorted(skipped))


def list_notes(root: Path) -> Listing:
    root = _resolved(root)
    found = Listing({}, [])
    if root.is_dir():
        pending: list[tuple[str, list[_Rules]]] = [(str(root), [])]
        while pending:
            pending += _scan(*pending.pop(), root, found)
    elif _is_hidden(root.name) or is_key_file(root.name):
        raise SurefootError(f"{root} is a hidden or key file, and those are never indexed.")
    else:
        _add_file(str(root), root.name, found)
    return found


def _resolved(root: Path) -> Path:
    try:
        root = Path(os.path.realpath(root.expanduser(), strict=True))
        if root.is_dir():
            # Listed as merely skipped, a locked root would look like a folder whose notes were deleted.
            os.scandir(root).close()
    except FileNotFoundError:
        raise SurefootError(
            f"No notes at {_printable(root)}: it does not exist. Is a drive unplugged?"
        ) from None
    except OSError as error:
        raise SurefootError(f"Cannot open the notes at {_printable(root)}: {error.strerror}.") from None
    if root != _printable(root):
        raise SurefootError(f"The name {_printable(root)} is not valid UTF-8. Rename it.")
    return root


def _scan(folder: str, rules: list[_Rules], root: Path, found: Listing) -> list[tuple[str, list[_Rules]]]:
    """Adds one folder's files to `found`, and returns its subfolders with the rules that hold there."""
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
        if folder != str(root) and not _TOOL_FOLDER_MARKS.isdisjoint(entries):
            return []
        ignore_files = [entries[name] for name in IGNORE_FILES if name in entries and entries[name].is_file()]
        rules = rules + [_Rules(folder, _read_rules(Path(entry))) for entry in ignore_files]
    except (OSError, Unreadable) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        found.skipped.append((Path(folder), f"the folder or its ignore file cannot be read: {cause}"))
        return []
    subfolders = []
    for entry in entries.values():
        is_folder = entry.is_dir(follow_symlinks=False)
        if _is_left_out(entry.name, is_folder) or _is_ignored(entry.path + "/" * is_folder, rules):
            continue
        if not entry.name.isascii() and Path(entry) != _printable(Path(entry)):
            found.skipped.append((_printable(Path(entry)), "the name is not valid UTF-8; rename it"))
        elif entry.is_symlink():
            _note_link(Path(entry), root, found)
        elif is_folder:
            subfolders.append((entry.path, rules))
        else:
            _add_file(entry.path, entry.name, found)
    return subfolders


def _add_file(path: str, name: str, found: Listing) -> None:
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("not a regular file")
        format_of(name, status.st_size)
    except OSError as error:
        found.skipped.append((Path(path), f"cannot be opened: {error.strerror}"))
    except Unreadable as cause:
        found.skipped.append((Path(path), str(cause)))
    else:
        found.statuses[path] = status


def _note_link(link: Path, root: Path, found: Listing) -> None:
    """No link is followed: a target inside the root is found, or left out, under its own name."""
    try:
        target = Path(os.path.realpath(link, strict=True))
    except OSError:
        found.skipped.append((link, "broken link"))
        return
    if not target.is_relative_to(root):
        found.skipped.append((link, "link leads outside the notes folder; add its target as notes"))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$"))  # Office keeps "~$name.docx" beside an open document.


def _is_left_out(name: str, is_folder: bool) -> bool:
    if _is_hidden(name) or name in _TOOL_FOLDERS:
        return True
    if is_folder:
        return name.endswith((".egg-info", ".dist-info"))
    return name in _TOOL_FILES or is_key_file(name)


def _read_rules(path: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    from .readers.decoding import decode

    patterns = []
    for line in decode(path.read_bytes()).split("\n"):
        with suppress(ValueError, re.error):  # As in git, a malformed pattern matches nothing.
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)


def _is_ignored(path: str, rules: list[_Rules]) -> bool:
    for rule in reversed(rules):
        verdict = rule.spec.check_file(path.removeprefix(rule.folder).lstrip("/")).include
        if verdict is not None:
            return verdict
    return False


def _printable(path: Path) -> Path:
    """The path with any bytes that are not UTF-8 spelled out, so that JSON and SQLite can hold it."""
    return Path(str(path).encode(errors="surrogateescape").decode(errors="backslashreplace"))
