"""Tokens a second: prefill, plain decoding, decoding with drafts, and batches. And what rounding costs."""

import math
import statistics
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import torch
from engines import Engine, greedy
from torch.nn import functional

from surefoot.core import CallContext, Reply, Request, Sampling, Session, UserMessage
from surefoot.models import engine as generation
from surefoot.models.local import LocalModel, LocalSession
from surefoot.models.reply_text import without_streaming

PROMPT_TOKENS, DECODED_TOKENS, REPEATS, SCORED_WINDOWS = 512, 32, 3, 4


def rates(engines: Mapping[str, Engine], text: Sequence[int]) -> dict[str, tuple[float, float]]:
    """Medians of prefill and of decoding after it. Engines take turns, and no prompt comes twice to a cache."""
    seconds: dict[str, list[list[float]]] = {name: [] for name in engines}
    for repeat in range(REPEATS):
        prompt = text[repeat + 1 : repeat + 1 + PROMPT_TOKENS]
        for name, engine in engines.items():
            engine.extend(prompt[-2:], 0)  # brings the weights into memory
            seconds[name].append([each for _, each in islice(greedy(engine, prompt), 1 + DECODED_TOKENS)])
    return {
        name: (
            PROMPT_TOKENS / statistics.median(run[0] for run in runs),
            DECODED_TOKENS / statistics.median(sum(run[1:]) for run in runs),
        )
        for name, runs in seconds.items()
    }


def perplexity(engine: Engine, text: Sequence[int]) -> float:
    losses = []
    for start in range(0, SCORED_WINDOWS * PROMPT_TOKENS, PROMPT_TOKENS):
        window = text[start : start + PROMPT_TOKENS + 1]
        logits = torch.tensor(engine.extend(window[:-1], 0, PROMPT_TOKENS))
        losses.append(functional.cross_entropy(logits, torch.tensor(window[1:])).item())
    return math.exp(statistics.mean(losses))


def drafted(model: LocalModel, requests: Sequence[Request]) -> tuple[float, float, int]:
    """The decoding rate with drafts, that without, and how many replies are the same both ways."""
    seconds, tokens, same = {True: 0.0, False: 0.0}, {True: 0, False: 0}, 0
    for request in requests:
        written = []
        for drafts in (True, False):
            session = LocalSession(model, generation.Engine(model.backend, drafts))
            _reply(session, replace(request, max_tokens=1))  # the prefill is not timed
            started = time.perf_counter()
            reply = _reply(session, request)
            seconds[drafts] += time.perf_counter() - started
            tokens[drafts] += reply.usage.output_tokens
            written.append((reply.text, [call.arguments for call in reply.calls]))
        same += written[0] == written[1]
    return tokens[True] / seconds[True], tokens[False] / seconds[False], same


def decoded(engine: Engine, model: LocalModel, requests: Sequence[Request]) -> float:
    """A peer's decoding rate on the same prompts. It is spared the grammar."""
    passes = []
    for request in requests:
        stream = greedy(engine, model.renderer.encode(model.prompt(request)))
        next(stream)
        for token, seconds in islice(stream, min(request.max_tokens, DECODED_TOKENS)):
            passes.append(seconds)
            if token in model.end_tokens:
                break
    return len(passes) / sum(passes)


def batched(model: LocalModel, prefix: Request, questions: Sequence[str]) -> float:
    """How many times faster replies come together than in turn. One question over and over is a vote."""

    def seconds(threads: int) -> float:
        # The mark keeps one run from finding the other's questions in the cache.
        requests = [
            replace(
                prefix,
                messages=[*prefix.messages, UserMessage(f"({threads}) {text}")],
                sampling=Sampling(0.7, seed=n),
            )
            for n, text in enumerate(questions)
        ]
        started = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            replies = list(pool.map(lambda request: _reply(model.open_session(), request), requests))
        return (time.perf_counter() - started) / sum(reply.usage.output_tokens for reply in replies)

    _reply(holder := model.open_session(), replace(prefix, max_tokens=1))
    ratio = seconds(1) / seconds(model.batch_size)
    del holder  # it kept the prefix cached for both
    return ratio


def _reply(session: Session, request: Request) -> Reply:
    return without_streaming(session.stream(request, CallContext()))
