"""One time step of an LSTM, after its matrix product."""

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import launch


def lstm_step(gates: Array, inputs: Array, words: Array, c_before: Array, c: Array, h: Array) -> None:
    launch("lstm_step", c.size, gates, c.shape[1], inputs, words, c_before, c, h)


def lstm_step_backward(gates: Array, c_before: Array, c: Array, dh: Array, dc: Array, dgates: Array) -> None:
    launch("lstm_step_backward", c.size, gates, c.shape[1], c_before, c, dh, dc, dgates)
