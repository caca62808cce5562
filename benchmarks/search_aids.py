"""What each part of search gives: python benchmarks/search_aids.py DATA WORK_FOLDER [--notes PATH]

DATA is what the `retrieval` suite takes. Each row adds one aid to the row above it.
"""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from statistics import mean

from surefoot.agent import Agent
from surefoot.app.scope import pack_embedder
from surefoot.core import CallContext
from surefoot.evals.suite import Setup
from surefoot.evals.suites.retrieval import RETRIEVAL
from surefoot.retrieval import Embedder, NotesIndex, SearchAids


def no_agent(index: NotesIndex) -> Agent:
    raise AssertionError("The retrieval suite needs no agent.")


def measure(data: Path, notes: list[Path], work: Path, aids: SearchAids, embedder: Embedder) -> str:
    def open_notes(roots: Sequence[Path]) -> NotesIndex:
        index = NotesIndex(roots, work / "index", aids=aids)
        index.embedder = embedder
        return index

    setup = Setup(
        data=data,
        notes=notes,
        scratch=work,
        open_notes=open_notes,
        open_agent=no_agent,
        context=CallContext(),
    )
    with RETRIEVAL.solver(setup) as solve:
        scores = [RETRIEVAL.score(sample, solve(sample.input)) for sample in RETRIEVAL.load(data)]
    return ", ".join(f"{name} {mean(score[name] for score in scores):.3f}" for name in scores[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--notes", type=Path, action="append", default=[])
    arguments = parser.parse_args()
    names, embedder = [field.name for field in fields(SearchAids)], Embedder(accelerate=pack_embedder)
    rows = {"keywords alone": ["keywords"], "meaning alone": ["meaning"]}
    rows |= {f"+ {name}": names[: count + 1] for count, name in enumerate(names) if count}
    for label, switched_on in rows.items():
        aids = SearchAids(**{name: name in switched_on for name in names})
        print(
            f"{label:16}",
            measure(arguments.data, arguments.notes, arguments.work, aids, embedder),
            flush=True,
        )


if __name__ == "__main__":
    main()
