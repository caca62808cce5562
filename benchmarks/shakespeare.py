"""Pretraining at nanoGPT's CPU budget: python benchmarks/shakespeare.py TINY_SHAKESPEARE_FILE [FIELD=VALUE...]

The spec is the default one with characters as tokens, which is that budget: 4 layers, 4 heads, width 128,
context 64, batch 12 and 2,000 steps. The loss is over the whole last tenth.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from surefoot.training import TrainSpec, train

MAX_LOSS = 1.56
MAX_PARAMETERS = 850_000
MAX_SECONDS = 180


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text")
    parser.add_argument("fields", nargs="*", help="other settings to try, such as optimizer=sgd")
    arguments, started = parser.parse_args(), time.monotonic()
    fields = {"data": arguments.text, "tokenizer": "char"} | dict(f.split("=", 1) for f in arguments.fields)
    with tempfile.TemporaryDirectory() as folder:
        metrics = train(TrainSpec.checked(**fields), Path(folder)).metrics
    loss, parameters, seconds = metrics["val_loss"], metrics["parameters"], time.monotonic() - started
    print(
        f"Validation loss {loss:.4f} over {metrics['val_tokens']:,} characters (target: at most {MAX_LOSS})"
    )
    print(f"{parameters:,} parameters (at most {MAX_PARAMETERS:,})")
    print(f"{seconds:.0f} s (under {MAX_SECONDS}), {time.process_time():.0f} CPU seconds")
    return int(loss > MAX_LOSS or parameters > MAX_PARAMETERS or seconds >= MAX_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
