"""Bytes into text."""

import re

import chardet

from ..document import Unreadable

_LOOK_ALIKES = ("hz", "utf-7")  # Old mail encodings, which ASCII such as TeX's "~{" can pass for.
_TERMINAL_CONTROL = re.compile(rb"\x07|\x1b(?=[\[\]\\])")  # A few would make a short note look binary.


def decode(data: bytes) -> str:
    """The text, with "\\n" line ends."""
    encoding = chardet.detect(
        _TERMINAL_CONTROL.sub(b" ", data),
        max_bytes=len(data) + 1,
        prefer_superset=True,
        exclude_encodings=_LOOK_ALIKES,
    )["encoding"]
    if encoding is None:
        raise Unreadable("binary data, not text")
    return data.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")
