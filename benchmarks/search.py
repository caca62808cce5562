"""Warm search over many passages: python benchmarks/search.py TEXT_FOLDER WORK_FOLDER

The passages are random runs of the sentences in TEXT_FOLDER's Markdown, so words are as common as in real
notes. Their vectors are synthetic: noise around the real vectors of the queries. All else is the product's own
search, with its check for changed files. WORK_FOLDER keeps the notes and the index for the next run.
"""

import argparse
import random
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import psutil

from surefoot.app.scope import pack_embedder
from surefoot.core import CallContext
from surefoot.retrieval import Embedder, NotesIndex, SearchAids, sentence_spans
from surefoot.retrieval.embedder import Encoded, Vectors
from surefoot.retrieval.words import WORD

PASSAGES_PER_FILE = 200
QUERIES = 40


class ClusteredEmbedder(Embedder):
    def __init__(self, queries: list[str]) -> None:
        super().__init__(accelerate=pack_embedder)
        self.centres = self.embed_queries(queries)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [len(text) // 4 for text in texts]

    def embed_chunks(self, texts: Sequence[str], context: CallContext | None = None) -> Vectors:
        seeds = [zlib.crc32(text.encode()) for text in texts]
        noise = np.array(
            [np.random.default_rng(seed).normal(0, 0.06, self.centres.shape[1]) for seed in seeds]
        )
        vectors = self.centres[np.array(seeds) % len(self.centres)] + noise
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

    def encode_chunks(self, texts: Sequence[str], context: CallContext | None = None) -> list[Encoded]:
        return [
            Encoded(vector, np.tile(vector, (len(WORD.findall(text)), 1)))
            for text, vector in zip(texts, self.embed_chunks(texts), strict=True)
        ]


def prose_sentences(folder: Path) -> list[str]:
    texts = [file.read_text(encoding="utf-8") for file in sorted(folder.rglob("*.md"))]
    sentences = (" ".join(text[start:end].split()) for text in texts for start, end in sentence_spans(text))
    return [text for text in sentences if 40 < len(text) < 140 and text[0].isupper() and text[-1] == "."]


def write_notes(folder: Path, sentences: list[str], passages: int) -> None:
    """Each paragraph has over half a chunk's length, and so becomes one passage."""
    folder.mkdir(parents=True)
    rng = random.Random(0)
    for number in range(passages // PASSAGES_PER_FILE):
        paragraphs = []
        for _ in range(PASSAGES_PER_FILE):
            paragraph = rng.choice(sentences)
            while len(paragraph) <= 300:
                paragraph += " " + rng.choice(sentences)
            paragraphs.append(paragraph)
        (folder / f"{number}.md").write_text("\n\n".join(paragraphs), encoding="utf-8")


def cpu_seconds() -> float:
    """Of this process and its FAISS worker."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def report_times(label: str, index: NotesIndex, queries: list[str]) -> None:
    index.search("warm up")
    times, cpu_before = [], cpu_seconds()
    for query in queries:
        start = time.perf_counter()
        index.search(query, 10)
        times.append(1000 * (time.perf_counter() - start))
    cpu = 1000 * (cpu_seconds() - cpu_before) / len(queries)
    median, slow = np.quantile(times, [0.5, 0.95])
    print(f"{label}: median {median:.0f} ms, 95th percentile {slow:.0f} ms, mean CPU {cpu:.0f} ms")


def recall(index: NotesIndex, notes: Path, queries: list[str], embedder: ClusteredEmbedder) -> float:
    """Against a plain product of 32-bit vectors, made here from the files."""
    texts = [text for file in notes.iterdir() for text in file.read_text(encoding="utf-8").split("\n\n")]
    cosines = (
        np.array([index.embedder.encode_query(query).vector for query in queries])
        @ embedder.embed_chunks(texts).T
    )
    hits = [
        len({texts[i] for i in np.argsort(-row)[:10]} & {passage.text for passage in index.search(query, 10)})
        for query, row in zip(queries, cosines, strict=True)
    ]
    return sum(hits) / (10 * len(queries))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--passages", type=int, default=100_000)
    arguments = parser.parse_args()
    sentences, notes = prose_sentences(arguments.text), arguments.work / f"notes-{arguments.passages}"
    queries = [" ".join(text.split()[:10]) for text in random.Random(1).sample(sentences, QUERIES)]
    if not notes.exists():
        write_notes(notes, sentences, arguments.passages)
    index = NotesIndex([notes], notes.with_name(f"index-{arguments.passages}"))
    index.embedder = clustered = ClusteredEmbedder(queries)
    start = cpu_seconds()
    if index.refresh().added:
        print(f"indexing, without the embedder: {cpu_seconds() - start:.1f} s of CPU")
    index.embedder = Embedder(accelerate=pack_embedder)
    index.aids = SearchAids(keywords=False, spelling=False, sentences=False)
    print(f"recall@10 against exact search: {recall(index, notes, queries, clustered):.3f}")
    report_times("vectors alone", index, queries)
    index.aids = SearchAids(sentences=False)
    report_times("vectors, keywords and spelling", index, queries)
    index.aids = SearchAids()
    report_times("with sentences (the default)", index, queries)


if __name__ == "__main__":
    main()
