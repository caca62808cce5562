"""Saved mail. The standard library undoes its encodings."""

import email
import email.policy
from pathlib import Path
from typing import Any

from ..document import Unreadable
from .decoding import decode
from .extract import Extract
from .web import write_page

_HEADERS = ("From", "To", "Cc", "Date")


def read_mail(path: Path, extract: Extract) -> None:
    message = email.message_from_bytes(
        path.read_bytes().removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default
    )
    if not message.keys():
        raise Unreadable("damaged, or not in mail format: it has no headers")
    _write_part(extract, message)
    extract.close()


def _write_part(extract: Extract, part: Any) -> None:
    extract.heading(0, str(part.get("Subject", "")))
    extract.paragraph("\n".join(f"{name}: {part[name]}" for name in _HEADERS if name in part))
    kind = part.get_content_type()
    if kind in ("multipart/encrypted", "application/pkcs7-mime"):
        raise Unreadable("encrypted: it needs its owner's key")
    if kind == "multipart/alternative" and (body := part.get_body(("html", "plain"))) is not None:
        _write_part(extract, body)  # Only HTML keeps what is struck out or raised, and a table's columns.
    elif part.is_multipart():
        for inner in part.get_payload():
            _write_part(extract, inner)
    elif kind == "text/html" and not part.get_filename():
        write_page(extract, _text(part))
    elif kind == "text/plain" and not part.get_filename():
        extract.paragraph(_text(part))
    elif part.get_filename() and not kind.endswith("-signature"):
        extract.leave_out(
            "not read within a mail; save it among the notes", "attachment", part.get_filename()
        )


def _text(part: Any) -> str:
    return part.get_content() if part.get_content_charset() else decode(part.get_payload(decode=True))
