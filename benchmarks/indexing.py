"""Time and memory to index a tenth of a folder and all of it: python benchmarks/indexing.py FOLDER

Each figure is a fresh process, imports included. Memory is the peak of that process, without its FAISS worker.
The peer is `SentenceTransformer.encode` with its defaults, on the passages of the tenth. Rates leave out loading
the model, on both sides. Ours includes reading, chunking and storing, which the peer does not do.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from surefoot.app.scope import pack_embedder
from surefoot.retrieval import Embedder, NotesIndex
from surefoot.retrieval.chunking import chunk_section
from surefoot.retrieval.readers import read_document
from surefoot.retrieval.walk import find_notes


def passages_of(notes: Path, embedder: Embedder) -> list[str]:
    sections = [section for file in find_notes(notes).files for section in read_document(file)]
    chunks = [chunk_section(section, embedder.count_tokens, embedder.token_limit) for section in sections]
    return list(dict.fromkeys(chunk.embedded for own in chunks for chunk in own))


def rates(work: Callable[[], object], count: Callable[[], int]) -> str:
    cpu, start = time.process_time(), time.perf_counter()
    work()
    cpu, seconds, passages = time.process_time() - cpu, time.perf_counter() - start, count()
    return f"{passages} passages, {passages / seconds:.1f} a second, {passages / cpu:.1f} a CPU second"


def run_peer(notes: Path, _store: Path) -> str:
    from sentence_transformers import SentenceTransformer

    model, texts = SentenceTransformer(str(Embedder().fetch())), passages_of(notes, Embedder())
    model.encode(["warm up"])
    return rates(lambda: model.encode(texts), lambda: len(texts))


def run_index(notes: Path, store: Path) -> str:
    index = NotesIndex([notes], store, accelerate=pack_embedder)
    if store.exists():
        return f"{index.refresh().unchanged} files unchanged"
    index.embedder.embed_queries(["warm up"])
    return rates(index.refresh, lambda: len(passages_of(notes, index.embedder)))


RUNS = {"peer": run_peer, "index": run_index}


def measure(label: str, run: str, notes: Path, store: Path) -> None:
    command = [sys.executable, __file__, notes, "--run", run, "--store", store]
    start = time.perf_counter()
    result = subprocess.check_output(command, text=True).strip()
    disk = sum(file.stat().st_size for file in store.glob("*"))
    print(f"{label}: {result}, {time.perf_counter() - start:.1f} s, {disk / 1e6:.1f} MB on disk", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tenth", action="store_true", help="leave out the runs on all of the folder")
    parser.add_argument("--run", choices=RUNS, help="make only this run, in this process")
    parser.add_argument("--store", type=Path, default=Path("index"), help="the index for --run")
    arguments = parser.parse_args()
    if arguments.run:
        result = RUNS[arguments.run](arguments.folder, arguments.store)
        usage = resource.getrusage(resource.RUSAGE_SELF)
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(f"{result}; in all {megabytes:.0f} MB, {usage.ru_utime + usage.ru_stime:.1f} s of CPU")
        return
    with tempfile.TemporaryDirectory() as scratch:
        (tenth := Path(scratch, "tenth")).mkdir()
        for number, file in enumerate(find_notes(arguments.folder).files[::10]):
            shutil.copy2(file, tenth / f"{number}-{file.name}")
        measure("sentence-transformers, a tenth", "peer", tenth, Path(scratch, "none"))
        measure("a tenth", "index", tenth, Path(scratch, "tenth-index"))
        if not arguments.tenth:
            measure("all", "index", arguments.folder, Path(scratch, "index"))
            measure("all, again", "index", arguments.folder, Path(scratch, "index"))


if __name__ == "__main__":
    main()
