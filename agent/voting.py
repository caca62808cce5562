"""Sampling a step until one answer leads (MAKER, arXiv 2511.09030), with the samples batched."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from threading import Event as Signal
from typing import TypeVar

from ..core import Checked, Draft, Event
from .turn import Steps, Turn

T = TypeVar("T")

_LEAD, _MAX_BALLOTS, _TEMPERATURE = 2, 9, 0.7
_POLL_SECONDS = 0.05


def resampled(turn: Turn, number: int) -> Turn:
    """The same turn, with the random draws of its numbered attempt."""
    temperature = turn.sampling.temperature or _TEMPERATURE
    return turn.but(
        sampling=replace(turn.sampling, temperature=temperature, seed=turn.sampling.seed + number)
    )


def vote(
    turn: Turn,
    first: T,
    write: Callable[[Turn, int], Steps[T]],
    count_as: Callable[[T], Steps[Hashable | None]],
) -> Steps[T]:
    """The earliest ballot of the kind that leads by two, or else of the most frequent kind.

    `write` makes a numbered ballot, and may run on another thread. `count_as` gives None for a spoilt one.
    """
    ballots = [(first, (yield from count_as(first)))]
    while (lead := _lead(ballots)) < _LEAD and len(ballots) < _MAX_BALLOTS:
        numbers = range(len(ballots), min(len(ballots) + _LEAD - lead, _MAX_BALLOTS))
        for ballot in (yield from _write_all(turn, write, numbers)):
            ballots.append((ballot, (yield from count_as(ballot))))
    if not (tally := _tally(ballots)):
        return first
    winner = next(ballot for ballot, kind in ballots if kind == tally[0][0])
    yield Checked("vote", winner is first, f"{tally[0][1]} of {len(ballots)} samples agree")
    return winner


def _tally(ballots: Sequence[tuple[object, Hashable | None]]) -> list[tuple[Hashable, int]]:
    return Counter(kind for _, kind in ballots if kind is not None).most_common(2)


def _lead(ballots: Sequence[tuple[object, Hashable | None]]) -> int:
    most, runner_up, *_ = *(count for _, count in _tally(ballots)), 0, 0
    return most - runner_up


def _write_all(turn: Turn, write: Callable[[Turn, int], Steps[T]], numbers: range) -> Steps[list[T]]:
    if len(numbers) == 1 or turn.model.batch_size == 1:
        finished = [_run(write(turn, number)) for number in numbers]
    else:
        finished = _run_together(turn, write, numbers)
    yield from (event for events, _ in finished for event in events if not isinstance(event, Draft))
    return [ballot for _, ballot in finished]


def _run_together(
    turn: Turn, write: Callable[[Turn, int], Steps[T]], numbers: range
) -> list[tuple[list[Event], T]]:
    """A model that batches also shares the prefix between sessions, so new ones cost nothing."""
    context = replace(turn.context, cancel=Signal())
    turns = [turn.but(context=context, sessions=defaultdict(turn.model.open_session)) for _ in numbers]
    with ThreadPoolExecutor(len(numbers)) as pool:
        running = [pool.submit(_run, write(each, n)) for each, n in zip(turns, numbers, strict=True)]
        try:
            while wait(running, _POLL_SECONDS).not_done:
                turn.context.raise_if_cancelled()
        finally:
            context.cancel.set()
    return [each.result() for each in running]


def _run(steps: Steps[T]) -> tuple[list[Event], T]:
    events = []
    while True:
        try:
            events.append(next(steps))
        except StopIteration as end:
            return events, end.value
