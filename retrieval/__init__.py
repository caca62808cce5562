"""Reading notes, indexing them and searching them. Importing this loads neither torch nor FAISS."""

from .embedder import DEFAULT_EMBEDDER, Embedder
from .excerpts import Excerpt
from .index import MAX_QUERY_CHARS, NotesIndex, forget_folder
from .ranking import Aids
from .sentences import sentence_spans
from .updating import IndexReport, Skipped

__all__ = [
    "DEFAULT_EMBEDDER",
    "MAX_QUERY_CHARS",
    "Aids",
    "Embedder",
    "Excerpt",
    "IndexReport",
    "NotesIndex",
    "Skipped",
    "forget_folder",
    "sentence_spans",
]
