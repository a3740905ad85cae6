"""reference/lstm.py with no padding: texts are sorted by length, so those still running are always the first few."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.runtime import threads
from minicaps.kernels.runtime.devices import beside


class _Schedule:
    """One thread's texts, longest first.

    Their tokens get the rows from `first_row` on, in the order of time. Rows from `zero_row` on are zero states.
    """

    def __init__(self, texts: Array, offsets: Array, first_row: int, zero_row: int) -> None:
        lengths = np.diff(offsets)[texts]
        time, rank = np.nonzero(np.arange(lengths.max(initial=0))[:, None] < lengths)
        running = np.bincount(time)
        starts = np.concatenate([[zero_row], first_row + np.cumsum(running) - running])  # after 0, 1, … words
        self.texts, self.tokens = texts, offsets[texts][rank] + time
        self.rows_before, self.last_rows = starts[time] + rank, starts[lengths] + np.arange(len(texts))
        self.steps = [
            (count, slice(before, before + count), slice(now, now + count))
            for count, (before, now) in zip(running.tolist(), pairwise(starts.tolist()), strict=True)
        ]


@dataclass(frozen=True)
class PackedLSTM:
    step: Callable[..., None]  # activates the gates, and fills c and h
    step_backward: Callable[..., None]  # fills dgates, and moves dc one step back in time
    times: Callable[
        [Array], Callable[[Array, Array], Any]
    ]  # times(w)(a, out) makes out = a @ w, for a few rows
    matmul: Callable[[Array, Array], Array]
    scatter_add: Callable[[Array, Array, int], Array]
    empty: Callable[[tuple[int, ...], Any], Array]
    part_count: Callable[[int, float], int]  # how many threads so much work is worth

    def forward(
        self, inputs: Array, weight: Array, offsets: Array, index: Array, for_backward: bool
    ) -> tuple[Array, Any]:
        tokens, longest_first = len(index), np.argsort(-np.diff(offsets), kind="stable")
        texts, (size, gate_size) = len(longest_first), weight.shape
        parts = self.part_count(texts // 8, tokens * weight.size / threads.MULTIPLY_ADDS_PER_ELEMENT)
        schedules: list[_Schedule] = []
        for part in range(parts):
            first_row = sum(len(schedule.tokens) for schedule in schedules)
            schedules.append(_Schedule(longest_first[part::parts], offsets, first_row, tokens))
        rows = index[np.concatenate([schedule.tokens for schedule in schedules])]
        rows_for_kernel = beside(inputs, rows)

        gates, last = self.empty((tokens, gate_size), weight.dtype), self.empty((texts, size), weight.dtype)
        h, c = (self.empty((tokens + texts, size), weight.dtype) for _ in range(2))  # after each token
        h[tokens:] = c[tokens:] = 0
        times_weight = self.times(weight)

        def run(schedule: _Schedule) -> None:
            for running, before, now in schedule.steps:
                # Gates that no backward pass will need go to the same rows each time, which stay in the cache.
                z = gates[now] if for_backward else gates[schedule.steps[0][2]][:running]
                times_weight(h[before], z)
                self.step(z, inputs, rows_for_kernel[now], c[before], c[now], h[now])
            last[schedule.texts] = h[schedule.last_rows]

        threads.run(run, schedules)
        return last, (schedules, rows, gates, h, c)

    def backward(self, inputs: Array, weight: Array, history: Any, grad: Array) -> tuple[Array, Array]:
        schedules, rows, gates, h, c = history
        dgates, times_transposed = self.empty(gates.shape, weight.dtype), self.times(weight.T)

        def run(schedule: _Schedule) -> None:
            dh = grad[schedule.texts].copy()  # in C order, whatever the gradient's
            dc = np.zeros_like(dh)
            for running, before, now in reversed(schedule.steps):
                self.step_backward(gates[now], c[before], c[now], dh[:running], dc[:running], dgates[now])
                times_transposed(dgates[now], dh[:running])

        threads.run(run, schedules)
        h_before = h[np.concatenate([schedule.rows_before for schedule in schedules])]
        return self.scatter_add(dgates, rows, len(inputs)), self.matmul(h_before.T, dgates)
