"""Text to pretrain on. The last tenth of each file is held out."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core import CallContext, SurefootError
from ...retrieval.document import Section, Unreadable
from ...retrieval.readers import read_document
from ...retrieval.readers.decoding import decode
from ...retrieval.readers.formats import is_key_file
from ...retrieval.readers.withheld import without_keys_and_blobs
from ...retrieval.walk import Found, find_notes

MAX_CORPUS_CHARS = 1_000_000_000
SECTION_GAP = "\n\n"


@dataclass(frozen=True)
class Document:
    path: Path
    text: str

    @property
    def split(self) -> int:
        return len(self.text) * 9 // 10

    @property
    def trained(self) -> str:
        return self.text[: self.split]

    @property
    def held_out(self) -> str:
        return self.text[self.split :]


@dataclass
class Corpus:
    documents: list[Document] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def read_sections(path: Path) -> list[Section]:
    """A .txt file exactly, and any other as the index reads it. Neither holds a private key."""
    if path.suffix.lower() != ".txt":
        return read_document(path)
    return without_keys_and_blobs([Section(read_decoded(path), 1)])


def joined(sections: Sequence[Section]) -> str:
    return SECTION_GAP.join(section.text for section in sections)


def read_decoded(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_CORPUS_CHARS:
            raise Unreadable(f"too large: over the limit of {MAX_CORPUS_CHARS:,} bytes")
        return decode(data) if (data := path.read_bytes()) else ""
    except OSError as error:
        raise Unreadable(f"cannot be opened: {error.strerror}") from error


def read_corpus(roots: Sequence[str], context: CallContext) -> Corpus:
    corpus, first_copies, size = Corpus(), {}, 0
    files = list(dict.fromkeys(_files(roots, corpus.skipped)))
    for done, path in enumerate(files):
        context.raise_if_cancelled()
        context.report("Reading the data", done, len(files))
        try:
            if not (text := joined(read_sections(path))).strip():
                raise Unreadable("it holds no text")
            if (first := first_copies.setdefault(digest(text), path)) != path:
                raise Unreadable(f"a copy of {first.name}")
        except Unreadable as cause:
            corpus.skipped.append((path, str(cause)))
            continue
        if (size := size + len(text)) > MAX_CORPUS_CHARS:
            raise SurefootError(f"The data is over the limit of {MAX_CORPUS_CHARS:,} characters.")
        corpus.documents.append(Document(path, text))
    if not corpus.documents:
        cause = "".join(f" {path.name}: {cause}." for path, cause in corpus.skipped[:3])
        raise SurefootError(f"The data is empty: there is no text to train on in {', '.join(roots)}.{cause}")
    return corpus


def existing(roots: Sequence[str]) -> list[Path]:
    if not roots:
        raise SurefootError("There is no data to train on. Name a file or a folder with --data.")
    paths = [Path(root).expanduser() for root in roots]
    if missing := [root for root, path in zip(roots, paths, strict=True) if not (root and path.exists())]:
        raise SurefootError(f"The data {missing[0]!r} does not exist.")
    return [path.resolve() for path in paths]


def _files(roots: Sequence[str], skipped: list[tuple[Path, str]]) -> Iterator[Path]:
    for root in existing(roots):
        # A corpus that is named may be larger than any note.
        is_corpus = root.is_file() and root.suffix.lower() == ".txt" and not is_key_file(root.name)
        found = Found([root]) if is_corpus else find_notes(root)
        skipped += found.skipped
        yield from found.files
