"""The files inside a corpus's archives and compressed files, as streams. Nothing is unpacked to disk."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from ...retrieval.document import Unreadable

# zipfile raises the last for a password, and for a method that it lacks.
FAULTS = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, RuntimeError)

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TARS = (".tar", ".tgz", ".tbz2", ".txz", *(f".tar{suffix}" for suffix in _DECOMPRESSORS))


class Member(NamedTuple):
    path: Path
    """Inside an archive, the archive's path and then its own."""
    form: Path
    """Its name once it is decompressed."""
    open: Callable[[], AbstractContextManager[IO[bytes]]]


def members(path: Path) -> Iterator[Member]:
    """Any other file is its own only member. Each must be read before the next is asked for."""
    if not path.is_file():
        raise Unreadable("not a regular file")
    if path.name.lower().endswith(_TARS):
        with tarfile.open(path, "r|*") as tar:
            for entry in tar:
                if entry.isfile():
                    yield _member(path / entry.name.lstrip("/"), partial(tar.extractfile, entry))
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            for info in archive.infolist():
                if not info.is_dir():
                    yield _member(path / info.filename.lstrip("/"), partial(archive.open, info))
    else:
        yield _member(path, partial(path.open, "rb"))


def _member(path: Path, open_raw: Callable[[], Any]) -> Member:
    decompress = _DECOMPRESSORS.get(path.suffix.lower())

    @contextmanager
    def open_content() -> Iterator[IO[bytes]]:
        if path.name.lower().endswith((*_TARS, ".zip")):
            raise Unreadable("an archive inside an archive; unpack it")
        with open_raw() as raw:
            yield decompress(raw) if decompress else raw

    return Member(path, path.with_suffix("") if decompress else path, open_content)
