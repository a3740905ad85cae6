"""One time step of an LSTM, after its matrix product. The loop over time is in common/lstm.py."""

from collections.abc import Callable

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.common.lstm import PackedLSTM
from minicaps.kernels.gpu.gather import scatter_add
from minicaps.kernels.gpu.launching import contiguous, empty, launch


def lstm_step(gates: Array, inputs: Array, words: Array, c_before: Array, c: Array, h: Array) -> None:
    launch("lstm_step", c.size, gates, c.shape[1], contiguous(inputs), words, c_before, c, h)


def lstm_step_backward(gates: Array, c_before: Array, c: Array, dh: Array, dc: Array, dgates: Array) -> None:
    launch("lstm_step_backward", c.size, gates, c.shape[1], c_before, c, dh, dc, dgates)


def _times(weight: Array) -> Callable[[Array, Array], Array]:
    whole = contiguous(weight)
    return lambda a, out: np.matmul(a, whole, out=out)


PACKED_LSTM = PackedLSTM(
    lstm_step, lstm_step_backward, _times, np.matmul, scatter_add, empty, lambda texts, work: 1
)
