"""Tokens a second: prefill, plain decoding and batches, alone and beside a busy process. And what rounding costs."""

import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count, islice, product
from typing import NamedTuple

import torch
from engines import SAMPLES, Engine, greedy

PROMPT_TOKENS, DECODED_TOKENS, TOKENS_A_TURN, SAMPLED_TOKENS, SCORED_WINDOWS = 512, 32, 4, 32, 4
_OFFSETS = count()


class Rates(NamedTuple):
    prefill: float
    decode: float


def _new_prompt(text: Sequence[int]) -> Sequence[int]:
    """No prompt comes twice, since Surefoot would find it cached."""
    return text[next(_OFFSETS) :][:PROMPT_TOKENS]


def rates(engines: Mapping[str, Engine], text: Sequence[int], repeats: int) -> dict[str, Rates]:
    """Medians of prefill, and of decoding after it.

    Engines take turns every few tokens, because the memory bandwidth of a shared machine drifts.
    """
    prefills, turns = defaultdict(list), defaultdict(list)
    for _ in range(repeats):
        prompt, streams = _new_prompt(text), {}
        for name, engine in engines.items():
            engine.extend(prompt[-2:], 0)  # brings the weights into memory
            streams[name] = greedy(engine, prompt)
            prefills[name].append(next(streams[name])[1])
        for _, name in product(range(DECODED_TOKENS // TOKENS_A_TURN), engines):
            turns[name].append(sum(seconds for _, seconds in islice(streams[name], TOKENS_A_TURN)))
    return {
        name: Rates(
            PROMPT_TOKENS / statistics.median(prefills[name]), TOKENS_A_TURN / statistics.median(turns[name])
        )
        for name in engines
    }


def batches(engines: Mapping[str, Engine], text: Sequence[int], repeats: int) -> dict[str, tuple[float]]:
    """Tokens a second of several samples over one cached prefix."""
    seconds = defaultdict(list)
    for _ in range(repeats):
        prompt = _new_prompt(text)
        for name, engine in engines.items():
            engine.extend(prompt, 0)
            started = time.perf_counter()
            engine.sample_together([*prompt, prompt[0]], SAMPLED_TOKENS)
            seconds[name].append(time.perf_counter() - started)
    return {name: (SAMPLES * SAMPLED_TOKENS / statistics.median(each),) for name, each in seconds.items()}


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def divergences(exact: Engine, engines: Mapping[str, Engine], text: Sequence[int]) -> dict[str, list[float]]:
    """Each engine's mean KL divergence from `exact`, and how often its top token is the same."""
    windows = defaultdict(list)
    for start in range(0, SCORED_WINDOWS * PROMPT_TOKENS, PROMPT_TOKENS):
        window = text[start : start + PROMPT_TOKENS]
        expected = torch.tensor(exact.extend(window, 0, len(window))).log_softmax(-1)
        for name, engine in engines.items():
            given = torch.tensor(engine.extend(window, 0, len(window))).log_softmax(-1)
            divergence = (expected.exp() * (expected - given)).sum(-1)
            windows[name].append(torch.stack([divergence, given.argmax(-1) == expected.argmax(-1)]))
    return {name: torch.cat(each, 1).mean(1).tolist() for name, each in windows.items()}
