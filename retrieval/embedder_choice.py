"""When the default embedder, which is the best for English and reads nothing else, gives way to another.

By their vectors alone, granite-embedding-30m-english, -small-english-r2 and -97m-multilingual-r2 did no better on
English notes than the default.
"""

from collections import Counter
from pathlib import Path

from ..core import CallContext, Cancelled, SurefootError
from .embedder import DEFAULT_EMBEDDER, Embedder
from .languages import ENGLISH

MULTILINGUAL_EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
_OTHER_LANGUAGES_SHARE = 0.2


class EmbedderOutgrown(Exception):
    """Ends an update before it embeds more, so that it can begin again with the other embedder."""


class EmbedderChoice:
    """For one set of roots. The `mark` file keeps the choice, so later runs need not read the notes to make it."""

    def __init__(self, mark: Path) -> None:
        self._mark = mark
        self._has_tried = False

    def suited(self, embedder: Embedder) -> Embedder:
        if embedder.name == DEFAULT_EMBEDDER and self._mark.exists():
            return type(embedder)(MULTILINGUAL_EMBEDDER, embedder.accelerate)
        return embedder

    def review(self, embedder: Embedder, context: CallContext, chunks_by_language: Counter[str]) -> None:
        others = sum(count for language, count in chunks_by_language.items() if language not in ("", ENGLISH))
        is_outgrown = others > _OTHER_LANGUAGES_SHARE * chunks_by_language.total()
        if not is_outgrown or embedder.name != DEFAULT_EMBEDDER or self._has_tried:
            return
        try:
            Embedder(MULTILINGUAL_EMBEDDER).fetch(context)
            self._mark.touch(0o600)
        except Cancelled:
            raise
        except (
            SurefootError,
            OSError,
        ) as error:  # Such as offline, where a weaker search is better than none.
            self._has_tried = True
            context.report(f"Notes that are not in English are searched less well. {error}")
        else:
            context.report("Not all of the notes are in English, so they get a multilingual embedder")
            raise EmbedderOutgrown
