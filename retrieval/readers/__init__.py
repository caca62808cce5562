"""Files in, sections of text out. A format's library is imported when the first such file is read."""

import stat
from importlib import import_module
from pathlib import Path

from ...core import CallContext, Cancelled
from ..document import Document, Section, Unreadable
from .extract import Extract
from .formats import format_of, is_key_file
from .withheld import without_keys_and_blobs

READERS_VERSION = 4
"""Raise this when any reader's output changes, so that indexes read their files again."""


def read_document(path: Path) -> list[Section]:
    """The file's text in reading order. A blank file has no sections, and a bad one raises `Unreadable`."""
    return read_file(path).sections


def read_file(path: Path, context: CallContext | None = None) -> Document:
    """As `read_document`, together with the parts of the file that could not be read."""
    extract = extract_file(path, context)
    unread = extract.unread()
    if unread and not extract.sections:
        raise Unreadable("; ".join(unread))
    return Document(without_keys_and_blobs(extract.sections), unread)


def extract_file(path: Path, context: CallContext | None = None) -> Extract:
    """All that the file's reader gives, with no key withheld yet."""
    if is_key_file(path.name):
        raise Unreadable("key or credential file")
    try:
        status = path.stat()
    except OSError as error:
        raise Unreadable(f"cannot be opened: {error.strerror}") from error
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("not a regular file")
    file_format = format_of(path.name, status.st_size)
    reader = getattr(import_module(f".{file_format.module}", __name__), file_format.function)
    extract = Extract(context or CallContext())
    try:
        reader(path, extract)
    except (Unreadable, Cancelled):
        raise
    except PermissionError as error:
        raise Unreadable(f"cannot be opened: {error.strerror}") from error
    except Exception as error:  # Parsers meet damaged input with every kind of exception.
        if status.st_size == 0:
            raise Unreadable("the file is empty") from error
        detail = " ".join(repr(error).split())[:120]
        raise Unreadable(f"damaged, or not in {file_format.name} format: {detail}") from error
    return extract
