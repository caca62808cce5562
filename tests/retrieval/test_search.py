"""What a search finds, over one folder that holds all the awkward kinds of note."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surefoot.core import SurefootError
from surefoot.retrieval import NotesIndex

LECTURE = "---\ntags: [ml]\n---\n# Training\n\n" + "\n\n".join(
    f"## Week {week}\n\n"
    + "\n".join(f"- In week {week} we ran trial {n} with seed{week}x{n}." for n in range(40))
    for week in range(3)
)
PAGES = {
    "config.md": "Set lr_warmup to 500.",
    "decoy.md": "A warmup before running, on top of a hill, 4 km from route 2 and k streets from route 1.",
    "sampling.md": "We sample with top-k.",
    "release.md": "Fixed in 2.4.1 at last.",
    "loss.md": "The loss is roughly 0.3.",
    "chinese.md": "我们今天讨论反向传播算法以及它在训练中的作用",
    "chinese2.md": "他们明天讨论传统播种方法以及它在农业中的作用",
    "optimizers.md": "Nesterov looks ahead before it steps.",
    "physics/notes.md": "Momentum is mass times velocity.",
    "ml/notes.md": "Momentum smooths the gradient.",
    "lecture.md": LECTURE,
    "norms/prose.md": "# A\n\nBatch normalization rescales.\n\n# B\n\nBatch normalization adds noise.",
    "norms/code.md": "```\nlayers = [BatchNorm(), Dense()]\n```",
    "talk.txt": "\n\n".join(
        f"Good morning to class {n}, and welcome back. "
        * 5
        + f"Otters crack {food} on stones, which takes them "
        "a good deal of practice when young. " + f"That is all for class {n} today, thank you. " * 4
        for n, food in enumerate(["clams", "mussels", "crabs", "snails", "oysters"] * 3)
    ),
    "one-line.txt": "The same few words come round again and again " * 23_000 + "quokka",
    **{f"vault/{n}.md": f"---\nauthor: Zebedee\ntags: [daily]\n---\nDay {n} was calm." for n in range(50)},
}
SECRETS = [".obsidian/a.md", ".trash/a.md", ".git/a.txt", "node_modules/a.md", ".env", "id_rsa"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    notes = tmp_path_factory.mktemp("notes")
    for name, text in (PAGES | dict.fromkeys([*SECRETS, "../outside.md"], "swordfish")).items():
        (notes / name).parent.mkdir(exist_ok=True)
        (notes / name).write_text(text, encoding="utf-8")
    for encoding in ENCODINGS:
        (notes / f"{encoding}.txt").write_text("We met at the café on Tuesday.", encoding=encoding)
    (notes / "binary.txt").write_bytes(bytes(range(256)) * 8)
    (notes / "loop").symlink_to(notes)
    (notes / "link.md").symlink_to(notes.parent / "outside.md")
    index = NotesIndex([notes], tmp_path_factory.mktemp("store"))
    yield index
    index.close()


def names(index, query, k=1):
    return [str(Path(passage.path).relative_to(index.roots[0])) for passage in index.search(query, k)]


@pytest.mark.parametrize(
    "query, name",
    [
        ("lr_warmup", "config.md"),
        ("top-k", "sampling.md"),
        ("2.4.1", "release.md"),
        ("what's the loss, roughly?", "loss.md"),
        ("反向传播", "chinese.md"),
        ("播种", "chinese2.md"),
        ("quokka", "one-line.txt"),
        ("where did we have coffee?", "cp1252.txt"),
        ("what does batchnorm do", "norms/prose.md"),
        ("BatchNorm Dense layers", "norms/code.md"),
        ("nestreov", "optimizers.md"),
    ],
)
def test_a_query_finds_its_note(index, query, name):
    assert names(index, query) == [name]


@settings(max_examples=25)
@given(st.sampled_from(['"', "a AND", "NEAR(", "*", "x:y", "-", "^a", "\0", "\ud800"]) | st.text(min_size=1))
def test_no_query_is_read_as_syntax(index, query):
    assert len(index.search(query + "?", 2)) == 2


def test_every_encoding_is_found_and_a_binary_is_listed(index):
    for query in ("café", "cafe"):
        assert sorted(names(index, query, 4)) == sorted(f"{encoding}.txt" for encoding in ENCODINGS)
    assert [Path(skipped.path).name for skipped in index.refresh().skipped] == ["binary.txt", "link.md"]


def test_the_locale_does_not_change_what_is_indexed(index, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    notes = index.store.parent / "accents"
    notes.mkdir()
    (notes / "café.txt").write_text("We met at the café on Tuesday.", encoding="cp1252")
    index.refresh()
    script = (
        "import sys; from surefoot.retrieval import NotesIndex;"
        "print(ascii(NotesIndex([sys.argv[1]], sys.argv[2]).read('caf\\xe9.txt').text))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, notes, index.store], text=True)
    assert output == "'We met at the caf\\xe9 on Tuesday.'\n"


def test_front_matter_and_hidden_files_never_appear(index):
    for query in ("swordfish", "author Zebedee"):
        found = " ".join(passage.text for passage in index.search(query, 100))
        assert "swordfish" not in found and "Zebedee" not in found


@pytest.mark.parametrize("name", [*SECRETS, "../outside.md", "link.md", "loop/.env", "binary.txt"])
def test_only_indexed_notes_can_be_read(index, name):
    for path in (name, str(index.roots[0] / name)):
        with pytest.raises(SurefootError, match="not one of the notes"):
            index.read(path)


def test_notes_of_one_name_are_told_apart(index):
    assert sorted(names(index, "momentum", 2)) == ["ml/notes.md", "physics/notes.md"]
    assert index.read("ml/notes.md").text == PAGES["ml/notes.md"]
    assert index.read(str(index.roots[0] / "loop/ml/notes.md")).text == PAGES["ml/notes.md"]
    with pytest.raises(SurefootError, match="2 notes match"):
        index.read("notes.md")


def test_passages_are_exact_text_on_their_true_lines(index):
    found = index.search("week 1 trial seed1x33", 8)
    assert "seed1x33" in found[0].text and found[0].heading == "Training > Week 1"
    for passage in found + index.passages("lecture.md"):
        lines = Path(passage.path).read_text().split("\n")[passage.start_line - 1 : passage.end_line]
        assert passage.text == "\n".join(lines)
        assert index.read(passage.path, passage.start_line, passage.end_line).text == passage.text


def test_a_repeated_text_does_not_fill_the_results(index):
    texts = [passage.text for passage in index.search("the same few words come round", 5)]
    assert len(set(texts)) == 5


def test_lesser_passages_are_trimmed_to_their_best_sentences(index):
    query = "how do sea otters open shellfish?"
    passages, whole = index.search(query, 5), index.passages("talk.txt")
    assert all(passage in whole for passage in passages[:2])
    assert all("Otters crack" in passage.text for passage in passages)
    assert all(passage not in whole for passage in passages[2:])
    assert index.search(query, 3) == passages[:3]


def test_reading_on_gives_the_whole_note(index):
    parts = [index.read("Lecture", 4)]
    while parts[-1].next_line:
        parts.append(index.read("lecture.md", parts[-1].next_line))
    assert len(parts) > 1
    assert "\n".join(part.text for part in parts) == LECTURE[LECTURE.index("# Training") :]


def test_reading_goes_on_inside_a_very_long_line(index):
    line = PAGES["one-line.txt"]
    first = index.read("one-line.txt")
    second = index.read("one-line.txt", first.next_line, column=first.next_column)
    assert len(first.text) <= 4000 and len(second.text) > 3000
    assert line.startswith(first.text + second.text)
    last = index.read("one-line.txt", column=len(line) - 6)
    assert (last.text, last.next_line) == ("quokka", None)
