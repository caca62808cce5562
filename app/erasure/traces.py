"""All by which some notes can be known in stored text: their names then and now, their hashes, their words."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...core import SurefootError
from ...retrieval.database import DamagedIndex, open_database
from ...retrieval.document import Unreadable
from ...retrieval.erasure import former_names, index_files, renames
from ...retrieval.readers.formats import MB
from ...retrieval.rows import FileRecord
from ...retrieval.walk import find_notes
from ...training.data.corpus import digest, joined, read_decoded, read_sections
from ..history.sources import content_hash
from ..state import INDEX_FOLDER
from .fingerprints import Fingerprints

_LARGEST_ATTACHMENT = 20 * MB
_TABLES = (".csv", ".tsv", ".jsonl")
_PLAIN = (*_TABLES, ".md", ".txt")  # Others are slow to read, and the index has their text.
_HASH = re.compile(r"[0-9a-f]{64}")
_ESCAPED_CHARACTERS = re.compile(r"(?:\\+u[0-9a-f]{4})+")
_END_OF_PATH = r"""(?=[/"'<)\]\n]|\\+["n]|:\d|[,.:][\s"]|$)"""


@dataclass(frozen=True)
class Traces:
    paths: set[Path]
    hashes: set[str]
    file_names: set[str]
    text: Fingerprints
    copies: list[str]
    """Other indexed notes that hold some of the text. What they hold is not looked for."""

    def are_named_in(self, text: str) -> bool:
        text = _ESCAPED_CHARACTERS.sub(_unescaped, text)
        return bool(self._mention.search(text)) or not self.hashes.isdisjoint(_HASH.findall(text))

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        # Each depth of JSON adds backslashes.
        names = (re.escape(str(path).rstrip("/")).replace('"', r'\\*"') for path in self.paths)
        return re.compile(rf"(?:(?<![\w./-])|(?<=\\n))(?:{'|'.join(names)}){_END_OF_PATH}")


def traces_of(home: Path, root: Path) -> Traces:
    indexed, renamed = _indexed(home)
    files = {file: content_hash(file) for file in _files(root, home)}
    missing = [record for record in indexed if not Path(record.path).exists()]
    renamed |= renames(missing, {content: file for file, content in files.items() if content})
    paths = {root} | former_names(root, renamed)
    own = {record: text for record, text in indexed.items() if _is_under(record, paths)}
    known = {record.content for record in own}
    unread = [
        file for file, content in files.items() if content not in known or file.suffix.lower() in _PLAIN
    ]
    on_disk = [each for file in unread if files[file] for each in _texts(file)]
    text = Fingerprints({*own.values(), *on_disk})
    # A note that was both renamed and edited is known only by what is left of its text.
    paths |= {Path(r.path) for r in missing if r not in own and text.share_of(indexed[r]) >= 0.5}
    others = [record for record in indexed if not _is_under(record, paths)]
    shared = text.drop_shared(indexed[record] for record in others)
    hashes = {*files.values(), *known, *map(digest, filter(None, on_disk))}
    return Traces(
        paths,
        hashes - {"", *(record.content for record in others)},
        {file.name for file in files} | {Path(record.path).name for record in own},
        text,
        sorted({record.path for record, is_shared in zip(others, shared, strict=True) if is_shared}),
    )


def _indexed(home: Path) -> tuple[dict[FileRecord, str], dict[Path, Path]]:
    texts, renamed = {}, {}
    for file in index_files(home / INDEX_FOLDER):
        with suppress(DamagedIndex), open_database(file) as database:
            renamed |= database.renames()
            for id, record in database.files_under(Path("/")).items():
                texts[record] = "\n".join(chunk.text for chunk in database.chunks_of(id))
    return texts, renamed


def _files(root: Path, home: Path) -> list[Path]:
    """The notes, and whatever lies beside them, since any file may have been attached."""
    if not root.is_dir():
        return [root] if root.is_file() else []
    files: set[Path] = set()
    with suppress(SurefootError):
        found = find_notes(root)
        for folder in {root, *(path.parent for path in [*found.files, *dict(found.skipped)])}:
            with suppress(OSError):
                files.update(file for file in folder.iterdir() if file.is_file() and not file.is_symlink())
    holds_home = home.is_relative_to(root)
    return sorted(file for file in files if not (holds_home and file.is_relative_to(home)))


def _texts(file: Path) -> Iterator[str]:
    """As training reads it, so that its hash is that in a checkpoint's manifest, and as code would."""
    is_read_as_written = file.suffix.lower() in _TABLES
    try:
        yield joined(read_sections(file))
    except Unreadable:
        is_read_as_written = True
    with suppress(Unreadable, OSError):
        if is_read_as_written and file.stat().st_size <= _LARGEST_ATTACHMENT:
            yield read_decoded(file)


def _is_under(record: FileRecord, paths: Collection[Path]) -> bool:
    return any(path in paths for path in (Path(record.path), *Path(record.path).parents))


def _unescaped(escapes: re.Match[str]) -> str:
    return bytes.fromhex(re.sub(r"\\+u", "", escapes[0])).decode("utf-16-be", "replace")
