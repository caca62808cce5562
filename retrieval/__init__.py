"""Reading notes, indexing them and searching them. Importing this loads neither torch nor FAISS."""

from .document import FRONT_MATTER
from .embedder import DEFAULT_EMBEDDER, Embedder
from .erasure import forget_folder
from .excerpts import Excerpt
from .index import MAX_QUERY_CHARS, NotesIndex
from .indexer import IndexReport, Skipped
from .languages import language_of
from .lookups import Outline
from .ranking import SearchAids
from .readers.clean_csv import tables_as_csv
from .sentences import sentence_spans

__all__ = [
    "DEFAULT_EMBEDDER",
    "FRONT_MATTER",
    "MAX_QUERY_CHARS",
    "Embedder",
    "Excerpt",
    "IndexReport",
    "NotesIndex",
    "Outline",
    "SearchAids",
    "Skipped",
    "forget_folder",
    "language_of",
    "sentence_spans",
    "tables_as_csv",
]
