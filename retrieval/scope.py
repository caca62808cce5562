"""The notes that one run may see."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from .rows import FileRecord
from .words import match_phrase


class Scope:
    def __init__(self, roots: Sequence[Path], files: Mapping[int, FileRecord]) -> None:
        self.roots = roots
        self.notes = {record.path: id for id, record in files.items()}
        """The id of each, by path."""
        sizes = Counter[str]()
        for record in files.values():
            sizes[record.language] += record.num_chunks
        self.num_chunks = sizes.total()
        self.languages = [language for language, size in sizes.most_common() if size]
        """That of most text first. "" stands for notes whose language is not known."""

    def match(self, phrase: str, is_prefix: bool = False) -> str:
        return match_phrase(phrase, self.languages, is_prefix)
