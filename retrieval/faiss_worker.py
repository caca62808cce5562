"""The only code that imports FAISS, run as a process of its own by `neighbours.py`.

FAISS and torch each bring an OpenMP runtime, and on macOS two of those in one process crash it. The worker
reads pickled calls on stdin and ends when that closes, so it cannot outlive its parent.
"""

import contextlib
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.int64]


class Worker:
    """An exhaustive index of 16-bit vectors.

    Each is stored under a hash of its text, so an old file may lack vectors but never holds a wrong one.
    """

    def __init__(self) -> None:
        self._file = Path()
        self._index: Any = None
        self._scope: Any = None
        self._unsaved = False

    def load(self, file: Path) -> None:
        self._file, self._index, self._unsaved = file, None, False
        with contextlib.suppress(RuntimeError, MemoryError):  # Missing or damaged, and so filled again.
            self._index = faiss.deserialize_index(np.fromfile(file, np.uint8)) if file.exists() else None

    def keep_only(self, keys: Keys) -> Keys:
        """Drops all other vectors, and returns the keys that it lacks."""
        if self._index is None:
            return keys
        held = faiss.vector_to_array(self._index.id_map)
        if len(spare := np.setdiff1d(held, keys)):
            self._index.remove_ids(spare)
            self._unsaved = True
        return np.setdiff1d(keys, held)

    def add(self, keys: Keys, vectors: NDArray[np.float16]) -> None:
        if self._index is None:
            self._index = faiss.index_factory(vectors.shape[1], "IDMap,SQfp16", faiss.METRIC_INNER_PRODUCT)
        self._index.add_with_ids(vectors.astype(np.float32), keys)
        self._unsaved = True

    def save(self) -> None:
        if not self._unsaved:
            return
        # Searching needs only the copy in memory, so a full disk is no reason to fail.
        with contextlib.suppress(OSError):
            for abandoned in self._file.parent.glob(f"{self._file.name}.*"):
                abandoned.unlink()
            draft = Path(f"{self._file}.{os.getpid()}")
            faiss.serialize_index(self._index).tofile(draft)
            draft.replace(self._file)
            self._unsaved = False

    def restrict(self, keys: Keys | None) -> None:
        self._scope = None if keys is None else faiss.IDSelectorBatch(keys)

    def nearest(self, query: NDArray[np.float32], count: int) -> list[int]:
        if self._index is None:
            return []
        parameters = faiss.SearchParameters()
        parameters.sel = self._scope
        _, keys = self._index.search(query[None], count, params=parameters)
        return [key for key in keys[0].tolist() if key >= 0]


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.umask(0o077)
    faiss.omp_set_num_threads(1)
    worker = Worker()
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(worker, method)(*arguments), replies)
            replies.flush()


if __name__ == "__main__":
    main()
