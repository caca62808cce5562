from pathlib import Path

import pytest

from surefoot.core import SurefootError
from surefoot.retrieval import NotesIndex

GUIDE = "# Training\n\nAn introduction.\n\n## Dropout\n\nIt zeroes units.\n\n## Decay\n\nWeight decay is no dropout.\n"
PAGES = {
    "guide.md": "---\ntags: [ml]\n---\n" + GUIDE,
    "talk.txt": " ".join(f"Then came step number {n} of the talk." for n in range(100)),
    "runs.csv": "run,loss\na,0.3\nb,0.2\n",
    "apart.txt": "The weight of a tooth says nothing of its decay.",
    **{f"{n}.txt": f"Day {n} had two Dropouts." for n in range(70)},
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    notes, others, store = (tmp_path_factory.mktemp(name) for name in ("notes", "others", "store"))
    for name, text in PAGES.items():
        (notes / name).write_text(text, encoding="utf-8")
    (others / "outside.csv").write_text("dropout,weight decay\n1,2\n", encoding="utf-8")
    for root in (others, notes):
        (index := NotesIndex([root], store)).refresh()
        index.close()
    return index


def names(passages):
    return [Path(passage.path).name for passage in passages]


def test_outlines_give_headings_sizes_and_tables(index):
    outlines = {Path(outline.path).name: outline for outline in index.outlines()}
    assert outlines.keys() == PAGES.keys()
    assert outlines["guide.md"].headings == ["Training", "Training > Dropout", "Training > Decay"]
    assert outlines["talk.txt"].characters == len(PAGES["talk.txt"])
    assert [outline.path for outline in outlines.values() if outline.is_table] == index.tables()
    assert index.tables() == [outlines["runs.csv"].path]


def test_every_note_that_mentions_a_word_is_given_once(index):
    found = index.mentions("dropout")
    assert sorted(names(found)) == sorted(["guide.md", *(f"{n}.txt" for n in range(70))])
    assert names(found)[0] == "guide.md"
    assert all("dropout" in passage.text.lower() for passage in found)


def test_a_phrase_is_matched_whole_and_never_as_syntax(index):
    assert names(index.mentions("weight-decay")) == ["guide.md"]
    assert index.mentions('quokka" OR "dropout') == index.mentions("?") == []


def test_neighbours_are_found_inside_one_long_line(index):
    whole = index.passages("talk.txt")
    part = whole[2].model_copy(update={"text": whole[2].text[40:120]})
    assert index.around(part) == whole[1:4]
    assert index.around(whole[0], before=3, after=0) == whole[:1]
    with pytest.raises(SurefootError, match="has changed"):
        index.around(part.model_copy(update={"start_line": 9, "end_line": 9}))
