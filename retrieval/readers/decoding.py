"""Bytes into text."""

import chardet

from ..document import Unreadable


def decode(data: bytes) -> str:
    """The text, with "\\n" line ends."""
    encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise Unreadable("binary data, not text")
    return data.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")
