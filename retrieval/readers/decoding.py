"""Bytes into text."""

import chardet

from ..document import Unreadable

_LOOK_ALIKES = ("hz", "utf-7")  # Old mail encodings, which ASCII such as TeX's "~{" can pass for.


def decode(data: bytes) -> str:
    """The text, with "\\n" line ends."""
    encoding = chardet.detect(
        data, max_bytes=len(data) + 1, prefer_superset=True, exclude_encodings=_LOOK_ALIKES
    )["encoding"]
    if encoding is None:
        raise Unreadable("binary data, not text")
    return data.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")
