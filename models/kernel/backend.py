"""The decoder on paged caches as a back end, which sessions on several threads share pass by pass."""

from collections.abc import Sequence

from torch import Tensor

from ..decoder import Decoder
from .batch import Extension, extend
from .batching import Batcher
from .pages import PagedCache, PagePool

_ROWS_A_PASS = 512


class KernelBackend:
    rewinds = True
    batch_size = 8

    def __init__(self, decoder: Decoder, pool: PagePool, free_rows: int) -> None:
        self.decoder, self._pool, self._free_rows = decoder, pool, free_rows
        self.vocab_size = decoder.config.vocab_size
        self._batcher = Batcher(self._run)

    @property
    def spare_rows(self) -> int:
        return max(0, self._free_rows // max(1, self._batcher.threads) - 1)

    def new_cache(self) -> PagedCache:
        return PagedCache()

    def rewind(self, cache: PagedCache, length: int) -> None:
        cache.rewind(length)

    def forward(self, tokens: Sequence[int], cache: PagedCache, keep: int) -> Tensor:
        if keep > len(tokens):
            raise ValueError(f"{len(tokens)} tokens cannot give {keep} rows of logits")
        return self._batcher.submit(Extension(cache, tokens, keep))

    def count_known(self, tokens: Sequence[int]) -> int:
        return self._pool.recall(PagedCache(), tokens)

    def save(self, tokens: Sequence[int]) -> None:
        self._pool.save(tokens)

    def _run(self, waiting: Sequence[Extension]) -> dict[int, Tensor]:
        batch = self._admit(waiting)
        computed = {position: each for position, each in batch.items() if each.tokens}
        for each in computed.values():
            self._pool.make_room(each.cache, len(each.tokens))
        logits = extend(self.decoder, list(computed.values())) if computed else []
        for each in computed.values():
            self._pool.commit(each.cache, each.tokens)
        return dict.fromkeys(batch, Tensor(0, self.vocab_size)) | dict(zip(computed, logits, strict=True))

    def _admit(self, waiting: Sequence[Extension]) -> dict[int, Extension]:
        """Those that fit in a pass. One that would compute the same page as another waits, and then shares it."""
        batch, rows, pages = {}, 0, set()
        for position, each in enumerate(waiting):
            shareable = len(each.tokens) - each.keep
            known = self._pool.recall(each.cache, each.tokens[:shareable])
            each.tokens = each.tokens[known:]
            page = next(each.cache.names_ahead(each.tokens[: shareable - known]), position)
            if not batch or (page not in pages and rows + len(each.tokens) <= _ROWS_A_PASS):
                batch[position] = each
                rows += len(each.tokens)
                pages.add(page)
        return batch
