"""Threads that share out a job's tasks.

The caller works too, and waits only for tasks that have been begun. So a worker that is asleep, or whose core another
program has taken, delays little. Numba's own pools would wait for every thread at every layer.
"""

import ctypes
import functools
import struct
import threading
from typing import Any

from llvmlite import ir
from numba.core import types

from .compiler import I32, I64, call, compile_function, emit_prefetch, inlined, intrinsic

# Places on the board that the threads share. Each counter has cache lines of its own.
_TASK, _JOB, _THREADS, _UPCOMING, _UPCOMING_BYTES, _UNFINISHED, _SHARES, _LINE = 0, 1, 2, 3, 4, 16, 32, 16
_MOST_THREADS = 256
# Yields that an idle worker waits through before it sleeps: enough to bridge the gap between two layers.
_PATIENCE = 2000
# Checks after which a task that is still unfinished has probably lost its core.
_SPINS = 200_000
_NAP_MICROSECONDS = 50
# An idle worker fetches this much of its next weights into its cache, a little between any two looks for work.
_FETCHED_BYTES, _FETCHED_AT_ONCE = 2**19, 2**12

_BOARD = types.CPointer(types.int64)


@intrinsic
def _add(_: Any, counter: Any, amount: Any) -> Any:
    """Atomically. It returns the earlier value."""
    return types.int64(counter, types.int64), lambda _, builder, __, given: builder.atomic_rmw(
        "add", *given, "seq_cst"
    )


@intrinsic
def _read(_: Any, counter: Any) -> Any:
    return types.int64(counter), lambda _, builder, __, given: builder.load_atomic(given[0], "acquire", 8)


@intrinsic
def _write(_: Any, counter: Any, value: Any) -> Any:
    return types.int64(counter, types.int64), lambda _, builder, __, given: builder.atomic_rmw(
        "xchg", *given, "seq_cst"
    )


@intrinsic
def _perform(_: Any, task: Any, job: Any, index: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, given: Any) -> None:
        builder.call(
            builder.inttoptr(given[0], ir.FunctionType(ir.VoidType(), [I64, I64]).as_pointer()), given[1:]
        )

    return types.void(types.int64, types.int64, types.int64), emit


@intrinsic
def _fetch(_: Any, address: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, given: Any) -> None:
        emit_prefetch(builder, builder.inttoptr(given[0], I64.as_pointer()))

    return types.void(types.int64), emit


@intrinsic
def _yield_core(_: Any) -> Any:
    return types.int32(), lambda _, builder, *__: call(builder, "sched_yield", I32)


@intrinsic
def _nap(_: Any) -> Any:
    return types.int32(), lambda _, builder, *__: call(builder, "usleep", I32, I32(_NAP_MICROSECONDS))


@inlined
def _share(board: Any, thread: int) -> Any:
    """How many of a thread's tasks are unclaimed, and the index that they end at."""
    return board + _SHARES + thread * _LINE


@inlined
def _drain(board: Any, thread: int) -> None:
    """Its own share first, whose tasks read one stretch of memory, and then what is left of the others'."""
    threads, done = _read(board + _THREADS), 0
    for other in range(threads):
        share = _share(board, (thread + other) % threads)
        while _read(share) > 0:
            left = _add(share, -1)
            if left > 0:  # A claim keeps the job from ending, so the job is read only after one.
                _perform(board[_TASK], board[_JOB], share[1] - left)
                done += 1
    _add(board + _UNFINISHED, -done)


def _lead(
    board: Any, threads: int, job: int, first: int, first_count: int, second: int, second_count: int
) -> None:
    for task, count in ((first, first_count), (second, second_count)):
        if count == 1:
            _perform(task, job, 0)
            continue
        board[_TASK], board[_JOB], board[_THREADS] = task, job, threads
        _write(board + _UNFINISHED, count)
        for thread in range(threads):
            share = _share(board, thread)
            share[1] = count * (thread + 1) // threads
            _write(share, share[1] - count * thread // threads)
        _drain(board, 0)
        spins = 0
        while _read(board + _UNFINISHED):
            spins += 1
            if spins > _SPINS:
                _nap()


def _serve(board: Any, thread: int) -> None:
    waited = upcoming = place = end = 0
    while waited < _PATIENCE:
        if _read(_share(board, thread)) > 0:
            _drain(board, thread)
            waited = 0
        elif _read(board + _UPCOMING) != upcoming:
            upcoming, size = board[_UPCOMING], board[_UPCOMING_BYTES] // max(1, board[_THREADS])
            place = upcoming + size * thread
            end = place + min(size, _FETCHED_BYTES)
        elif place < end:
            for line in range(place, place + _FETCHED_AT_ONCE, 64):
                _fetch(line)
            place += _FETCHED_AT_ONCE
        else:
            _yield_core()
            waited += 1


class Pool:
    def __init__(self) -> None:
        long, pointer = ctypes.c_int64, ctypes.c_void_p
        self._compiled = (
            compile_function(_lead, types.void(_BOARD, *[types.int64] * 6)),
            compile_function(_serve, types.void(_BOARD, types.int64)),
        )
        self._lead = ctypes.CFUNCTYPE(None, pointer, long, pointer, *[long] * 4)(self._compiled[0].address)
        self._serve = ctypes.CFUNCTYPE(None, pointer, long)(self._compiled[1].address)
        self._board = (long * (_SHARES + _MOST_THREADS * _LINE))()
        self._in_use = threading.Lock()
        self._alarms: list[threading.Event] = []

    def run(
        self, job: tuple[Any, ...], threads: int, first: Any, count: int, second: Any = None, more: int = 0
    ) -> None:
        """`count` of the first task, and once those are done, `more` of the second."""
        stages = _layout(type(job)).pack(*job), first.address, count, second.address if second else 0, more
        with self._in_use:
            self._wake((threads := min(threads, _MOST_THREADS)) - 1)
            self._lead(self._board, threads, *stages)

    def expect(self, address: int, size: int) -> None:
        """The memory that a later job's tasks will read in order. Workers begin on it while Python runs."""
        self._board[_UPCOMING_BYTES], self._board[_UPCOMING] = size, address

    def _wake(self, workers: int) -> None:
        while len(self._alarms) < workers:
            self._alarms.append(threading.Event())
            threading.Thread(
                target=self._work, args=[len(self._alarms) - 1], name="kernel", daemon=True
            ).start()
        for alarm in self._alarms[:workers]:
            if not alarm.is_set():
                alarm.set()

    def _work(self, worker: int) -> None:
        while self._alarms[worker].wait():
            self._serve(self._board, worker + 1)
            self._alarms[worker].clear()


@functools.cache
def pool() -> Pool:
    return Pool()


@functools.cache
def _layout(job: type) -> struct.Struct:
    return struct.Struct("".join("d" if kind is float else "q" for kind in job.__annotations__.values()))
