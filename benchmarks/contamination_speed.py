"""Time and memory of `surefoot contamination` on a large corpus, with GSM8K's test set as the benchmark.

    python benchmarks/contamination_speed.py DATA [--megabytes 1000] [--paraphrases]

DATA holds gsm8k/, d2l/ and scifact/. The corpus is JSON Lines of their paragraphs, drawn at random, and of GSM8K's
training problems. A tenth of the test set is planted verbatim, and a tenth as paraphrases.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from plantings import read_jsonl

KINDS = {0: "verbatim", 5: "paraphrased"}  # by an item's last digit


def write_corpus(data: Path, file: Path, size: int) -> None:
    texts = [part for page in sorted((data / "d2l").rglob("*.md")) for part in page.read_text().split("\n\n")]
    texts += [record["text"] for record in read_jsonl(data / "scifact/corpus.jsonl")]
    texts += [f"{r['question']}\n{r['answer']}" for r in read_jsonl(data / "gsm8k/train.jsonl")]
    lines = [json.dumps({"text": text}) + "\n" for text in texts]
    planted = [record["question"] for record in read_jsonl(data / "gsm8k/test.jsonl")[::10]]
    planted += [record["text"] for record in read_jsonl(data / "gsm8k/test-rephrased.jsonl")[5::10]]
    chance, between = random.Random(0), size * len(lines) // sum(map(len, lines)) // len(planted)
    with file.open("w") as out:
        for text in chance.sample(planted, len(planted)):
            out.writelines([*chance.choices(lines, k=between), json.dumps({"text": text}) + "\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--paraphrases", action="store_true")
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        write_corpus(given.data, corpus := Path(folder, "corpus.jsonl"), given.megabytes * 10**6)
        command = [sys.executable, "-m", "surefoot.cli", "contamination", "--json", "--corpus", corpus]
        command += ["--benchmark", given.data / "gsm8k/test.jsonl"]
        command += [] if given.paraphrases else ["--no-paraphrases"]
        size, started = corpus.stat().st_size, time.monotonic()
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        seconds, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    cpu_seconds = used.ru_utime + used.ru_stime
    print(
        f"{size / 1e6:.0f} MB: {seconds:.0f} s, {cpu_seconds:.0f} CPU seconds, {peak / 1e6:.0f} MB of memory"
    )
    counts = Counter(
        (KINDS.get(item["index"] % 10, "not planted"), item["verdict"]) for item in report["items"]
    )
    for (kind, verdict), count in sorted(counts.items()):
        print(f"{kind}: {count} {verdict}")


if __name__ == "__main__":
    main()
