"""The built-in int8 decoder against transformers in fp32: python benchmarks/decoder.py TEXT_FILE [--model M]

Both read the same windows of the text, each from an empty cache. That gives perplexity. Then each is timed on
a prompt from the same text, and on greedy decoding after it, one token a pass and with no drafts.
"""

import argparse
import math
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn import functional

from surefoot.core import CallContext
from surefoot.core.hub import fetch_model, quiet_transformers
from surefoot.models import DEFAULT_MODEL
from surefoot.models.backends import Backend
from surefoot.models.loading import load_local
from surefoot.models.names import Precision

WINDOW_TOKENS = 512
PROMPT_TOKENS = 256
DECODED_TOKENS = 32
MAX_PERPLEXITY_RISE = 0.02
MIN_DECODE_RATIO = 3


@dataclass(frozen=True)
class Figures:
    load_seconds: float
    perplexity: float
    prefill_rate: float
    decode_rate: float


def perplexity(backend: Backend, tokens: list[int]) -> float:
    loss, count = 0.0, 0
    for start in range(0, len(tokens) - 1, WINDOW_TOKENS):
        window = tokens[start : start + WINDOW_TOKENS + 1]
        logits = backend.forward(window[:-1], backend.new_cache(), len(window) - 1)
        loss += functional.cross_entropy(logits, torch.tensor(window[1:]), reduction="sum").item()
        count += len(logits)
    return math.exp(loss / count)


def speeds(backend: Backend, prompt: list[int]) -> tuple[float, float]:
    """Tokens a second for the prompt, and for the median decoded token."""
    cache, tokens, seconds = backend.new_cache(), prompt, []
    for _ in range(1 + DECODED_TOKENS):
        start = time.perf_counter()
        tokens = [int(backend.forward(tokens, cache, 1).argmax())]
        seconds.append(time.perf_counter() - start)
    return len(prompt) / seconds[0], 1 / statistics.median(seconds[1:])


def measure(name: str, precision: Precision, tokens: list[int]) -> Figures:
    start = time.perf_counter()
    backend = load_local(name, "cpu", precision, WINDOW_TOKENS, 0, CallContext()).backend
    load_seconds = time.perf_counter() - start
    # Perplexity comes first, so that the timed passes find the weights in memory.
    return Figures(load_seconds, perplexity(backend, tokens), *speeds(backend, tokens[:PROMPT_TOKENS]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--tokens", type=int, default=2048, help="how many tokens to score")
    arguments = parser.parse_args()
    tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(fetch_model(arguments.model))
    tokens = tokenizer.encode(arguments.text.read_text(encoding="utf-8"))[: arguments.tokens + 1]
    if len(tokens) < PROMPT_TOKENS:
        parser.error(f"at least {PROMPT_TOKENS} tokens are needed, and there are {len(tokens)}")
    print(f"{arguments.model}, {len(tokens) - 1} tokens scored, {torch.get_num_threads()} threads\n")
    print(
        "| Engine | Load (s) | Perplexity | Prefill (tokens/s) | Decode (tokens/s) |\n|---|---|---|---|---|"
    )
    own, peer = measure(arguments.model, "int8", tokens), measure(f"hf:{arguments.model}", "float32", tokens)
    for label, row in (("Built-in, int8", own), ("transformers, fp32", peer)):
        rates = f"{row.prefill_rate:.0f} | {row.decode_rate:.1f}"
        print(f"| {label} | {row.load_seconds:.0f} | {row.perplexity:.3f} | {rates} |")
    rise, ratio = own.perplexity / peer.perplexity - 1, own.decode_rate / peer.decode_rate
    print(f"\nPerplexity {rise:+.2%} (target: within {MAX_PERPLEXITY_RISE:.0%})")
    print(f"Decode speed {ratio:.2f}x (target: at least {MIN_DECODE_RATIO}x)")
    return int(abs(rise) > MAX_PERPLEXITY_RISE or ratio < MIN_DECODE_RATIO)


if __name__ == "__main__":
    sys.exit(main())
