"""One thread pool for everything.

A BLAS pool and a kernel pool would spin against each other. So while our work runs, BLAS is held to one
thread, and matrix products and kernels alike are split over the pool below. Both release the GIL.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from minicaps.kernels import Array

Part = TypeVar("Part")
Result = TypeVar("Result")

# Work is counted in array elements touched. Less than this is done sooner than a thread can be woken.
MIN_WORK = 150_000
MULTIPLY_ADDS_PER_ELEMENT = 16  # a matrix product does about this many in the time of one element


@cache
def blas_libraries() -> list[Any]:
    """The BLAS libraries that can be held to one thread. Apple's Accelerate is not among them."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@cache
def thread_count() -> int:
    """As many as BLAS would use, so OMP_NUM_THREADS and joblib's limits apply to us too."""
    return int(min((blas.num_threads for blas in blas_libraries()), default=os.cpu_count() or 1))


class _Workers:
    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max(thread_count() - 1, 1), thread_name_prefix="minicaps")
        self.lock = threading.Lock()
        self.holders = 0
        self.users_limits: list[int] = []


_workers = cache(_Workers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.cache_clear)  # threads do not survive a fork


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The last holder to leave puts the user's setting back."""
    workers = _workers()
    with workers.lock:
        if workers.holders == 0:
            workers.users_limits = [blas.num_threads for blas in blas_libraries()]
            for blas in blas_libraries():
                blas.set_num_threads(1)
        workers.holders += 1
    try:
        yield
    finally:
        with workers.lock:
            workers.holders -= 1
            if workers.holders == 0:
                for blas, limit in zip(blas_libraries(), workers.users_limits, strict=True):
                    blas.set_num_threads(limit)


def run(task: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """`task` on each part, side by side. The calling thread takes the first."""
    if len(parts) == 1:
        return [task(parts[0])]
    others = [_workers().pool.submit(task, part) for part in parts[1:]]
    return [task(parts[0]), *(other.result() for other in others)]


def part_count(items: int, work: float) -> int:
    return max(1, min(thread_count(), items, int(work // MIN_WORK)))


def run_slices(task: Callable[[slice], Result], items: int, work: float) -> list[Result]:
    """Split `items` evenly over as many threads as the work is worth."""
    parts = part_count(items, work)
    return run(task, [slice(items * p // parts, items * (p + 1) // parts) for p in range(parts)])


def run_ranges(task: Callable[[slice], Result], ranges: Array, row_work: float) -> list[Result]:
    """Split (start, end) ranges of rows so that no two threads touch one row at the same time.

    Ranges that reach into a later thread's rows, like the last windows before a cut, wait for a second turn.
    """
    every = len(ranges) // 1024 + 1  # a sample is enough to share the work out
    rows_so_far = (ranges[::every, 1] - ranges[::every, 0] + 1).cumsum()
    parts = part_count(len(ranges), every * int(rows_so_far[-1]) * row_work) if len(ranges) else 1
    if parts == 1:
        return run(task, [slice(0, len(ranges))])
    cuts = every * np.searchsorted(rows_so_far, rows_so_far[-1] * np.arange(parts) / parts, side="right")
    now, later = [], []
    for first, last in pairwise([*cuts.tolist(), len(ranges)]):
        others_start = ranges[last:, 0].min(initial=np.iinfo(ranges.dtype).max)
        clashes = np.flatnonzero(ranges[first:last, 1] > others_start)
        safe = first + int(clashes[0]) if len(clashes) else last
        now.append(slice(first, safe))
        if safe < last:
            later.append(slice(safe, last))
    return run(task, now) + [task(part) for part in later]
