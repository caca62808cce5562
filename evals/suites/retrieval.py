"""The `retrieval` suite: does search put the evidence first? No language model is involved.

`--data` is either a JSON Lines file of {id, question, evidence} about `--notes`, or a folder in BEIR's layout.
`evidence` is a piece of the notes' text, or a list of such pieces.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from pydantic import BaseModel, Field

from ...core import SurefootError
from ..suite import Output, Sample, Setup, Solve, Suite, read_jsonl

EVIDENCE_WITHIN_CHARS = (1500, 2000, 3000)
_NDCG_DEPTH = 10
# Enough to fill 3,000 characters, and to name ten documents although several passages may share one.
_PASSAGES = 50


class _Piece(BaseModel):
    text: str


class _Question(BaseModel, coerce_numbers_to_str=True):
    id: str
    question: str
    evidence: str | list[str | _Piece] | None = None

    def pieces(self) -> list[str]:
        given = [self.evidence] if isinstance(self.evidence, str) else self.evidence or []
        return [piece if isinstance(piece, str) else piece.text for piece in given]


class _BeirRecord(BaseModel, coerce_numbers_to_str=True):
    id: str = Field(alias="_id")
    title: str = ""
    text: str


def _load(data: Path) -> list[Sample]:
    if not data.is_dir():
        return [
            Sample(id=item.id, input={"query": item.question}, target={"evidence": item.pieces()})
            for item in read_jsonl(data, _Question)
            if item.evidence
        ]
    judged = _judgements(data / "qrels" / "test.tsv")
    return [
        Sample(id=query.id, input={"query": query.text}, target={"relevant": judged[query.id]})
        for query in read_jsonl(data / "queries.jsonl", _BeirRecord)
        if query.id in judged
    ]


def _judgements(file: Path) -> dict[str, dict[str, int]]:
    """For each query, the grade of each relevant document."""
    judged: defaultdict[str, dict[str, int]] = defaultdict(dict)
    try:
        for line in filter(str.strip, file.read_text(encoding="utf-8").splitlines()[1:]):
            query, document, grade = line.split("\t")
            if int(grade) > 0:
                judged[query][document] = int(grade)
    except OSError as error:
        raise SurefootError(f"Cannot read {file}, which a BEIR folder needs: {error.strerror}.") from None
    except ValueError:
        raise SurefootError(f"Each line of {file} must be a query, a document and a grade.") from None
    return dict(judged)


def _write_corpus(corpus: Path, folder: Path) -> Path:
    """Each document becomes a note, so the corpus goes through the same readers and index as a user's notes."""
    folder.mkdir(parents=True, exist_ok=True)
    left_over = set(folder.iterdir())
    for record in read_jsonl(corpus, _BeirRecord):
        # The underscore keeps an id that starts with a dot from making a hidden file.
        file = folder / f"_{quote(record.id, safe='')}.md"
        text = (f"# {record.title}\n\n" * bool(record.title) + f"{record.text}\n").encode()
        if file not in left_over or file.read_bytes() != text:
            file.write_bytes(text)
        left_over.discard(file)
    for file in left_over:
        file.unlink()
    return folder


@contextmanager
def _solver(setup: Setup) -> Iterator[Solve]:
    beir = setup.data if setup.data and setup.data.is_dir() else None
    roots = [_write_corpus(beir / "corpus.jsonl", setup.scratch / "corpus")] if beir else setup.notes
    with closing(setup.open_notes(roots)) as index:
        index.search("warm up", 1, setup.context)  # Indexing and loading are no part of a sample's time.

        def solve(given: dict[str, Any]) -> Output:
            passages = index.search(given["query"], _PASSAGES, setup.context)
            if not beir:
                return {"text": "\n".join(passage.text for passage in passages)[: max(EVIDENCE_WITHIN_CHARS)]}
            documents = dict.fromkeys(unquote(Path(passage.path).stem[1:]) for passage in passages)
            return {"documents": list(documents)[:_NDCG_DEPTH]}

        yield solve


def _score(sample: Sample, output: Output | None) -> dict[str, float]:
    if "relevant" in sample.target:
        return {"ndcg_at_10": ndcg(output["documents"] if output else [], sample.target["relevant"])}
    evidence, text = sample.target["evidence"], output["text"] if output else ""
    pieces = [evidence] if isinstance(evidence, str) else evidence  # Older logs hold one string.

    def found(chars: int) -> list[bool]:
        return [_plain(piece) in _plain(text[:chars]) for piece in pieces]

    longest = max(EVIDENCE_WITHIN_CHARS)
    scores: dict[str, float] = {f"evidence_in_{chars}": any(found(chars)) for chars in EVIDENCE_WITHIN_CHARS}
    return scores | {f"all_evidence_in_{longest}": all(found(longest))}


def ndcg(ranking: list[str], grades: dict[str, int]) -> float:
    """With linear gains, as trec_eval and BEIR compute it."""

    def gain(ranked_grades: list[int]) -> float:
        return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(ranked_grades[:_NDCG_DEPTH], 1))

    return gain([grades.get(document, 0) for document in ranking]) / gain(
        sorted(grades.values(), reverse=True)
    )


def _plain(text: str) -> str:
    return " ".join(text.split())


RETRIEVAL = Suite(
    name="retrieval",
    description="Search alone: evidence near the top for questions on notes, or nDCG@10 on a BEIR folder",
    load=_load,
    solver=_solver,
    score=_score,
    uses_notes=True,
)
