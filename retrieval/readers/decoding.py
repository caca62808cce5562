"""Bytes into text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator

import chardet

from ..document import Unreadable

_LOOK_ALIKES = ("hz", "utf-7")  # Old mail encodings, which ASCII such as TeX's "~{" can pass for.
_TERMINAL_CONTROL = re.compile(rb"\x07|\x1b(?=[\[\]\\])")  # A few would make a short note look binary.


def decode(data: bytes) -> str:
    """The text, with "\\n" line ends."""
    return data.decode(_encoding(data), errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def decode_stream(blocks: Iterable[bytes]) -> Iterator[str]:
    """As `decode`, for a file too large to hold. The first block that is not plain ASCII shows the encoding."""
    line_ends, decoder = io.IncrementalNewlineDecoder(None, translate=True), None
    for block in blocks:
        if decoder is None and (not block.isascii() or b"\0" in block):
            decoder = codecs.getincrementaldecoder(_encoding(block))("replace")
        yield line_ends.decode(decoder.decode(block) if decoder else block.decode())
    yield line_ends.decode("", final=True)


def _encoding(data: bytes) -> str:
    encoding = chardet.detect(
        _TERMINAL_CONTROL.sub(b" ", data),
        max_bytes=len(data) + 1,
        prefer_superset=True,
        exclude_encodings=_LOOK_ALIKES,
    )["encoding"]
    if encoding is None:
        raise Unreadable("binary data, not text")
    return encoding
