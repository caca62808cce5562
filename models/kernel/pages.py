"""Keys and values in 16 bits, in pages that sequences with the same beginning share."""

import hashlib
import threading
from array import array
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from weakref import WeakSet, WeakValueDictionary

import torch
from torch import Tensor

from ..config import DecoderConfig
from ..engine import common_prefix
from .attention import PAGE
from .store import Store

# Pages that are not in use are kept up to this size, or that of one context window if it is more.
_KEPT_BYTES = 256e6
_STORED_BYTES = 2e9


@dataclass(eq=False)
class Page:
    buffer: Tensor
    name: str | None = None
    """A hash of all tokens up to the page's end. A page that has one is shared, and never written again."""
    is_saved: bool = False
    tokens: Sequence[int] = ()
    """Its own, if it was computed here and is shared. There may be fewer than it has room for."""


@dataclass(eq=False)
class PagedCache:
    tokens: list[int] = field(default_factory=list)
    pages: list[Page] = field(default_factory=list)
    """Empty if they were taken back while the cache lay idle."""

    def rewind(self, length: int) -> None:
        del self.tokens[length:], self.pages[-(-length // PAGE) :]

    def names_ahead(self, tokens: Sequence[int]) -> Iterator[str]:
        """Of the pages that these further tokens would fill."""
        full = len(self.tokens) // PAGE
        name, rest = self.name_before(full), [*self.tokens[full * PAGE :], *tokens]
        for end in range(PAGE, len(rest) + 1, PAGE):
            yield (name := _name_after(name, rest[end - PAGE : end]))

    def name_before(self, index: int) -> str:
        return (self.pages[index - 1].name or "") if index else ""


def _name_after(previous: str, tokens: Sequence[int]) -> str:
    return f"page-{hashlib.sha256(previous.encode() + array('q', tokens).tobytes()).hexdigest()[:32]}"


class PagePool:
    """Finds a page by name while a cache holds it, for a while after, or on disk if it was saved."""

    def __init__(self, config: DecoderConfig, store: Store, arithmetic: str, window: int) -> None:
        """`arithmetic` names all that a page depends on beside the model and its tokens."""
        self._size = config.layers * config.kv_heads * 2 * PAGE * config.head_width * 2
        self._store, self._arithmetic = store, arithmetic
        self._live: WeakValueDictionary[str, Page] = WeakValueDictionary()
        self._followers: WeakValueDictionary[str, Page] = WeakValueDictionary()
        """By a page's name, the one that last came after it."""
        self._recent: OrderedDict[str, Page] = OrderedDict()
        self._all: WeakSet[Page] = WeakSet()
        self._most = max(int(_KEPT_BYTES / self._size), window // PAGE + 1)
        self._lock = threading.Lock()

    def recall(self, cache: PagedCache, tokens: Sequence[int]) -> int:
        """Extend the cache by as many of the tokens as known pages cover, and return how many."""
        full, found = len(cache.tokens) // PAGE, []
        for name in cache.names_ahead(tokens):
            if (page := self._find(name)) is None:
                break
            found.append(page)
        start = (full + len(found)) * PAGE
        rest = [*cache.tokens[full * PAGE :], *tokens][len(found) * PAGE :]
        # A fixed prompt seldom ends with a page, and its last tokens open the page of whatever followed it.
        follower = self._followers.get((found[-1].name or "") if found else cache.name_before(full))
        if follower and (shared := common_prefix([follower.tokens, rest[:PAGE]])):
            found, start = [*found, follower], start + shared
        if (count := start - len(cache.tokens)) <= 0:
            return 0
        cache.pages[full:] = found
        cache.tokens += tokens[:count]
        return count

    def shrink(self, idle: Iterable[PagedCache], wanted: int) -> None:
        """Let go of pages until `wanted` more tokens fit: first those that are on disk too, then the oldest."""
        if len(self._all) <= (most := self._most - -(-wanted // PAGE)):
            return
        for cache in idle:
            self._take_back(cache)
        with self._lock:
            for name in sorted(self._recent, key=lambda name: not self._recent[name].is_saved):
                if len(self._all) > most:
                    del self._recent[name]

    def _take_back(self, cache: PagedCache) -> None:
        if (
            cache.pages
            and len(cache.tokens) % PAGE
            and not cache.pages[last := len(cache.tokens) // PAGE].name
        ):
            self._seal(cache, last)
        pages, cache.pages = cache.pages, []
        for page in pages[::-1]:  # A page is of no use without those before it, so the last goes first.
            if page.name:
                self._share(page.name, page)

    def make_room(self, cache: PagedCache, count: int) -> None:
        length = len(cache.tokens)
        cache.rewind(length)  # a pass that was interrupted may have left room behind
        if length % PAGE and cache.pages[-1].name:
            shared, cache.pages[-1] = cache.pages[-1], self._new_page()
            cache.pages[-1].buffer.numpy()[:] = shared.buffer.numpy()  # torch would wake its own threads
        while len(cache.pages) * PAGE < length + count:
            cache.pages.append(self._new_page())

    def commit(self, cache: PagedCache, tokens: Sequence[int]) -> None:
        """Record tokens whose keys and values have been written, and share the pages that they filled."""
        full = len(cache.tokens) // PAGE
        cache.tokens += tokens
        for index in range(full, len(cache.tokens) // PAGE):
            self._seal(cache, index)

    def _seal(self, cache: PagedCache, index: int) -> None:
        page, previous = cache.pages[index], cache.name_before(index)
        page.tokens = cache.tokens[index * PAGE : (index + 1) * PAGE]
        page.name = _name_after(previous, page.tokens)
        self._followers[previous] = cache.pages[index] = self._share(page.name, page)

    def save(self, tokens: Sequence[int]) -> None:
        """Keep the known pages of these tokens on disk."""
        names = [name for name in PagedCache().names_ahead(tokens) if not self._store.touch(self._file(name))]
        for name in names:
            if page := self._find(name):
                self._store.write(self._file(name), page.buffer)
                page.is_saved = self._store.touch(self._file(name))
        if names:
            self._store.trim("page-*", int(_STORED_BYTES / self._size))

    def _file(self, name: str) -> str:
        return f"{name}-{self._arithmetic}"

    def _new_page(self) -> Page:
        self._all.add(page := Page(torch.empty(self._size, dtype=torch.uint8)))
        return page

    def _find(self, name: str) -> Page | None:
        if page := self._live.get(name):
            return self._share(name, page)
        buffer = self._store.read(self._file(name), self._size)
        return None if buffer is None else self._share(name, Page(buffer, name, is_saved=True))

    def _share(self, name: str, page: Page) -> Page:
        with self._lock:
            page = self._recent[name] = self._live.setdefault(name, page)
            self._recent.move_to_end(name)
            self._all.add(page)
            return page
