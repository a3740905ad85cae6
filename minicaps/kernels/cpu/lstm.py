"""An LSTM step's four gates and its state, in one pass. The loop over time is in common/lstm.py."""

from collections.abc import Callable
from functools import partial

from minicaps.kernels import Array
from minicaps.kernels.common.lstm import PackedLSTM
from minicaps.kernels.cpu.arithmetic import matmul
from minicaps.kernels.cpu.compiling import kernel
from minicaps.kernels.cpu.exponential import sigmoid, tanh
from minicaps.kernels.cpu.gather import scatter_add
from minicaps.kernels.cpu.layout import padded
from minicaps.kernels.cpu.tiles import multiply_safe
from minicaps.kernels.cpu.vectors import LANES, load_safe, store_safe
from minicaps.kernels.runtime import memory, threads


@kernel
def _step(gates: Array, inputs: Array, words: Array, c_before: Array, c: Array, h: Array) -> None:
    for n in range(len(gates)):
        z, x = gates[n], inputs[words[n]]  # [4, H]
        for m in range(0, h.shape[1], LANES):
            i = sigmoid(load_safe(z, 0, m) + load_safe(x, 0, m))
            f = sigmoid(load_safe(z, 1, m) + load_safe(x, 1, m))
            g = tanh(load_safe(z, 2, m) + load_safe(x, 2, m))
            o = sigmoid(load_safe(z, 3, m) + load_safe(x, 3, m))
            cell = f * load_safe(c_before, n, m) + i * g
            store_safe(c, n, m, cell)
            store_safe(h, n, m, o * tanh(cell))
            store_safe(z, 0, m, i)
            store_safe(z, 1, m, f)
            store_safe(z, 2, m, g)
            store_safe(z, 3, m, o)


@kernel
def _step_backward(gates: Array, c_before: Array, c: Array, dh: Array, dc: Array, dgates: Array) -> None:
    for n in range(len(gates)):
        z, dz = gates[n], dgates[n]
        for m in range(0, c.shape[1], LANES):
            i, f, g, o = load_safe(z, 0, m), load_safe(z, 1, m), load_safe(z, 2, m), load_safe(z, 3, m)
            squeezed, dhidden = tanh(load_safe(c, n, m)), load_safe(dh, n, m)
            dcell = load_safe(dc, n, m) + dhidden * o * (1 - squeezed * squeezed)
            store_safe(dz, 0, m, dcell * g * i * (1 - i))
            store_safe(dz, 1, m, dcell * load_safe(c_before, n, m) * f * (1 - f))
            store_safe(dz, 2, m, dcell * i * (1 - g * g))
            store_safe(dz, 3, m, dhidden * squeezed * o * (1 - o))
            store_safe(dc, n, m, dcell * f)


def _by_gate(x: Array) -> Array:
    return x.reshape(len(x), 4, x.shape[1] // 4)


def lstm_step(gates: Array, inputs: Array, words: Array, c_before: Array, c: Array, h: Array) -> None:
    _step(_by_gate(gates), _by_gate(inputs), words, c_before, c, h)


def lstm_step_backward(gates: Array, c_before: Array, c: Array, dh: Array, dc: Array, dgates: Array) -> None:
    _step_backward(_by_gate(gates), c_before, c, dh, dc, _by_gate(dgates))


@kernel
def _multiply(w: Array, a: Array, out: Array) -> None:
    multiply_safe(a, w, out, out.shape[1], False)


def _times(weight: Array) -> Callable[[Array, Array], None]:
    """One time step's product is small, and BLAS would lay the weights out again for each."""
    return partial(_multiply, padded(weight))


PACKED_LSTM = PackedLSTM(
    lstm_step, lstm_step_backward, _times, matmul, scatter_add, memory.empty, threads.part_count
)
