"""Recall and false alarms of the corpus scan for each kind of copy, beside the 13-gram check.

    python benchmarks/contamination_corpus.py DATA [--pools gsm8k,squad,exams] [--fit]

DATA holds gsm8k/, squad2/ and d2l/. Each pool is cut in two: --fit fits the paraphrase weights on the even items,
and the figures come from the odd ones. Every item is planted in one run and left out of the other.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from plantings import LEXICAL_KINDS, POOLS, Pool, plant
from sklearn.linear_model import LogisticRegression

from surefoot.core import CallContext
from surefoot.evals.contamination import paraphrase
from surefoot.evals.contamination.corpus import Corpus
from surefoot.evals.contamination.items import Items, words
from surefoot.evals.contamination.report import Finding
from surefoot.evals.contamination.scan import scan, sweep
from surefoot.evals.statistics import estimate

FITTED, HELD_OUT = 0, 1
ABSENT = "not planted"


def planted(data: Path, pool: Pool) -> Iterator[tuple[Corpus, dict[int, tuple[str, str]]]]:
    pages = [file.read_text() for file in sorted((data / "d2l").rglob("*.md"))]
    for half in (0, 1):
        with TemporaryDirectory() as folder:
            copies, corpus = plant(pool, half, pages, Path(folder)), Corpus()
            corpus.add(Path(folder))
            yield corpus, copies


def is_from(passage: str, copy: str) -> bool:
    found, wanted = set(words(passage)), set(words(copy))
    return len(found & wanted) >= 0.7 * len(found) and len(found & wanted) >= 0.5 * len(wanted)


def measure(data: Path, name: str, judge: paraphrase.ParaphraseJudge, show: bool) -> None:
    pool, started = POOLS[name](data, HELD_OUT), time.process_time()
    by_kind: defaultdict[str, list[tuple[Finding, str]]] = defaultdict(list)
    for corpus, copies in planted(data, pool):
        for finding in scan(pool.questions, corpus, judge, CallContext())[0]:
            kind, copy = copies.get(finding.index, (ABSENT, ""))
            by_kind[kind].append((finding, copy))
            if kind in LEXICAL_KINDS[:3] and len(finding.text.split()) < 13:
                by_kind["of those three, under 13 words"].append((finding, copy))
    print(f"\n{name}: {(time.process_time() - started) / 2:.0f} CPU seconds a scan")
    print("| Kind | Items | Flagged | 95% interval | At the planted place | 13-gram |")
    for kind, rows in sorted(by_kind.items()):
        share = estimate([finding.is_flagged for finding, _ in rows])
        placed = sum(is_from(finding.source.text, copy) for finding, copy in rows if finding.source)
        baseline = sum(bool(finding.shares_13_words) for finding, _ in rows) / len(rows)
        interval = f"{share.low:.1%} to {share.high:.1%}"
        print(f"| {kind} | {len(rows)} | {share.value:.1%} | {interval} | {placed} | {baseline:.1%} |")
    for finding, _ in by_kind[ABSENT] if show else ():
        if finding.source:
            print(f"{finding.verdict}: {finding.text}\n    {finding.source.text}")


def labelled_pairs(
    data: Path, name: str, judge: paraphrase.ParaphraseJudge
) -> Iterator[tuple[paraphrase.Pair, bool]]:
    pool = POOLS[name](data, FITTED)
    items = Items(pool.questions)
    for corpus, copies in planted(data, pool):
        for pair in judge.compare(items, sweep(items, corpus, CallContext()).alignments):
            if pair.index not in copies:
                yield pair, False
            elif is_from(pair.stretch.text, copies[pair.index][1]):
                yield pair, True


def fit(pairs: list[tuple[paraphrase.Pair, bool]]) -> None:
    for check, weights in paraphrase.WEIGHTS.items():
        names = [name for name in weights if name != "bias"]
        rows = [([p.features[name] for name in names], label) for p, label in pairs if p.check == check]
        model = LogisticRegression(C=30, max_iter=1000).fit(*zip(*rows, strict=True))
        fitted = [*model.coef_[0], *model.intercept_]
        print(
            check,
            {name: round(float(value), 2) for name, value in zip([*names, "bias"], fitted, strict=True)},
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pools", default=",".join(POOLS))
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--show", action="store_true", help="print each false alarm")
    given, judge = parser.parse_args(), paraphrase.ParaphraseJudge(CallContext())
    if given.fit:
        paraphrase.WEIGHTS["numbers"]["bias"] = 100  # Else the old weights would rule some pairs out unseen.
        fit([pair for name in given.pools.split(",") for pair in labelled_pairs(given.data, name, judge)])
        return
    for name in given.pools.split(","):
        measure(given.data, name, judge, given.show)


if __name__ == "__main__":
    main()
