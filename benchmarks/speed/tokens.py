"""Tokens a second: prefill, plain decoding, decoding with drafts, and batches. And what rounding costs."""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, product

import torch
from engines import Engine, greedy
from torch.nn import functional

from surefoot.core import CallContext, Reply, Request, Sampling, Session, UserMessage
from surefoot.models import engine as generation
from surefoot.models.local import LocalModel, LocalSession
from surefoot.models.reply_text import without_streaming

PROMPT_TOKENS, DECODED_TOKENS, REPEATS, TOKENS_A_TURN, SCORED_WINDOWS = 512, 24, 3, 8, 4


def rates(engines: Mapping[str, Engine], text: Sequence[int]) -> dict[str, tuple[float, float]]:
    """Medians of prefill and of decoding after it. No prompt comes twice to a cache.

    Engines take turns every few tokens, because the memory bandwidth of a shared machine drifts.
    """
    prefills, passes = defaultdict(list), defaultdict(list)
    for repeat in range(REPEATS):
        prompt, streams = text[repeat + 1 : repeat + 1 + PROMPT_TOKENS], {}
        for name, engine in engines.items():
            engine.extend(prompt[-2:], 0)  # brings the weights into memory
            streams[name] = greedy(engine, prompt)
            prefills[name].append(next(streams[name])[1])
        for _, name in product(range(DECODED_TOKENS // TOKENS_A_TURN), engines):
            passes[name] += [seconds for _, seconds in islice(streams[name], TOKENS_A_TURN)]
    return {
        name: (PROMPT_TOKENS / statistics.median(prefills[name]), 1 / statistics.median(passes[name]))
        for name in engines
    }


def perplexity(engine: Engine, text: Sequence[int]) -> float:
    losses = []
    for start in range(0, SCORED_WINDOWS * PROMPT_TOKENS, PROMPT_TOKENS):
        window = text[start : start + PROMPT_TOKENS + 1]
        logits = torch.tensor(engine.extend(window[:-1], 0, PROMPT_TOKENS))
        losses.append(functional.cross_entropy(logits, torch.tensor(window[1:])).item())
    return math.exp(statistics.mean(losses))


def drafted(model: LocalModel, peer: Engine, requests: Sequence[Request]) -> tuple[list[float], int]:
    """Decoding rates with drafts, without, and of the peer. And how many replies drafts leave the same."""
    runs, same = [], 0
    for request in requests:
        (fast, written), (plain, expected) = (_decoded(model, request, drafts) for drafts in (True, False))
        runs.append((fast, plain, _decoded_by_peer(peer, model, request)))
        same += written == expected
    return [sum(n for n, _ in each) / sum(s for _, s in each) for each in zip(*runs, strict=True)], same


def _decoded(model: LocalModel, request: Request, drafts: bool) -> tuple[tuple[int, float], object]:
    """Tokens and seconds without the prefill, and what was written."""
    session = LocalSession(model, generation.Engine(model.backend, drafts))
    _reply(session, replace(request, max_tokens=1))
    started = time.perf_counter()
    reply = _reply(session, request)
    seconds = time.perf_counter() - started
    return (reply.usage.output_tokens, seconds), (reply.text, [call.arguments for call in reply.calls])


def _decoded_by_peer(engine: Engine, model: LocalModel, request: Request) -> tuple[int, float]:
    """It is spared the grammar."""
    stream, passes = greedy(engine, model.renderer.encode(model.prompt(request))), []
    next(stream)
    for token, seconds in islice(stream, min(request.max_tokens, DECODED_TOKENS)):
        passes.append(seconds)
        if token in model.end_tokens:
            break
    return len(passes), sum(passes)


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
