"""Office, OpenDocument and EPUB files are zip archives, which are measured before they are unpacked."""

from pathlib import Path
from zipfile import ZipFile

from ..document import Unreadable
from .formats import MB

MAX_UNPACKED_BYTES = 600 * MB
MAX_MARKUP_BYTES = 100 * MB  # Parsed XML takes about ten times its size in memory.
MAX_MEMBERS = 50_000

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_MEDIA_RATIO = 3  # Pictures and video hardly shrink when zipped, and markup does, whatever it is named.


def check_archive(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(_OLE_SIGNATURE)) == _OLE_SIGNATURE:
            raise Unreadable("encrypted with a password, or in the Office format from before 2007")
        members = ZipFile(file).infolist()
    if len(members) > MAX_MEMBERS:
        raise Unreadable(f"too large: over the limit of {MAX_MEMBERS:,} files in one archive")
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise Unreadable(f"too large: over the limit of {MAX_UNPACKED_BYTES // MB} MB unpacked")
    markup = (member for member in members if member.file_size > _MEDIA_RATIO * member.compress_size)
    if sum(member.file_size for member in markup) > MAX_MARKUP_BYTES:
        raise Unreadable(f"too large: over the limit of {MAX_MARKUP_BYTES // MB} MB of markup unpacked")
