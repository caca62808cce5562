"""Reading a corpus piece by piece, so that memory does not grow with a file or with a line."""

import bz2
import gzip
import json
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from ...core import CallContext, Place, SurefootError
from ...retrieval.document import Section, Unreadable
from ...retrieval.readers import read_document
from ...retrieval.readers.decoding import decode_stream
from ...retrieval.readers.formats import is_key_file
from .stretch import ESCAPED_NEWLINE, FIELD_BREAK, FILE_BREAK, normalised

_PIECE_SIZE = 1 << 16
_DECOMPRESSORS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_JSON_LINES = {".jsonl", ".ndjson"}
_DOCUMENTS = {".pdf", ".docx", ".pptx", ".xlsx", ".xlsm", ".epub", ".ipynb", ".srt", ".vtt"}
_DOCUMENTS |= {".htm", ".html", ".xhtml"}
_JSON_KEY = re.compile(r'"[^"\n]{0,80}" ?:')
_JSON_CHARACTERS = re.compile(r"\\u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*")  # A literal start makes it quick.


@dataclass(frozen=True)
class Source:
    path: Path
    read: Callable[[], Sequence[Section]] | None = None
    """Gives the part that counts, if that is not the whole file."""


@dataclass
class Corpus:
    roots: list[str] = field(default_factory=list)
    """Its parts, as the user named them."""
    sources: list[Source] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What was left out, or could be read only in part."""
    files_read: int = 0
    characters_read: int = 0

    def add(self, path: Path) -> None:
        """A file, or all the files under a folder but for hidden and key files."""
        if not path.exists():
            raise SurefootError(f"There is no corpus at {path}: it does not exist.")
        self.roots.append(str(path))
        if not path.is_dir():
            self.sources.append(Source(path))
            return
        seen = {path.resolve()}
        for folder, folders, names in os.walk(path, onerror=self._skip_folder, followlinks=True):
            inside = {Path(folder, name).resolve(): name for name in folders if not name.startswith(".")}
            folders[:] = sorted(name for target, name in inside.items() if target not in seen)
            seen.update(inside)
            wanted = [name for name in sorted(names) if not name.startswith(".") and not is_key_file(name)]
            self.sources += [Source(Path(folder, name)) for name in wanted]

    def skip(self, path: Path, cause: object) -> None:
        self.warnings.append(f"Not scanned: {path} ({cause}).")

    def pieces(self, context: CallContext) -> Iterator[tuple[str, Place]]:
        sources = list(dict.fromkeys(self.sources))
        total = sum(source.path.stat().st_size for source in sources if source.path.is_file())
        for source in sources:
            before = self.characters_read
            try:
                for text, place in self._read(source):
                    context.raise_if_cancelled()
                    context.report("Scanning the corpus", min(self.characters_read, total), total)
                    opening = FILE_BREAK if self.characters_read == before else ""
                    self.characters_read += len(text)
                    yield opening + normalised(text), place
            except SurefootError as error:  # from a source's own reader
                self.warnings.append(f"Not scanned: {error}")
            except (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, Unreadable) as error:
                cause = getattr(error, "strerror", None) or error
                done = self.characters_read - before
                self.skip(source.path, f"all after character {done:,}: {cause}" if done else cause)
            self.files_read += self.characters_read > before

    def _read(self, source: Source) -> Iterator[tuple[str, Place]]:
        path = source.path
        opener = _DECOMPRESSORS.get(path.suffix.lower())
        suffix = (path.with_suffix("") if opener else path).suffix.lower()
        if source.read or path.suffix.lower() in _DOCUMENTS:
            pieces = _section_pieces(path, source.read() if source.read else read_document(path))
        else:
            pieces = _file_pieces(path, opener or open)
            pieces = self._checked(pieces) if suffix in _JSON_LINES else pieces
        is_json = suffix == ".json" or suffix in _JSON_LINES
        return ((_json_strings(text) if is_json else text, place) for text, place in pieces)

    def _checked(self, pieces: Iterator[tuple[str, Place]]) -> Iterator[tuple[str, Place]]:
        """Names the first line that is not JSON."""
        starts_a_line = True
        for text, place in pieces:
            yield text, place
            if (bad := _first_bad_line(text, starts_a_line)) is not None:
                where = f"{place.path}, line {place.start_line + bad}"
                self.warnings.append(f"{where}: not valid JSON. Such lines were scanned as text.")
                break
            starts_a_line = text.endswith("\n")
        yield from pieces

    def _skip_folder(self, error: OSError) -> None:
        self.skip(Path(error.filename), error.strerror)


def _file_pieces(path: Path, opener: Callable[[Path, str], Any]) -> Iterator[tuple[str, Place]]:
    if not path.is_file():
        raise Unreadable("not a regular file")
    with opener(path, "rb") as file:
        texts = decode_stream(iter(partial(file.read, _PIECE_SIZE), b""))
        yield from _numbered(texts, Place(path=str(path), start_line=1, end_line=1))


def _section_pieces(path: Path, sections: Sequence[Section]) -> Iterator[tuple[str, Place]]:
    for section in sections:
        texts = (section.text[at : at + _PIECE_SIZE] for at in range(0, len(section.text), _PIECE_SIZE))
        place = Place(path=str(path), end_line=section.start_line, **vars(section))
        yield from _numbered(chain(texts, "\n"), place)


def _numbered(texts: Iterable[str], place: Place) -> Iterator[tuple[str, Place]]:
    for text in _cut_between_words(texts):
        yield text, place
        place = place.model_copy(update={"start_line": place.start_line + text.count("\n")})


def _cut_between_words(texts: Iterable[str]) -> Iterator[str]:
    """Cuts fall after a line if they can, else after a space, else before a JSON escape."""
    rest = ""
    for text in texts:
        text = rest + text
        cut = text.rfind("\n") + 1 or text.rfind(" ") + 1 or max(text.rfind("\\u"), 0) or len(text)
        if text:
            yield text[:cut]
        rest = text[cut:]
    if rest:
        yield rest


def _first_bad_line(text: str, starts_a_line: bool) -> int | None:
    """Among the lines that lie whole in the text, counted from 0."""
    lines = text.split("\n")[:-1]
    for number in range(not starts_a_line, len(lines)):
        try:
            json.loads(lines[number].strip() or "0", strict=False)
        except (ValueError, RecursionError):
            return number
    return None


def _json_strings(text: str) -> str:
    """Any piece of JSON, without its keys and with its escapes undone. A parser would need each value whole."""
    text = text.replace("\\\\", "\0").replace('\\"', "\1")
    text = _JSON_KEY.sub("", text).replace('"', FIELD_BREAK)
    for escape, meaning in (("\\n", ESCAPED_NEWLINE), ("\\r", ""), ("\\t", " "), ("\\f", " "), ("\\/", "/")):
        text = text.replace(escape, meaning)
    return _JSON_CHARACTERS.sub(_characters, text).replace("\0", "\\").replace("\1", '"')


def _characters(escapes: re.Match[str]) -> str:
    text = bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", "replace")
    return text.replace("\n", ESCAPED_NEWLINE)
