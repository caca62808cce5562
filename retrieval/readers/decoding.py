"""Bytes into text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator

import chardet

from ..document import Unreadable

# Rare encodings, which TeX's "~{" or a few Western symbols can pass for.
_LOOK_ALIKES = ("hz", "utf-7", "cp720", "kz1048")
# A "µ" or "½" among digits fits every encoding about equally badly, and then the commonest should win.
_LEADS: dict[str | None, float] = {"Windows-1252": 0.08}
_TERMINAL_CONTROL = re.compile(
    rb"[\x07\x08]|\x1b(?=[\[\]\\]|\(B\x1b\[)"
)  # A few would make a short note look binary.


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
    guesses = chardet.detect_all(
        _TERMINAL_CONTROL.sub(b" ", data),
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        prefer_superset=True,
        exclude_encodings=_LOOK_ALIKES,
    )
    encoding = max(guesses, key=lambda guess: guess["confidence"] + _LEADS.get(guess["encoding"], 0))[
        "encoding"
    ]
    if encoding is None:
        raise Unreadable("binary data, not text")
    if not encoding.lower().startswith(("utf", "ascii")):
        _refuse_mixed(data)
    return encoding


def _refuse_mixed(data: bytes) -> None:
    """No one encoding reads UTF-8 with stray bytes, and any other would garble all of its accents."""
    text = data.decode(errors="replace")
    num_stray = text.count("\ufffd")
    if 0 < 2 * num_stray <= len(text) - len(text.encode("ascii", "ignore")):
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise Unreadable(f"mixed encodings: it is UTF-8, but line {line} is not; retype that line's symbols")
