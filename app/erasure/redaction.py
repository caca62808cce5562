"""Blanking, all over the state folder, the lines that were edited out of the notes."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path

from markupsafe import escape

from ...jobs.job import ORDER_FILE
from ...retrieval.erasure import LostLines, drop_old_copies
from ...training.results import CHECKPOINT_FOLDER
from ..state import STORED_FOLDERS, SUMMARIES_FOLDER, changing, files_in

Span = tuple[int, int]

REMOVED = "[removed]"

# A shorter line may stand anywhere by chance, so it is blanked only in files that name its note.
_TELLING_CHARS = 20
_LARGEST_FILE = 256 * 2**20
_FEW_LINES = 100
_MARKS = " \t-*+#>|.!?:;,"
# It could be a key, an id, a hash, a path or a number of the file's own.
_SCAFFOLD = re.compile(r"[a-z_]+|[0-9a-f]{12}|[0-9a-f]{64}|/.*|[\d.,:TZe+-]+(?:, [\d.e+-]+)*")
_TOKEN = re.compile(rb"[A-Za-z]+")


def redact(home: Path, lost: LostLines) -> None:
    by_note = {_escaped(path).encode(): _usable(lines) for path, lines in lost.by_note.items()}
    telling = {line for line in chain(*by_note.values()) if len(line) >= _TELLING_CHARS and " " in line}
    files = [file for name in STORED_FOLDERS if name != "index" for file in files_in(home / name)]
    drop_old_copies([file for file in files if file.match("index/*.sqlite3")], lost.by_note)
    has_moved = cache(lost.has_moved)
    with changing(home):
        for file in files if any(by_note.values()) else ():
            with suppress(FileNotFoundError):
                if _is_text(file):
                    data = file.read_bytes()
                    named = (lines for path, lines in by_note.items() if path in data)
                    found = _places(data, telling.union(*named), ".json" in file.name)
                    spans = [span for line, span in found if not has_moved(line)]
                    if (
                        spans and file.parent.name == SUMMARIES_FOLDER
                    ):  # It holds the line in other words too.
                        file.unlink()
                    else:
                        _blank(file, spans)


def _usable(lines: Iterable[str]) -> set[str]:
    bare = (line.strip(_MARKS) for line in lines)
    return {line for line in bare if len(line) >= len(REMOVED) and not _SCAFFOLD.fullmatch(line)}


def _is_text(file: Path) -> bool:
    if (
        file.parent.name == CHECKPOINT_FOLDER
        or file.name == ORDER_FILE
        or file.stat().st_size > _LARGEST_FILE
    ):
        return False
    with file.open("rb") as content:
        return b"\0" not in content.read(1024)


def _places(data: bytes, lines: set[str], is_json: bool) -> Iterator[tuple[str, Span]]:
    if len(lines) > _FEW_LINES:  # as when a folder is deleted
        tokens = set(_TOKEN.findall(re.sub(rb"\\+(?:[nrt]|u....)", b" ", data)))
        lines = {line for line in lines if tokens.issuperset(_plain_tokens(line))}
    for line in lines:
        for form in (form.encode() for form in set(_forms(line, is_json))):
            if form in data:
                pattern = rb"(?:(?<![\w/\\])|(?<=\\[nrt]))%s(?![\w/])" % re.escape(form)
                yield from ((line, match.span()) for match in re.finditer(pattern, data))


def _plain_tokens(line: str) -> list[bytes]:
    """Those that no escaping changes."""
    return _TOKEN.findall(re.sub(r"\\\w*", " ", line).encode())


def _forms(line: str, is_json: bool) -> Iterator[str]:
    """In JSON only escaped forms are looked for, so that no match can reach outside a string."""
    for once in (_escaped(line), json.dumps(line)[1:-1]):
        yield from (once, _escaped(once), json.dumps(once)[1:-1])
    if not is_json:
        yield from (line, str(escape(line)))


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _blank(file: Path, spans: list[Span]) -> None:
    """In place and at the same length, so that a process that is adding to the file loses nothing."""
    if not spans:
        return
    status = file.stat()
    with file.open("r+b") as content:
        for start, end in sorted(spans, key=lambda span: span[1] - span[0]):
            content.seek(start)
            content.write(REMOVED.encode().ljust(end - start))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))  # Expiry and `--resume` go by this time.
