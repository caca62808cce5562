import json
import math

import pytest

from surefoot.core import CallContext, SurefootError
from surefoot.evals.suite import Setup
from surefoot.evals.suites.retrieval import RETRIEVAL, ndcg
from surefoot.retrieval import NotesIndex


def write_jsonl(file, records):
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def scores(data, notes, home):
    setup = Setup(
        data=data,
        notes=notes,
        scratch=home / "scratch",
        open_notes=lambda roots: NotesIndex(roots, home / "index"),
        open_agent=None,
        context=CallContext(),
    )
    with RETRIEVAL.solver(setup) as solve:
        return [RETRIEVAL.score(sample, solve(sample.input)) for sample in RETRIEVAL.load(data)]


def test_ndcg_discounts_by_rank_and_stops_at_ten():
    assert ndcg(["x", "a", "b"], {"a": 1, "b": 2}) == pytest.approx(
        (1 / math.log2(3) + 1) / (2 + 1 / math.log2(3))
    )
    assert ndcg([*"0123456789", "a"], {"a": 1}) == 0


def test_a_beir_folder_is_searched_as_notes(tmp_path, home):
    (tmp_path / "qrels").mkdir()
    with pytest.raises(SurefootError, match="BEIR"):
        RETRIEVAL.load(tmp_path)
    (tmp_path / "qrels/test.tsv").write_bytes(b"query-id\tcorpus-id\tscore\r\n1\t../a\t1\r\n2\t../a\t1\r\n")
    corpus = [{"_id": "../a", "title": "Moon", "text": "It orbits."}, {"_id": "b", "text": "Bake the bread."}]
    write_jsonl(tmp_path / "corpus.jsonl", corpus)
    queries = [{"_id": id, "text": text} for id, text in enumerate(["unjudged", "moon", "bread"])]
    write_jsonl(tmp_path / "queries.jsonl", queries)
    assert [score["ndcg_at_10"] for score in scores(tmp_path, [], home)] == pytest.approx(
        [1, 1 / math.log2(3)]
    )


def test_only_questions_with_evidence_are_scored(tmp_path, home):
    (note := tmp_path / "moon.md").write_text("The moon circles\nthe earth.")
    evidence = ["circles the earth", None, "is made of cheese", [{"text": "The moon"}, "cheese"]]
    questions = [{"id": id, "question": "moon?", "evidence": text} for id, text in enumerate(evidence)]
    found = scores(write_jsonl(tmp_path / "questions.jsonl", questions), [note], home)
    assert [score["evidence_in_1500"] for score in found] == [True, False, True]
    assert [score["all_evidence_in_3000"] for score in found] == [True, False, False]
