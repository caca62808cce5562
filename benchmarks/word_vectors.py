"""Word vectors beside gensim's: python benchmarks/word_vectors.py NOTES (after `pip install gensim`)

Both get the same words, width, window and passes. The time is that of training alone, and gensim has every core. The
overlap of two runs of gensim shows how much of a difference in neighbours is luck.
"""

import os
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import fmean

from gensim.models import Word2Vec

from surefoot.core import CallContext
from surefoot.training import TrainSpec, train
from surefoot.training.data.words import words_of
from surefoot.training.material import gather
from surefoot.training.subjects.word_vectors import findings_of
from surefoot.training.word_space import WordSpace

COMPARED_WORDS, NEIGHBOURS = 500, 10
SHOWN = ("gradient", "attention", "convolution", "overfitting")


def theirs(spec: TrainSpec, epochs: int, seed: int) -> tuple[WordSpace, float]:
    material = gather(spec, CallContext())
    texts = [words_of(document.trained) for document in material.documents]
    model = Word2Vec(
        sg=spec.architecture == "skip-gram",
        vector_size=spec.width,
        window=material.recipe.context,
        min_count=min(material.words.values()),
        workers=os.cpu_count(),
        seed=seed,
    )
    model.build_vocab(texts)
    started = time.monotonic()
    model.train(texts, total_examples=len(texts), epochs=epochs)
    return WordSpace(list(material.words), model.wv[list(material.words)]), time.monotonic() - started


def neighbours(space: WordSpace, word: str, count: int = NEIGHBOURS) -> list[str]:
    return [near for near, _ in space.nearest([word], [], count)]


def overlap(one: WordSpace, other: WordSpace) -> float:
    words = islice(one.words, COMPARED_WORDS)
    return fmean(len({*neighbours(one, word)} & {*neighbours(other, word)}) / NEIGHBOURS for word in words)


def main() -> None:
    for architecture in ("skip-gram", "cbow"):
        spec = TrainSpec(data=sys.argv[1], architecture=architecture)
        with tempfile.TemporaryDirectory() as folder:
            run = train(spec, Path(folder))
            ours = WordSpace.read(run.checkpoint)
        (peer, seconds), (again, _) = (theirs(spec, round(run.metrics["epochs"]), seed) for seed in (1, 2))
        analogies = run.metrics["analogies"], findings_of(peer).metrics["analogies"]
        shared = overlap(ours, peer), overlap(again, peer)
        print(f"{architecture}: {run.metrics['seconds']} s, and gensim {seconds:.1f} s")
        print("  Plural analogies: {:.0%}, and gensim {:.0%}".format(*analogies))
        print("  Neighbours shared with gensim: {:.0%}, and between its runs {:.0%}".format(*shared))
        for word in (word for word in SHOWN if word in ours.ids):
            print(
                f"  {word}: {', '.join(neighbours(ours, word, 5))}; gensim: {', '.join(neighbours(peer, word, 5))}"
            )


if __name__ == "__main__":
    main()
