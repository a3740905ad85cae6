"""The LSTM: the loop over time, forward and backward. The gates are in kernels/reference/lstm.py."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.kernels.arithmetic import matmul
from minicaps.kernels.runtime import memory, threads
from minicaps.kernels.runtime.devices import array_module, to_backend, using_gpu
from minicaps.ops.checks import check_packing, check_shapes
from minicaps.tensor import Tensor, record


def lstm(
    x: Tensor,
    input_weight: Tensor,
    hidden_weight: Tensor,
    bias: Tensor,
    *,
    offsets: ArrayLike | None = None,
    index: ArrayLike | None = None,
) -> Tensor:
    """Each text's last state: x [B, L, E], weights [E, 4H] and [H, 4H], bias [4H] -> [B, H].

    The gates are input, forget, candidate and output, in that order. The packed form is that of `conv1d`.
    """
    packed = offsets is not None or index is not None
    check_shapes(
        "lstm",
        may_be_empty="BLT",
        x=(x, "TE" if packed else "BLE"),
        input_weight=(input_weight, "EG"),
        hidden_weight=(hidden_weight, "HG"),
        bias=(bias, "G"),
    )
    if len(bias) != 4 * len(hidden_weight):
        raise MinicapsError(f"lstm: needs hidden_weight [H, 4H], got {hidden_weight.shape}")
    if not packed:
        batch, size, features = x.shape
        x, offsets = x.reshape(batch * size, features), np.arange(batch + 1) * size
    offsets, index = check_packing("lstm", len(x), [] if offsets is None else offsets, index)
    return _recur(x @ input_weight + bias, hidden_weight, offsets, index)


class _Schedule:
    """One thread's texts, longest first. Those still running at any time are then the first few.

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


def _recur(inputs: Tensor, weight: Tensor, offsets: Array, index: Array) -> Tensor:
    kernels, x, w, (size, gate_size) = backend(), inputs.data, weight.data, weight.shape
    tokens, longest_first = len(index), np.argsort(-np.diff(offsets), kind="stable")
    work = tokens * w.size / threads.MULTIPLY_ADDS_PER_ELEMENT
    parts, empty = (
        (1, array_module().empty)
        if using_gpu()
        else (threads.part_count(len(longest_first) // 8, work), memory.empty)
    )
    schedules: list[_Schedule] = []
    for part in range(parts):
        first_row = sum(len(schedule.tokens) for schedule in schedules)
        schedules.append(_Schedule(longest_first[part::parts], offsets, first_row, tokens))
    words = index[np.concatenate([schedule.tokens for schedule in schedules])]
    words_for_kernel = to_backend(words)

    gates, last_states = empty((tokens, gate_size), w.dtype), empty((len(longest_first), size), w.dtype)
    h, c = (empty((tokens + len(longest_first), size), w.dtype) for _ in range(2))  # after each token
    h[tokens:] = c[tokens:] = 0

    def run_forward(schedule: _Schedule) -> None:
        for _, before, now in schedule.steps:
            np.matmul(h[before], w, out=gates[now])
            kernels.lstm_step(gates[now], x, words_for_kernel[now], c[before], c[now], h[now])
        last_states[schedule.texts] = h[schedule.last_rows]

    def backward(grad: Array) -> list[Array]:
        dgates, w_transposed = empty(gates.shape, w.dtype), w.T.copy()

        def run_backward(schedule: _Schedule) -> None:
            dh = grad[schedule.texts].copy()  # in C order, whatever the gradient's
            dc = np.zeros_like(dh)
            for running, before, now in reversed(schedule.steps):
                saved = gates[now], c[before], c[now]
                kernels.lstm_step_backward(*saved, dh[:running], dc[:running], dgates[now])
                np.matmul(dgates[now], w_transposed, out=dh[:running])

        with threads.one_blas_thread():
            threads.run(run_backward, schedules)
        dinputs, _ = kernels.shifted_sum_backward(words[:, None], len(x), dgates)
        h_before = h[np.concatenate([schedule.rows_before for schedule in schedules])]
        return [dinputs, matmul(h_before.T, dgates)]

    with threads.one_blas_thread():
        threads.run(run_forward, schedules)
    return record(last_states, [inputs, weight], backward)
