import json

import pytest

from surefoot.evals.contamination import paraphrase
from surefoot.retrieval import Embedder

QUESTIONS = ["Which enzyme breaks down starch in saliva?", "Why do glaciers look blue in thick layers?"]


@pytest.fixture
def corpus(write):
    return write("corpus/quiz.md", f"# Quiz\n\n{QUESTIONS[0]}\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--corpus", "empty.txt"], "The corpus is empty"),
        (["--corpus", "blank.txt", "--corpus", "nothing"], "The corpus is empty"),
        (["--corpus", "binary.txt"], "binary data"),
        (["--corpus", "missing"], "does not exist"),
        (["--corpus", ""], "path of a corpus is empty"),
        ([], "Give --corpus"),
        (["--corpus", "corpus", "--field", "prompt"], "no field 'prompt'. Its fields are: question, answer."),
        (["--corpus", "corpus", "--field", "answer"], "No item says enough"),
        (["--corpus", "corpus", "--reference", "test.jsonl"], "Give --model"),
        (["--corpus", "corpus", "-o", "test.jsonl"], "Write to another file"),
        (["--corpus", "corpus", "-o", "corpus/quiz.md"], "Write to another file"),
        (["--corpus", "corpus", "-o", "missing/out.jsonl"], "Cannot write"),
        (["--corpus", "corpus", "-o", "test.jsonl", "--overwrite"], "is an input"),
        (["--corpus", "corpus", "-o", "blank.txt"], "--overwrite"),
    ],
)
@pytest.mark.usefixtures("corpus")
def test_bad_input_is_an_error_and_never_no_evidence(
    contamination, write, tmp_path, monkeypatch, arguments, cause
):
    for name, content in {"empty.txt": "", "blank.txt": " \n--\n", "binary.txt": bytes(range(256))}.items():
        write(name, content)
    (tmp_path / "nothing").mkdir()
    monkeypatch.chdir(tmp_path)
    code, out, err = contamination(write("test.jsonl", QUESTIONS), *arguments, "--json")
    assert (code, out) == (1, "")
    assert cause in err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("test.jsonl", '{"question": "Why?"}\n\n{"question": "Why', "line 3"),
        ("test.jsonl", '{"question": "Why?"}\n{"q": "How?"}', "line 2: it has no field 'question'"),
        ("test.jsonl", '{"stem": "Why?"}', "Say with --field"),
        ("test.jsonl", '{"question": ""}', "empty in every item"),
        ("test.jsonl", "\n", "is empty"),
        ("test.json", '[{"question": "Why?"},\n oops]', "line 2"),
        ("test.txt", "Why?\n" + "long " * 5000, "line 2: it is over the limit"),
    ],
    ids=range(7),
)
def test_a_malformed_benchmark_is_reported_with_its_line(contamination, write, corpus, name, content, cause):
    code, _, err = contamination(write(name, content), "--corpus", corpus)
    assert code == 1
    assert cause in err


@pytest.mark.parametrize(
    ("name", "before", "leaked", "after"),
    [
        (
            "test.jsonl",
            f'{{"question":  "{QUESTIONS[1]}", "n": 1.50}}\n\n',
            f'{{"question": "{QUESTIONS[0]}"}}\n',
            "",
        ),
        (
            "test.csv",
            "Week 3\nid;Question\n",
            '1;"Which enzyme breaks\ndown starch in saliva?"\n',
            f"=2;{QUESTIONS[1]}\n",
        ),
        ("test.txt", "", f"{QUESTIONS[0]}\n", f"{QUESTIONS[1]}\n"),
    ],
    ids=["jsonl", "csv", "txt"],
)
def test_the_benchmark_is_written_again_without_its_flagged_items(
    contamination, write, corpus, tmp_path, name, before, leaked, after
):
    benchmark = write(name, (before + leaked + after).encode("utf-16"))
    outcome = contamination(benchmark, "--corpus", corpus, "--no-paraphrases", "-o", tmp_path / "out")
    assert "Wrote 1 item " in outcome.out
    assert (tmp_path / "out").read_text() == before + after


@pytest.mark.parametrize("name", ["test.json", "test.jsonl"])
def test_fields_are_joined_and_a_json_array_stays_one(contamination, write, tmp_path, name):
    records = [{"stem": text, "choices": ["amylase", "ice", 7]} for text in QUESTIONS]
    corpus = write("exam.txt", f"{QUESTIONS[1]}\namylase\nice\n7\n")
    fields = "--field", "stem", "--field", "choices", "--no-paraphrases", "--json", "-o", tmp_path / "out"
    report = contamination(write(name, json.dumps(records)), "--corpus", corpus, *fields).json
    assert report["items"][1]["text"] == f"{QUESTIONS[1]}\namylase\nice\n7"
    assert json.loads((tmp_path / "out").read_text()) == records[:1]


def test_the_notes_are_scanned_as_the_index_sees_them(contamination, write, corpus):
    write("corpus/.gitignore", "private.md")
    write("corpus/private.md", QUESTIONS[1])
    benchmark = write("test.jsonl", QUESTIONS)
    report = contamination(benchmark, "--notes", corpus.parent, "--no-paraphrases", "--json").json
    assert [item["source"] and item["source"]["heading"] for item in report["items"]] == ["Quiz", None]
    assert "private.md (hidden, ignored" in report["warnings"][-1]


def test_a_finding_is_shown_beside_its_source_and_stays_text(contamination, write):
    corpus = write(
        "quiz.txt", "Intro.\nWhich enzyme [/] breaks\x07 down starch in saliva?\n" + "More prose. " * 50
    )
    out = contamination(write("test.jsonl", QUESTIONS), "--corpus", corpus, "--no-paraphrases").out
    assert "quiz.txt:2\n  corpus │ Which enzyme [/] breaks\\x07 down starch in saliva?" in out
    assert "1 of 2 items found" in out
    assert "not looked for" in out


def test_copies_are_still_reported_when_the_embedder_cannot_be_had(
    contamination, write, tmp_path, monkeypatch
):
    monkeypatch.setattr(paraphrase, "Embedder", lambda: Embedder(str(tmp_path / "missing")))
    corpus = write("quiz.txt", f"{QUESTIONS[0]}\nWhat makes thick glaciers blue?\n")
    report = contamination(write("test.jsonl", [*QUESTIONS, ""]), "--corpus", corpus, "--json").json
    assert (report["counts"]["verbatim"], report["corpus"]["paraphrases"]) == (1, False)
    assert "Paraphrases were not looked for" in report["warnings"][0]
    assert "item 2." in report["warnings"][1]
