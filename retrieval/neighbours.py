"""Nearest vectors, from a FAISS index that follows the database and lives in another process."""

import contextlib
import pickle
import subprocess
import sys
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from ..core import SurefootError
from .database import Database
from .embedder import Vectors

_VECTORS_PER_MESSAGE = 4096


class Neighbours:
    """Not thread-safe. The worker starts on first use, and again if it has ended."""

    def __init__(self) -> None:
        self._file: Path | None = None
        self._worker: subprocess.Popen[bytes] | None = None
        self._revision: tuple[int, str] | None = None

    def start(self) -> None:
        """Returns at once, so the worker can import FAISS while the caller does other work."""
        if self._worker and self._worker.poll() is not None:
            self.close()
        self._worker = self._worker or self._launch()

    def nearest(self, database: Database, query: Vectors, count: int) -> list[int]:
        """The keys of the vectors in the database's scope that are closest to the query."""
        self.follow(database)
        return self._call("nearest", query, count)

    def follow(self, database: Database) -> None:
        """Brings the FAISS index and its file up to date."""
        self.start()
        if (file := database.file.with_suffix(".faiss")) != self._file:
            self._call("load", file)
            self._file, self._revision = file, None
        if (revision := database.revision()) == self._revision:
            return
        everything, in_scope = database.vector_keys(), database.vector_keys_in_scope()
        missing = self._call("keep_only", np.array(everything, np.int64)).tolist()
        for start in range(0, len(missing), _VECTORS_PER_MESSAGE):
            vectors = database.vectors(missing[start : start + _VECTORS_PER_MESSAGE])
            self._call("add", np.array(list(vectors), np.int64), np.stack(list(vectors.values())))
        self._call("save")
        self._call("restrict", None if len(in_scope) == len(everything) else np.array(in_scope, np.int64))
        self._revision = revision

    def close(self) -> None:
        if self._worker:
            _end(self._worker)
        self._worker = self._file = self._revision = None

    def _call(self, method: str, *arguments: Any) -> Any:
        worker = self._worker
        assert worker and worker.stdin and worker.stdout
        try:
            pickle.dump((method, arguments), worker.stdin)
            worker.stdin.flush()
            return pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.close()
            raise SurefootError(
                "The vector search process ended early. Check that `import faiss` works and memory is free."
            ) from error
        except BaseException:
            self.close()  # After an interrupt, the next reply in the pipe would answer the wrong call.
            raise

    def _launch(self) -> subprocess.Popen[bytes]:
        # -P and the neutral folder keep the user's files off its import path.
        worker = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("faiss_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,  # Ctrl-C in the terminal does not reach it.
        )
        weakref.finalize(self, _end, worker)
        return worker


def _end(worker: subprocess.Popen[bytes]) -> None:
    worker.kill()
    with contextlib.suppress(OSError), worker:  # Leaving the block closes the pipes and reaps the process.
        pass
