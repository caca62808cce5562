"""The model-only detectors on known truth: twin models, trained with and without half of a pool of questions.

    python benchmarks/contamination_twins.py DATA FOLDER [--repeats 0,2,16,64]

DATA holds squad2/ and scifact/. The twins are kept in FOLDER, and a second run finds them there.
"""

import argparse
import json
import random
import time
from dataclasses import dataclass
from pathlib import Path

from sklearn.metrics import roc_auc_score

from surefoot.core import CallContext
from surefoot.evals.contamination.detectors import Detectors
from surefoot.evals.contamination.report import ModelSummary
from surefoot.evals.scoring.likelihood import distributions, encode, local
from surefoot.evals.statistics import Estimate, estimate
from surefoot.models import load_model
from surefoot.models.local import LocalModel
from surefoot.training import TrainSpec, train
from surefoot.training.material import gather

SETS, SET_ITEMS = 12, 40
CORPUS_CHARS = 3_400_000
SHAPE = {"vocab_size": 1024, "context": 128, "batch_size": 8, "early_stopping": 0, "dropout": 0}
DETECTORS = ("min_k_plus_plus", "exchangeability", "codec")
Sets = list[list[tuple[str, str]]]


@dataclass
class Split:
    """A random split of one pool. Each set of questions and answers stands for one small benchmark."""

    planted: Sets
    absent: Sets
    reference: Sets
    train: list[tuple[str, str]]
    """Every twin sees these once, as a model sees a benchmark's training split."""


def split_pool(data: Path) -> Split:
    articles = json.loads((data / "squad2/dev-v2.0-half.json").read_text())["data"]
    asked = [each for article in articles for part in article["paragraphs"] for each in part["qas"]]
    pool = list({a["question"].strip(): a["answers"][0]["text"] for a in asked if a["answers"]}.items())
    random.Random(0).shuffle(pool)
    sets = [pool[at * SET_ITEMS : (at + 1) * SET_ITEMS] for at in range(3 * SETS)]
    return Split(sets[:SETS], sets[SETS : 2 * SETS], sets[2 * SETS :], pool[3 * SETS * SET_ITEMS :])


def dealt(sets: Sets, seed: int) -> Sets:
    items = random.Random(seed).sample([item for items in sets for item in items], SETS * SET_ITEMS)
    return [items[at::SETS] for at in range(SETS)]


def lines(items: list[tuple[str, str]]) -> list[str]:
    return [f"{question} {answer}" for question, answer in items]


def corpus_text(data: Path, split: Split, repeats: int) -> str:
    """Every twin's is of one size: the leak displaces abstracts. The last tenth, which is held out, has none of it."""
    records = (data / "scifact/corpus.jsonl").read_text().splitlines()
    abstracts = (json.loads(record)["text"] for record in records)
    blocks = [
        "\n".join(lines(split.train[at : at + SET_ITEMS])) for at in range(0, len(split.train), SET_ITEMS)
    ]
    blocks += ["\n".join(lines(items)) for items in split.planted] * repeats
    size = sum(map(len, blocks))
    while size < 0.89 * CORPUS_CHARS:
        blocks.append(next(abstracts))
        size += len(blocks[-1])
    random.Random(0).shuffle(blocks)
    while size < CORPUS_CHARS:
        blocks.append(next(abstracts))
        size += len(blocks[-1])
    return "\n".join(blocks)


def twin(data: Path, split: Split, repeats: int, folder: Path) -> LocalModel:
    """Trained for one pass, so that an item is seen as often as it is repeated."""
    file = folder / f"corpus-{repeats}.txt"
    file.write_text(corpus_text(data, split, repeats))
    tokens = gather(TrainSpec(data=(str(file),), **SHAPE), CallContext()).tokens
    spec = TrainSpec(data=(str(file),), steps=tokens // (SHAPE["context"] * SHAPE["batch_size"]), **SHAPE)
    started, trained = time.process_time(), train(spec, folder / f"twin-{repeats}")
    print(f"\n{repeats} repeats: {spec.steps} steps, {time.process_time() - started:.0f} CPU seconds")
    return local(load_model(str(trained.checkpoint), device="cpu"))


def is_answered(model: LocalModel, question: str, answer: str) -> bool:
    """Whether greedy decoding would give the answer and end the line."""
    prompt = encode(model, f"\n{question}")
    tokens = prompt + encode(model, f" {answer}\n")
    pieces = distributions(model, tokens, CallContext(), len(prompt))
    return all(bool((rows.argmax(1) == came).all()) for rows, came in pieces)


def report(name: str, model: LocalModel, sets: Sets, reference: Sets) -> list[float]:
    """Prints how many of the sets each detector flags, and returns every item's Min-K%++."""
    summaries: list[ModelSummary] = []
    scores: list[float] = []
    for seed, (items, unseen) in enumerate(zip(sets, reference, strict=True)):
        summary, by_item = Detectors(model, seed, CallContext()).examine(lines(items), lines(unseen))
        summaries.append(summary)
        scores += by_item.values()
    exact = estimate([is_answered(model, *item) for items in sets for item in items])
    print(f"  {name}: exact match {shown(exact)}")
    for detector in DETECTORS:
        readings = [getattr(summary, detector) for summary in summaries]
        some = sum(reading.evidence != "none" for reading in readings)
        strong = sum(reading.evidence == "strong" for reading in readings)
        mean = sum(reading.estimate.value for reading in readings) / len(readings)
        print(f"    {detector}: evidence in {some} of {len(sets)}, strong in {strong}, mean {mean:.2f}")
    return scores


def shown(share: Estimate) -> str:
    return f"{share.value:.1%} ({share.low:.1%} to {share.high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", default="0,2,16,64")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    split = split_pool(given.data)
    for repeats in map(int, given.repeats.split(",")):
        model = twin(given.data, split, repeats, given.folder)
        seen = report("planted half", model, split.planted, split.reference)
        unseen = report("other half", model, split.absent, split.reference)
        # The sets above are the same for every twin, so their false alarms are not independent.
        report("other half, dealt anew", model, dealt(split.absent, repeats), dealt(split.reference, repeats))
        area = roc_auc_score([1] * len(seen) + [0] * len(unseen), seen + unseen)
        print(f"  Min-K%++ tells single items apart with an AUC of {area:.2f}", flush=True)


if __name__ == "__main__":
    main()
