import gzip
import io
import json
import random
import tarfile
import textwrap
import tracemalloc
import zipfile

import docx
import pytest

from surefoot.core import CallContext
from surefoot.evals.contamination import stretch
from surefoot.evals.contamination.corpus import Corpus
from surefoot.evals.contamination.scan import scan

BAKER = (
    "A baker fills 14 trays with 9 rolls each. She sells 37 rolls before noon and gives 12 to the café next door. "
    "How many rolls does the baker have left?"
)
CYCLIST = (
    "Imran cycles 18 kilometres to work at 24 kilometres an hour, and rests for 5 minutes on the way. "
    "How many minutes does his trip take?"
)
ORCHARD = (
    "An orchard has 45 pear trees, and each tree bears 120 pears. A storm ruins 15% of the crop. "
    "How many pears can the farmer still sell?"
)
LIBRARY = (
    "A library lends 260 books on Monday and 85 fewer on Tuesday. On Wednesday 310 of those books come back. "
    "How many books are still out on loan?"
)
AQUARIUM = (
    "An aquarium holds 640 litres. A pump drains 32 litres a minute while a hose adds 12 litres a minute. "
    "How long until the aquarium is empty?"
)
PAINTER = (
    "A painter needs 3 tins for each wall, and a tin costs $17. She paints 8 walls and has a coupon for $25. "
    "How much does she pay for the paint?"
)
SHORT = "Which enzyme breaks down starch in saliva?"


def filler(words, seed=0):
    vocabulary = "gradient layer tensor batch weight kernel signal matrix window sample vector loss"
    picked = random.Random(seed).choices(vocabulary.split(), k=words)
    return "\n".join(" ".join(picked[at : at + 10]).capitalize() + "." for at in range(0, words, 10)) + "\n"


def zipped(name, content):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return data.getvalue()


def tarred(name, content):
    (entry := tarfile.TarInfo(name)).size = len(content)
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def lexical(texts, *paths):
    corpus = Corpus()
    for path in paths:
        corpus.add(path)
    return scan(texts, corpus, None, CallContext())[0], corpus


def verdicts(texts, *paths):
    return [finding.verdict for finding in lexical(texts, *paths)[0]]


def test_each_kind_of_copy_is_found_at_its_place_and_look_alikes_are_not(contamination, write):
    reworded = (
        "A tank contains 640 litres. Every minute a pump removes 32 litres and a hose puts in 12 litres. "
        "After how many minutes will the tank be empty?"
    )
    other_painter = (
        "A painter buys 6 tins of paint at $21 a tin and 4 brushes at $9 each. How much does the painter pay?"
    )
    short_reworded = "What is the capital of Mongolia?", "Which city is Mongolia's capital?"
    short_other = "Which vitamin prevents scurvy?", "Which vitamin prevents rickets?"
    records = [other_painter, BAKER, reworded, SHORT, short_reworded[1], short_other[1]]
    folder = write("corpus/train.jsonl", [*records, LIBRARY.replace("come back", "are returned")]).parent
    write("corpus/wrapped.txt", filler(50) + textwrap.fill(CYCLIST.upper(), 30))
    write("corpus/page.md", filler(3000) + f"As an example, {ORCHARD} That ends it.\n" + filler(3000, 1))
    items = [BAKER, CYCLIST, ORCHARD, SHORT, LIBRARY, AQUARIUM, short_reworded[0], PAINTER, short_other[0]]

    report = contamination(write("test.jsonl", items), "--corpus", folder, "--json").json

    found = [item for item in report["items"] if item["source"]]
    assert [
        (i["verdict"], i["source"]["path"].rpartition("/")[2], i["source"]["start_line"]) for i in found
    ] == [
        ("verbatim", "train.jsonl", 2),
        ("verbatim", "wrapped.txt", 6),
        ("verbatim", "page.md", 301),
        ("verbatim", "train.jsonl", 4),
        ("near", "train.jsonl", 7),
        ("paraphrase", "train.jsonl", 3),
        ("paraphrase", "train.jsonl", 5),
    ]
    assert [item["index"] for item in found] == list(range(7))
    assert found[5]["source"]["text"] == reworded
    assert report["counts"] == {"verbatim": 4, "near": 1, "paraphrase": 2, "no_evidence": 2}
    assert [item["index"] for item in report["items"] if item["shares_13_words"]] == [0, 1, 2, 4]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.txt", f"{BAKER}\r\n".encode("utf-8-sig")),
        ("wide.txt", BAKER.encode("utf-16")),
        ("windows.txt", BAKER.encode("cp1252")),
        ("hyphens.txt", BAKER.replace("before", "be-\nfore").replace("fills", "ﬁlls")),
        ("escaped.jsonl.gz", gzip.compress(json.dumps({"text": BAKER.replace(". ", ".\n")}).encode())),
        ("page.html", "<p>" + BAKER.replace("é", "&eacute;").replace("37", "<b>37</b>") + "</p>"),
        ("terminal.log", f"\x1b[1;32m{BAKER}\x1b[0m"),
        ("table.csv", f'id,text\n7,"{BAKER}"\n'),
        ("key.json", json.dumps({BAKER: 77})),
        ("twice.jsonl", json.dumps({"text": json.dumps({"q": "Intro\n" + BAKER.replace(". ", ".\n")})})),
        ("crawl.jsonl", json.dumps({"text": BAKER.replace("é", "&amp;#233;").replace("37", "<b>37</b>")})),
        ("script.html", f"<p>Quiz</p><script>ask({json.dumps(BAKER)})</script>"),
        ("garbled.txt", BAKER.encode().decode("cp1252")),
        ("pack.zip", zipped("a/b.jsonl.gz", gzip.compress(json.dumps({"text": BAKER}).encode()))),
        ("pack.tar.gz", tarred("b.txt", BAKER.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_copy_is_found_however_the_corpus_was_saved(write, name, content):
    assert verdicts([BAKER, CYCLIST], write(name, content)) == ["verbatim", "no_evidence"]


def test_hidden_files_key_names_and_short_keys_are_scanned(write, tmp_path):
    write(".cache/part.txt", BAKER)
    write("token.txt", CYCLIST)
    write(
        "cards.json", json.dumps([{"Define entropy": "disorder"}, {"stem": SHORT, "Best answer": "amylase"}])
    )
    items = [BAKER, CYCLIST, "Define entropy", f"{SHORT}\namylase"]
    assert verdicts(items, tmp_path) == ["verbatim"] * 4


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        (".git/packed", "x", ".git (a repository"),
        ("rows.parquet", "PAR1", "rows.parquet (unpack"),
        ("outer.zip", zipped("inner.zip", zipped("a.txt", BAKER)), "outer.zip/inner.zip (an archive"),
        ("papers.zip", zipped("a.pdf", "%PDF"), "papers.zip/a.pdf (unpack"),
        ("cut.zip", zipped("a.txt", BAKER)[:-30], "cut.zip"),
        ("mixed.txt", b"it\x92s\n" + "Quel été à Zürich?".encode(), "mixed"),
        ("late.txt", ("é" + filler(20_000)).encode() + BAKER.encode("cp1252"), "late.txt, line 2001"),
    ],
    ids=range(7),
)
def test_a_part_that_cannot_be_read_is_named(write, tmp_path, name, content, named):
    write(name, content)
    write("other.txt", SHORT)
    [warning] = lexical([BAKER], tmp_path)[1].warnings
    assert named in warning


def test_a_copy_in_a_document_has_its_heading(tmp_path):
    document = docx.Document()
    document.add_heading("Homework 2")
    document.add_paragraph(BAKER)
    document.save(tmp_path / "homework.docx")
    assert lexical([BAKER], tmp_path)[0][0].source.heading == "Homework 2"


@pytest.mark.parametrize(
    ("item", "text", "verdict"),
    [
        (SHORT, "Which enzmye breaks down starch in saliva?", "near"),
        (SHORT, "Which enzyme breaks down protein in saliva?", "no_evidence"),
        (SHORT, "Amylase is the enzyme that breaks down starch in saliva.", "no_evidence"),
        ("When was the old bridge built?", "Where was the old bridge built?", "no_evidence"),
        ("What is a prime number?", "What is a prime number sieve used for?", "no_evidence"),
        ("State Ohm's law for series circuits.", "# Ohm's law for series circuits", "no_evidence"),
        ("What is 17 + 25?", "What is 17 - 25?", "no_evidence"),
        ("What is 17 + 25?", "what is 17+25", "verbatim"),
        ("光合作用发生在细胞的哪个部分？", "第三题光合作用发生在\n细胞的哪个部分", "verbatim"),
    ],
)
def test_a_short_item_is_told_from_what_only_resembles_it(write, item, text, verdict):
    assert verdicts([item], write("corpus.txt", f"{filler(40)}\n{text}\n\n{filler(40, 1)}")) == [verdict]


def test_a_template_hides_no_copy_and_makes_none(write):
    items = [
        f"Answer the following question with care.\nQuestion: {text}" for text in (BAKER, SHORT, CYCLIST)
    ]
    corpus = write("corpus.txt", f"Answer the following question with care.\nQuestion: {PAINTER}\n{SHORT}\n")
    assert verdicts(items, corpus) == ["no_evidence", "verbatim", "no_evidence"]


def test_the_copy_of_one_item_is_no_evidence_against_its_sibling(write):
    assert verdicts([BAKER, BAKER.replace("37", "41")], write("c.txt", BAKER)) == ["verbatim", "no_evidence"]


def test_copies_are_found_across_the_cuts_between_blocks(write, monkeypatch):
    monkeypatch.setattr(stretch, "BLOCK_CHARS", 1)
    chance = random.Random(0)
    items = [" ".join(f"w{chance.randrange(10**6)}" for _ in range(100)) for _ in range(250)]
    findings, _ = lexical(items, write("one-line.txt", " ".join(items)))
    assert [finding.source.text for finding in findings] == items


def test_a_passage_that_the_corpus_repeats_does_not_hide_a_later_copy(write):
    decoy = filler(300) + " ".join(sorted(LIBRARY.split())) + "\n"
    corpus = write("c.txt", decoy * 300 + filler(300, 1) + LIBRARY.replace("Tuesday", "Friday"))
    assert verdicts([LIBRARY, BAKER], corpus) == ["near", "no_evidence"]


def test_memory_does_not_grow_with_a_file_or_a_line(write):
    def peak(megabytes):
        file = write("line.txt", filler(150_000).replace("\n", " ") * megabytes + BAKER)
        tracemalloc.start()
        try:
            assert verdicts([BAKER], file) == ["verbatim"]
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2) + 3e6 > peak(8)


def test_all_that_was_left_unchecked_is_named(write):
    write("corpus/picture.txt", bytes(range(256)) * 8)
    write("corpus/cut.txt.gz", gzip.compress(filler(5000).encode())[:-200])
    folder = write("corpus/broken.jsonl", f'{{"text": "fine"}}\n{{"text": "{BAKER}\n').parent
    findings, corpus = lexical([BAKER, "Which of the following is true?"], folder)
    assert findings[0].verdict == "verbatim"
    assert [finding.checked for finding in findings] == [True, False]
    expected = ["broken.jsonl, line 2", "cut.txt.gz", "picture.txt (binary", "item 1."]
    assert all(part in warning for part, warning in zip(expected, corpus.warnings, strict=True))
