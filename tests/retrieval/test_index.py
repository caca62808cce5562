"""Keeping the index true to the notes, with the real embedder, SQLite and FAISS."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
import pytest
from safetensors.numpy import load_file, save_file

from surefoot.core import CallContext, Cancelled, SurefootError
from surefoot.retrieval import Embedder, NotesIndex, forget_folder

PAGES = {
    "adam.md": "# Adam\n\nAdam keeps running averages of the gradient and of its square.\n",
    "bread.md": "# Bread\n\nKnead the dough and bake it for forty minutes.\n",
    "moon.txt": "The moon circles the earth once a month.\n",
}
EMBEDDER = Embedder()


def write(folder, pages):
    for name, text in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def counts(report):
    return report.added, report.updated, report.removed, report.unchanged


def best(index, query):
    return index.search(query, 1)[0]


def many_pages(count):
    return {f"{n:04}.txt": f"Locker {n} opens with code{n}." for n in range(count)}


@pytest.fixture
def notes(tmp_path):
    return write(tmp_path / "notes", PAGES)


@pytest.fixture
def open_index(home):
    opened = []

    def open_index(*roots):
        opened.append(NotesIndex(roots, home))
        opened[-1].embedder = EMBEDDER
        return opened[-1]

    yield open_index
    for index in opened:
        index.close()


@pytest.fixture
def embedded(monkeypatch):
    """Each text that is embedded for the index."""
    texts = []

    def encode_chunks(new, context):
        texts.extend(new)
        return Embedder.encode_chunks(EMBEDDER, new, context)

    monkeypatch.setattr(EMBEDDER, "encode_chunks", encode_chunks)
    return texts


def test_edits_deletions_and_renames_show_in_the_next_search(notes, open_index, embedded):
    index = open_index(notes)
    assert counts(index.refresh()) == (3, 0, 0, 0)
    embedded.clear()
    (notes / "moon.txt").rename(notes / "sky.txt")
    assert best(index, "lunar orbit").path == str(notes / "sky.txt")
    (notes / "bread.md").unlink()
    assert [passage.path for passage in index.search("dough", 9) if "dough" in passage.text] == []
    assert embedded == []
    write(notes, {"adam.md": PAGES["adam.md"] + "\n# Lion\n\nLion uses only the sign.\n"})
    assert counts(index.refresh()) == (0, 1, 0, 1)
    assert embedded == ["Lion\n# Lion Lion uses only the sign."]


def test_an_edit_that_keeps_size_and_time_is_seen_and_a_touch_is_no_edit(notes, open_index):
    index = open_index(notes)
    os.utime(notes / "moon.txt", (1000, 1000))
    index.refresh()
    write(notes, {"moon.txt": PAGES["moon.txt"].replace("month", "while")})
    os.utime(notes / "moon.txt", (1000, 1000))
    os.utime(notes / "adam.md", (2000, 2000))
    assert counts(index.refresh()) == (0, 1, 0, 2)


def test_a_skipped_file_is_listed_on_every_run_until_it_is_mended(notes, open_index):
    index = open_index(notes)
    index.refresh()
    (notes / "moon.txt").write_bytes(bytes(range(256)) * 8)
    assert counts(index.refresh()) == (0, 0, 1, 2)
    assert [skipped.path for skipped in open_index(notes).refresh().skipped] == [str(notes / "moon.txt")]
    assert len(index.search("moon", 9)) == 2
    write(notes, PAGES)
    assert (counts(report := index.refresh()), report.skipped) == ((1, 0, 0, 2), [])


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unplugged_drive_is_an_error_and_costs_no_work(notes, open_index, embedded, mount_point_stays):
    index = open_index(notes)
    index.refresh()
    embedded.clear()
    away = notes.rename(notes.with_name("away"))
    if mount_point_stays:
        notes.mkdir()
    with pytest.raises(SurefootError, match=str(notes)):
        index.search("moon")
    away.replace(notes)
    assert "moon" in best(index, "moon").text
    assert embedded == []


def test_runs_share_a_store_but_see_only_their_own_roots(notes, tmp_path, open_index):
    other = write(tmp_path / "notes2", {f"{n}.txt": f"The moon, the moon, number {n}." for n in range(150)})
    open_index(other).refresh()
    index = open_index(notes, notes / "adam.md", notes)
    assert sorted(passage.path for passage in index.search("the moon", 10)) == index.documents()
    assert len(index.documents()) == 3
    assert "bake" in best(index, "cooking a loaf").text
    assert counts(open_index(other).refresh()) == (0, 0, 0, 150)


def test_a_folder_named_outright_is_neither_shown_nor_dropped_by_its_parent(notes, open_index):
    inner = write(notes / "node_modules", {"readme.md": "A package about the moon."})
    open_index(inner).refresh()
    assert len(open_index(notes).search("moon package", 10)) == 3
    assert counts(open_index(inner).refresh()) == (0, 0, 0, 1)


def test_another_embedder_of_the_same_width_gets_an_announced_rebuild(notes, home, tmp_path, open_index):
    open_index(notes).refresh()
    other = shutil.copytree(EMBEDDER.fetch(), tmp_path / "other")
    weights = load_file(other / "model.safetensors")
    # Its vectors are the first model's, negated: if the two were mixed, the best match would come last.
    for name in ("weight", "bias"):
        weights[f"encoder.layer.5.output.LayerNorm.{name}"] *= -1
    save_file(weights, other / "model.safetensors")
    index, tasks = NotesIndex([notes], home, str(other)), []
    assert index.refresh(CallContext(lambda progress: tasks.append(progress.task))).added == 3
    assert any("embedder has changed" in task for task in tasks)
    assert "bake" in best(index, "cooking a loaf").text


def test_e5_models_get_their_prefixes(tmp_path):
    (tmp_path / "e5-small-v2").symlink_to(EMBEDDER.fetch())
    e5 = Embedder(str(tmp_path / "e5-small-v2"))
    assert np.allclose(e5.embed_queries(["moon"]), EMBEDDER.embed_queries(["query: moon"]), atol=1e-5)
    assert np.allclose(e5.embed_passages(["moon"]), EMBEDDER.embed_queries(["passage: moon"]), atol=1e-5)
    assert np.allclose(
        e5.encode_query("moon").words, EMBEDDER.encode_query("query: moon").words[1:], atol=1e-4
    )


@pytest.mark.parametrize("pattern", ["*.faiss", "*.sqlite3"])
def test_a_file_of_the_index_cut_in_half_is_built_again(notes, home, open_index, embedded, pattern):
    open_index(notes).refresh()
    [file] = home.glob(pattern)
    size = file.stat().st_size
    os.truncate(file, size // 2)
    assert "bake" in best(open_index(notes), "cooking a loaf").text
    assert file.stat().st_size == size
    assert len(embedded) == (3 if pattern == "*.faiss" else 6)


def test_an_indexer_killed_inside_a_write_keeps_its_finished_work(tmp_path, home, open_index, embedded):
    notes = write(tmp_path / "notes", many_pages(300))
    script = """
import os, sys
from surefoot.retrieval import NotesIndex
from surefoot.retrieval.database import Database
put_file = Database.put_file
def put_file_or_die(self, record, chunks):
    put_file(self, record, chunks)
    if record.path.endswith("0280.txt"):
        os.kill(os.getpid(), 9)
Database.put_file = put_file_or_die
NotesIndex([sys.argv[1]], sys.argv[2]).refresh()
"""
    assert subprocess.run([sys.executable, "-c", script, notes, home]).returncode == -signal.SIGKILL
    index = open_index(notes)
    assert counts(index.refresh()) == (44, 0, 0, 256)
    assert embedded == []
    assert best(index, "code270").path.endswith("0270.txt")


def test_cancelled_indexing_goes_on_from_where_it_stopped(tmp_path, open_index, embedded):
    index = open_index(write(tmp_path / "notes", many_pages(100)))
    context = CallContext(lambda progress: progress.done and context.cancel.set())
    with pytest.raises(Cancelled):
        index.search("code99", 1, context)
    assert 0 < len(embedded) < 100
    assert best(index, "code99").path.endswith("0099.txt")
    assert len(embedded) == 100


def test_indexers_that_run_at_once_agree(tmp_path, open_index, embedded):
    notes = write(tmp_path / "notes", many_pages(80))
    shared = open_index(notes)
    indexes = [shared, shared, open_index(notes), open_index(tmp_path / "notes", notes / "0001.txt")]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda index: index.search("locker", 200), indexes))
    assert [len(passages) for passages in results] == [80] * 4
    assert len(embedded) <= 160


def test_a_forgotten_folder_leaves_no_word_on_disk(notes, tmp_path, home, open_index):
    diary = write(tmp_path / "diary", {"monday.md": "My password is xyzzyplugh."})
    open_index(notes, diary).refresh()
    assert any(b"xyzzyplugh" in file.read_bytes() for file in home.iterdir())
    shutil.rmtree(diary)
    assert forget_folder(home, diary) == 1
    with closing(sqlite3.connect(next(home.glob("*.sqlite3")))) as connection:
        assert connection.execute("SELECT count(*) FROM word_vectors").fetchone() == (len(PAGES),)
    for file in home.iterdir():
        assert b"zzyplugh" not in file.read_bytes() and b"monday" not in file.read_bytes()
    assert "bake" in best(open_index(notes), "cooking a loaf").text


def test_the_store_is_private_and_a_newer_format_is_refused(notes, home, open_index):
    open_index(notes).refresh()
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [home, *home.iterdir()])
    with closing(sqlite3.connect(next(home.glob("*.sqlite3")))) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(SurefootError, match="newer"):
        open_index(notes).refresh()


def test_search_goes_on_after_its_worker_is_killed(notes, open_index):
    others = set(psutil.Process().children())
    index = open_index(notes)
    index.refresh()
    [worker] = set(psutil.Process().children()) - others
    worker.kill()
    wait_for_end(worker)
    assert "bake" in best(index, "cooking a loaf").text


def test_faiss_stays_in_a_worker_that_ignores_the_users_files_and_ends_with_its_parent(
    notes, home, open_index
):
    open_index(notes).refresh()
    script = write(notes.parent, {"faiss.py": "raise SystemExit", "main.py": USERS_SCRIPT}) / "main.py"
    with subprocess.Popen(
        [sys.executable, script, notes, home], cwd=notes.parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        lines = [parent.stdout.readline().decode().strip() for _ in range(3)]
        [worker] = psutil.Process(parent.pid).children()
        libraries = " ".join(region.path for region in worker.memory_maps()) if psutil.LINUX else "faiss"
        parent.kill()
    assert lines == ["unchanged 3 []", "renamed 1 []", "searched 3 ['torch']"]
    assert "faiss" in libraries and "torch" not in libraries
    wait_for_end(worker)


USERS_SCRIPT = """
import os, sys
from surefoot.retrieval import NotesIndex
def say(*words):
    print(*words, [name for name in ("torch", "faiss") if name in sys.modules], flush=True)
sys.path.pop(0)
index = NotesIndex([sys.argv[1]], sys.argv[2])
say("unchanged", index.refresh().unchanged)
os.rename(sys.argv[1] + "/moon.txt", sys.argv[1] + "/sky.txt")
say("renamed", index.refresh().added)
say("searched", len(index.search("moon")))
input()
"""


def wait_for_end(process):
    for _ in range(600):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    pytest.fail("The worker is still running.")
