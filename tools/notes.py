"""`search_notes` and `read_note`."""

from typing import Annotated

from pydantic import BaseModel, Field

from ..core import CallContext, Passage, Toolset
from ..retrieval import Excerpt, NotesIndex
from .function import tool
from .toolbox import Toolbox

MAX_PASSAGES = 50


class SearchResult(BaseModel, frozen=True):
    passages: list[Passage]

    def as_text(self) -> str:
        if not self.passages:
            return "The notes hold no text."
        return "\n\n".join(
            f"[{number}] {passage.path}{passage.locator()}"
            + (f" ({passage.heading})" if passage.heading else "")
            + f"\n{passage.text}"
            for number, passage in enumerate(self.passages, 1)
        )


def notes_tools(index: NotesIndex) -> Toolset:
    looks_only = tool(read_only=True, destructive=False, open_world=False)

    @looks_only
    def search_notes(
        query: Annotated[str, Field(description="A question or a few keywords")],
        k: Annotated[int, Field(ge=1, le=MAX_PASSAGES, description="How many passages")] = 5,
        *,
        context: CallContext,
    ) -> SearchResult:
        """Search the user's notes to look something up. Returns the best passages, with paths and lines."""
        return SearchResult(passages=index.search(query, k, context))

    @looks_only
    def read_note(
        path: Annotated[str, Field(description="A path from search_notes, or a note's file name")],
        start_line: Annotated[int, Field(ge=1)] = 1,
        end_line: Annotated[int | None, Field(ge=1)] = None,
        column: Annotated[int, Field(ge=0, description="Characters of the first line to skip")] = 0,
        *,
        context: CallContext,
    ) -> Excerpt:
        """Read lines of one of the user's notes. A long text is cut short, and says where to read on."""
        return index.read(path, start_line, end_line, column, context)

    return Toolbox(search_notes, read_note)
