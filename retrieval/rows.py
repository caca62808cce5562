"""The rows of an index, as values."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import Passage


class Embedding(NamedTuple):
    vector: NDArray[np.float16]
    words: bytes


class FileRecord(NamedTuple):
    path: str
    root: str
    """The notes folder that it was found under."""
    stamp: str
    """Size and times. While they stay the same the file is not opened."""
    digest: str
    problem: str | None = None
    """Why it is skipped."""
    unread: str = ""
    """The parts that could not be read, one a line."""
    language: str = ""
    num_chunks: int = 0

    @property
    def recipe(self) -> str:
        """The versions of the code that read it."""
        return self.digest.rpartition(" ")[0]

    @property
    def content(self) -> str:
        """The SHA-256 of its bytes. Empty if it was skipped."""
        return "" if self.problem else self.digest.rpartition(" ")[2]


class StoredChunk(NamedTuple):
    id: int
    key: int
    block: int
    """The id of the first of a few neighbouring chunks of one section, whose words are also indexed as one."""
    start_line: int
    heading: str | None
    page: int | None
    slide: int | None
    cell: str | None
    timestamp: str | None
    text: str
    ocr: bool
    is_fenced: bool
    path: str

    def passage(self, start: int = 0, end: int | None = None) -> Passage:
        """The chunk, or a part of it, without the white space around it."""
        part = self.text[start:end]
        text = part.strip()
        line = self.start_line + self.text.count("\n", 0, start + len(part) - len(part.lstrip()))
        place = {
            name: getattr(self, name) for name in ("path", "heading", "page", "slide", "cell", "timestamp")
        }
        return Passage(text=text, start_line=line, end_line=line + text.count("\n"), ocr=self.ocr, **place)
