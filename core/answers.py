"""Passages of notes, and the answers that cite them."""

from typing import Any, Literal

from pydantic import BaseModel


class Place(BaseModel, frozen=True):
    """Where text stands. Lines count from 1, in the file if it is text and else in its extracted text."""

    path: str
    start_line: int
    end_line: int
    heading: str | None = None
    page: int | None = None
    slide: int | None = None
    cell: str | None = None
    timestamp: str | None = None
    ocr: bool = False
    """The text was recognised in a picture, so a letter or digit may be wrong."""

    def locator(self) -> str:
        """What follows the path when the place is shown: ":12", ", page 3" or " at 4:05"."""
        return self._position() + " (OCR)" * self.ocr

    def _position(self) -> str:
        if self.page is not None:
            return f", page {self.page}"
        if self.slide is not None:
            return f", slide {self.slide}"
        if self.cell is not None:
            return f", cell {self.cell}"
        return f":{self.start_line}" + (f" at {self.timestamp}" if self.timestamp else "")


class Passage(Place, frozen=True):
    text: str


class Citation(Place, frozen=True):
    quote: str
    """The note's exact text."""


class CallSummary(BaseModel, frozen=True):
    name: str
    arguments: dict[str, Any]


class Agreement(BaseModel, frozen=True):
    program: str
    agreed: int
    """How many programs gave this result and these changes."""
    sampled: int


class Answer(BaseModel, frozen=True):
    status: Literal["answered", "not_in_notes", "stopped"]
    answer: str
    citations: list[Citation] = []
    tool_calls: list[CallSummary] = []
    nearest: list[Passage] = []
    """With `not_in_notes`, the passages that came closest."""
    reason: str | None = None
    """With `stopped`, the limit or cause."""
    files: list[str] = []
    """Files that code wrote during the run."""
    agreement: Agreement | None = None
    """If the answer is what a program printed."""
    changes: list[CallSummary] = []
    """The calls that were made to tools not known to be read-only, and that did not fail."""
    conversation_id: str | None = None
    run_id: str | None = None
