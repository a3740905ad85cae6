"""One thread pool for everything.

A BLAS pool and a kernel pool would spin against each other. So while our work runs, BLAS is held to one
thread, and matrix products and kernels alike are split over the pool below. Both release the GIL.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from queue import SimpleQueue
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
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def can_limit_blas() -> bool:
    """False for Apple's Accelerate."""
    return bool(_blas().lib_controllers)


class _Workers:
    """Threads that wait for jobs. `concurrent.futures` takes three times as long to hand one over."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.started = 0
        self.blas_lock = threading.Lock()

    def start(self, count: int) -> None:
        while self.started < count:
            threading.Thread(target=self._serve, name="minicaps", daemon=True).start()
            self.started += 1

    def _serve(self) -> None:
        _this_thread.count = (
            1  # a task that shared out its own work would wait for the thread that it occupies
        )
        while True:
            self.jobs.get()()


_workers = cache(_Workers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.cache_clear)  # threads do not survive a fork
_this_thread = threading.local()  # .count replaces BLAS's count, while that is held or inside a task


def thread_count() -> int:
    """As many as BLAS would use now, so OMP_NUM_THREADS and threadpoolctl's limits apply to us too."""
    if count := getattr(_this_thread, "count", 0):
        return int(count)
    if not can_limit_blas():
        asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        return (int(asked) if asked.isdecimal() else 0) or os.cpu_count() or 1
    with _workers().blas_lock:
        return int(min(library.num_threads for library in _blas().lib_controllers))


@contextmanager
def _counting(count: int) -> Iterator[None]:
    before, _this_thread.count = getattr(_this_thread, "count", 0), count
    try:
        yield
    finally:
        _this_thread.count = before


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. Only the thread that sets a limit can put it back, so threads take turns."""
    if getattr(_this_thread, "count", 0):
        yield
        return
    with _counting(thread_count()), _workers().blas_lock, _blas().limit(limits=1):
        yield


def run(task: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """`task` on each part, side by side. The calling thread takes the first."""
    if len(parts) == 1:
        return [task(parts[0])]
    results: list[Any] = [None] * len(parts)
    endings: SimpleQueue[BaseException | None] = SimpleQueue()

    def job(number: int) -> None:
        try:
            results[number] = task(parts[number])
            endings.put(None)
        except BaseException as error:
            endings.put(error)

    _workers().start(len(parts) - 1)
    for number in range(1, len(parts)):
        _workers().jobs.put(partial(job, number))
    with _counting(1):
        results[0] = task(parts[0])
    for _ in parts[1:]:
        if error := endings.get():
            raise error
    return results


def part_count(items: int, work: float) -> int:
    worth = min(items, int(work // MIN_WORK))
    return min(thread_count(), worth) if worth > 1 else 1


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
