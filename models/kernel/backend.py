"""The decoder on paged caches as a back end, which sessions on several threads share pass by pass."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from torch import Tensor

from ..decoder import Decoder
from ..heap import release_freed_memory
from .attention import PAGE
from .batch import Extension, extend
from .batcher import Batcher
from .pages import PagedCache, PagePool

# More are no quicker, and their activations take more memory.
_ROWS_A_PASS = 384
# Among several threads, one that has missed this many passes is not just sampling, and its pages may be taken back.
_IDLE_PASSES = 64


class KernelBackend:
    rewinds = True
    batch_size = 8

    def __init__(self, decoder: Decoder, pool: PagePool, free_rows: int) -> None:
        self.decoder, self._pool, self._free_rows = decoder, pool, free_rows
        self.vocab_size = decoder.config.vocab_size
        self._batcher = Batcher(self._run)
        self._passes = 0
        self._last_pass: WeakKeyDictionary[PagedCache, int] = WeakKeyDictionary()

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
        rows = sum(len(each.tokens) for each in computed.values())
        self._pool.shrink(self._idle_caches(waiting), rows)
        for each in computed.values():
            self._pool.make_room(each.cache, len(each.tokens))
        logits = extend(self.decoder, list(computed.values())) if computed else []
        if rows > _ROWS_A_PASS // 4:
            release_freed_memory()
        for position, each in computed.items():
            self._pool.commit(each.cache, each.tokens)
            waiting[position].tokens = waiting[position].tokens[len(each.tokens) :]
        results = dict.fromkeys(batch, Tensor(0, self.vocab_size)) | dict(zip(computed, logits, strict=True))
        return {position: result for position, result in results.items() if not waiting[position].tokens}

    def _idle_caches(self, waiting: Sequence[Extension]) -> list[PagedCache]:
        """Those that were used longest ago come first."""
        self._passes += 1
        self._last_pass.update({each.cache: self._passes for each in waiting})
        patience = _IDLE_PASSES if max(len(waiting), self._batcher.threads) > 1 else 0
        caches = sorted(self._last_pass.items(), key=lambda item: item[1])
        return [cache for cache, last in caches if last < self._passes - patience]

    def _admit(self, waiting: Sequence[Extension]) -> dict[int, Extension]:
        """What fits in a pass. One that would compute the same page as another waits, and then shares it."""
        batch, rows, pages = {}, 0, set()
        for position, each in enumerate(waiting):
            if not each.cache.pages:
                each.tokens, each.cache.tokens = [*each.cache.tokens, *each.tokens], []
            known = self._pool.recall(each.cache, each.tokens[: len(each.tokens) - each.keep])
            each.tokens = each.tokens[known:]
            shareable = each.tokens[: len(each.tokens) - each.keep]
            page = next(each.cache.names_ahead(shareable), position)
            part = (
                Extension(each.cache, shareable[:_ROWS_A_PASS], 0)
                if len(shareable) > _ROWS_A_PASS + PAGE
                else each
            )
            if not batch or (page not in pages and rows + len(part.tokens) <= _ROWS_A_PASS + PAGE):
                batch[position] = part
                rows += len(part.tokens)
                pages.add(page)
        return batch
