"""Reading a corpus piece by piece, so that memory does not grow with a file or with a line."""

import json
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from ...core import CallContext, Place, SurefootError
from ...retrieval.document import Section, Unreadable
from ...retrieval.readers import read_file
from ...retrieval.readers.decoding import decode_stream
from ...retrieval.readers.formats import format_of
from .archives import FAULTS, members
from .items import words
from .stretch import ESCAPED_NEWLINE, FIELD_BREAK, FILE_BREAK, normalised

Pieces = Iterator[tuple[str, Place]]
Phrases = Container[tuple[str, ...]]

_PIECE_SIZE = 1 << 16
_JSON_LINES = {".jsonl", ".ndjson"}
_PLAIN_FORMATS = {"text", "Markdown", "CSV"}
# Their readers leave out scripts, attributes and long outputs, so the file is also read as it is written.
_MARKUP = {".htm", ".html", ".xhtml", ".ipynb"}
_UNREAD = {".7z", ".arrow", ".br", ".db", ".lz4", ".parquet", ".rar", ".sqlite", ".zst"}
_HISTORIES = {".git", ".hg", ".svn"}
_FIELD_NAME = re.compile(r'"[A-Za-z0-9_]*" ?:')
_SHORT_KEY = re.compile(r'"([A-Za-z0-9_.-]+(?: [A-Za-z0-9_.-]+){0,2})" ?:')
_GARBLED = re.compile("\ufffd|[ÃÂ][\xa0-\xbf]|â€")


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
        """A file, or all the files under a folder."""
        if not path.exists():
            raise SurefootError(f"There is no corpus at {path}: it does not exist.")
        self.roots.append(str(path))
        if not path.is_dir():
            self.sources.append(Source(path))
            return
        seen = {path.resolve()}
        for folder, folders, names in os.walk(path, onerror=self._skip_folder, followlinks=True):
            for name in sorted(_HISTORIES.intersection(folders)):
                self.skip(Path(folder, name), "a repository's history")
            inside = {Path(folder, name).resolve(): name for name in folders if name not in _HISTORIES}
            folders[:] = sorted(name for target, name in inside.items() if target not in seen)
            seen.update(inside)
            self.sources += [Source(Path(folder, name)) for name in sorted(names)]

    def skip(self, path: Path, cause: object) -> None:
        self.warnings.append(f"Not scanned: {path} ({cause}).")

    def sections_of(self, path: Path) -> list[Section]:
        document = read_file(path)
        for part in document.unread:
            self.skip(path, part)
        return document.sections

    def pieces(self, context: CallContext, phrases: Phrases = ()) -> Pieces:
        """`phrases` are the items' words, which tell an item that is a key of JSON from a field's name."""
        sources = list(dict.fromkeys(self.sources))
        total = sum(source.path.stat().st_size for source in sources if source.path.is_file())
        for source in sources:
            before = self.characters_read
            for text, place in self._read(source, phrases):
                context.raise_if_cancelled()
                context.report("Scanning the corpus", min(self.characters_read, total), total)
                yield normalised(text), place
            self.files_read += self.characters_read > before

    def _read(self, source: Source, phrases: Phrases) -> Pieces:
        path = source.path
        if source.read or _is_document(path):
            with self._naming_faults(path):
                sections = source.read() if source.read else self.sections_of(path)
                yield from self._counted(_section_pieces(path, sections), phrases)
            if source.read or path.suffix.lower() not in _MARKUP:
                return
        with self._naming_faults(path):
            for name, form, open_member in members(path):
                with self._naming_faults(name):
                    if form.suffix.lower() in _UNREAD or (
                        _is_document(form) and form.suffix.lower() not in _MARKUP
                    ):
                        raise Unreadable("unpack it, or save it as text or JSON Lines")
                    with open_member() as content:
                        pieces = _file_pieces(name, content)
                        pieces = self._checked(pieces) if form.suffix.lower() in _JSON_LINES else pieces
                        yield from self._counted(pieces, phrases, form)

    def _counted(self, pieces: Pieces, phrases: Phrases, form: Path | None = None) -> Pieces:
        opening, is_garbled = FILE_BREAK, False
        for text, place in pieces:
            if (form or Path(place.path)).suffix.lower() in (".json", *_JSON_LINES):
                text = _json_strings(text, phrases)
            if not (is_garbled or text.isascii()) and (found := _GARBLED.search(text)):
                line, is_garbled = place.start_line + text.count("\n", 0, found.start()), True
                self.warnings.append(
                    f"{place.path}, line {line}: letters are garbled, as by mixed encodings. "
                    "Items with accents or in other scripts may be missed in this file."
                )
            self.characters_read += len(text)
            yield opening + text, place
            opening = ""

    @contextmanager
    def _naming_faults(self, path: Path) -> Iterator[None]:
        before = self.characters_read
        try:
            yield
        except SurefootError as error:  # from a source's own reader
            self.warnings.append(f"Not scanned: {error}")
        except (*FAULTS, UnicodeError, Unreadable) as error:
            cause, done = getattr(error, "strerror", None) or error, self.characters_read - before
            self.skip(path, f"all after character {done:,}: {cause}" if done else cause)

    def _checked(self, pieces: Pieces) -> Pieces:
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


def _is_document(path: Path) -> bool:
    try:
        return format_of(path.name, 0).name not in _PLAIN_FORMATS
    except Unreadable:
        return False


def _file_pieces(path: Path, content: IO[bytes]) -> Pieces:
    texts = decode_stream(iter(partial(content.read, _PIECE_SIZE), b""))
    return _numbered(texts, Place(path=str(path), start_line=1, end_line=1))


def _section_pieces(path: Path, sections: Sequence[Section]) -> Pieces:
    for section in sections:
        texts = (section.text[at : at + _PIECE_SIZE] for at in range(0, len(section.text), _PIECE_SIZE))
        place = Place(path=str(path), end_line=section.start_line, **vars(section))
        yield from _numbered(chain(texts, "\n"), place)


def _numbered(texts: Iterable[str], place: Place) -> Pieces:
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


def _json_strings(text: str, phrases: Phrases) -> str:
    """Any piece of JSON, without the names of its fields. A parser would need each value whole."""
    text = _FIELD_NAME.sub("", text.replace("\\\\", "\0").replace('\\"', "\1"))
    text = _SHORT_KEY.sub(lambda key: key[0] if tuple(words(key[1])) in phrases else "", text)
    text = text.replace('"', FIELD_BREAK).replace("\\r", "").replace("\\n", ESCAPED_NEWLINE)
    for escape, meaning in (("\\t", " "), ("\\f", " "), ("\\/", "/"), ("\0", "\\"), ("\1", '"')):
        text = text.replace(escape, meaning)
    return text
