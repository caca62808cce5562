"""Time and memory to index a tenth of a folder and all of it: python benchmarks/indexing.py FOLDER

Each figure is a fresh process, imports included. Memory is the peak of that process, without its FAISS worker.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from surefoot.retrieval import NotesIndex
from surefoot.retrieval.walk import find_notes


def refresh(notes: Path, store: Path) -> None:
    report = NotesIndex([notes], store).refresh()
    usage = resource.getrusage(resource.RUSAGE_SELF)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    model = "model loaded" if "torch" in sys.modules else "no model"
    cpu = usage.ru_utime + usage.ru_stime
    print(
        f"{report.added} added, {report.unchanged} unchanged, {model}, {megabytes:.0f} MB, {cpu:.2f} s of CPU"
    )


def measure(label: str, notes: Path, store: Path) -> None:
    start = time.perf_counter()
    result = subprocess.check_output([sys.executable, __file__, notes, "--store", store], text=True)
    seconds = time.perf_counter() - start
    text = sum(file.stat().st_size for file in find_notes(notes).files)
    disk = sum(file.stat().st_size for file in store.iterdir())
    print(f"{label} ({text / 1e6:.2f} MB): {result.strip()}, {seconds:.2f} s, {disk / 1e6:.1f} MB on disk")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--store", type=Path, help="only refresh this index, once")
    arguments = parser.parse_args()
    if arguments.store:
        refresh(arguments.folder, arguments.store)
        return
    with tempfile.TemporaryDirectory() as scratch:
        (tenth := Path(scratch, "tenth")).mkdir()
        for number, file in enumerate(find_notes(arguments.folder).files[::10]):
            shutil.copy(file, tenth / f"{number}-{file.name}")
        measure("a tenth", tenth, Path(scratch, "tenth-index"))
        measure("all", arguments.folder, Path(scratch, "index"))
        measure("all, again", arguments.folder, Path(scratch, "index"))


if __name__ == "__main__":
    main()
