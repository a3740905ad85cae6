"""The LSTM: the loop over time, forward and backward. The gates are in kernels/reference/lstm.py."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend, memory, threads
from minicaps.kernels.arithmetic import matmul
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
    """One thread's texts, longest first. Those still running at any time are then the first few."""

    def __init__(self, texts: Array, offsets: Array, first_row: int) -> None:
        lengths = np.diff(offsets)[texts]
        time, rank = np.nonzero(np.arange(lengths.max(initial=0))[:, None] < lengths)
        bounds = first_row + np.concatenate([[0], np.cumsum(np.bincount(time))])
        self.texts = texts
        self.tokens = offsets[texts][rank] + time  # in the order of time
        self.steps = [(end - start, slice(start, end)) for start, end in pairwise(bounds.tolist())]


def _recur(inputs: Tensor, weight: Tensor, offsets: Array, index: Array) -> Tensor:
    kernels, w, (size, gate_size), dtype = backend(), weight.data, weight.shape, weight.dtype
    longest_first = np.argsort(-np.diff(offsets), kind="stable")
    parts = threads.part_count(
        len(longest_first) // 8, len(index) * w.size / threads.MULTIPLY_ADDS_PER_ELEMENT
    )
    schedules: list[_Schedule] = []
    for part in range(parts):
        schedules.append(
            _Schedule(longest_first[part::parts], offsets, sum(len(s.tokens) for s in schedules))
        )
    words = index[np.concatenate([schedule.tokens for schedule in schedules])]

    # One row a token, in the schedules' order
    gates = memory.empty((len(words), gate_size), dtype)
    h_before, c_before, c_after = (memory.empty((len(words), size), dtype) for _ in range(3))
    last_states = memory.empty((len(longest_first), size), dtype)

    def run_forward(schedule: _Schedule) -> None:
        h = np.zeros((len(schedule.texts), size), dtype)
        c = np.zeros_like(h)
        for running, rows in schedule.steps:
            h_before[rows], c_before[rows] = h[:running], c[:running]
            np.matmul(h[:running], w, out=gates[rows])
            c = c_after[rows]
            kernels.lstm_step(gates[rows], inputs.data, words[rows], c_before[rows], c, h[:running])
        last_states[schedule.texts] = h

    def backward(grad: Array) -> list[Array]:
        dgates, w_transposed = memory.empty(gates.shape, gates.dtype), w.T.copy()

        def run_backward(schedule: _Schedule) -> None:
            dh = np.ascontiguousarray(grad[schedule.texts])
            dc = np.zeros_like(dh)
            for running, rows in reversed(schedule.steps):
                saved = gates[rows], c_before[rows], c_after[rows]
                kernels.lstm_step_backward(*saved, dh[:running], dc[:running], dgates[rows])
                np.matmul(dgates[rows], w_transposed, out=dh[:running])

        with threads.one_blas_thread():
            threads.run(run_backward, schedules)
        dinputs, _ = kernels.shifted_sum_backward(words[:, None], len(inputs), dgates)
        return [dinputs, matmul(h_before.T, dgates)]

    with threads.one_blas_thread():
        threads.run(run_forward, schedules)
    return record(last_states, [inputs, weight], backward)
