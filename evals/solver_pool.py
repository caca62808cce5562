"""Solving samples, several at once where the model can serve them in one pass."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice

from ..core import CallContext, Cancelled
from .suite import Sample, SampleRecord, Setup, Solve, Suite

_POLL_SECONDS = 0.1


def solve_all(
    suite: Suite, setup: Setup, samples: Sequence[Sample], threads: int, keep: Callable[[SampleRecord], None]
) -> None:
    """`keep` gets each record as its sample ends, on the calling thread."""
    if threads > 1:
        return _solve_on_threads(suite, setup, samples, threads, keep)
    with suite.solver(setup) as solve:
        for sample in samples:
            setup.context.raise_if_cancelled()
            keep(_attempt(suite, solve, sample))
    return None


def _solve_on_threads(
    suite: Suite, setup: Setup, samples: Sequence[Sample], threads: int, keep: Callable[[SampleRecord], None]
) -> None:
    # The threads get a signal of their own, so that stopping them after a failure does not cancel the caller.
    shared, waiting = replace(setup, context=CallContext(setup.context.on_progress)), iter(samples)
    with ExitStack() as stack:
        solvers = [stack.enter_context(suite.solver(shared)) for _ in range(threads)]
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        stack.callback(shared.context.cancel.set)
        running = {pool.submit(_attempt, suite, solve, next(waiting)): solve for solve in solvers}
        while running:
            for done in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                keep(done.result())
                solve = running.pop(done)
                running |= {pool.submit(_attempt, suite, solve, each): solve for each in islice(waiting, 1)}
            setup.context.raise_if_cancelled()


def _attempt(suite: Suite, solve: Solve, sample: Sample) -> SampleRecord:
    started, output, error = time.monotonic(), None, None
    try:
        output = solve(sample.input)
    except Cancelled:
        raise
    except Exception as crash:  # a crashed sample stays in the denominator
        error = f"{type(crash).__name__}: {crash}"
    seconds = time.monotonic() - started
    return SampleRecord(
        sample=sample, output=output, error=error, scores=suite.score(sample, output), seconds=seconds
    )
