"""One time step of an LSTM, after its matrix products. Both kernels work in place.

The four gates lie side by side as [n, 4H]: input i, forget f, candidate g, output o.
"""

import numpy as np

from minicaps.kernels import Array


def sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))  # 1 / (1 + e^−x), in a form that cannot overflow


def lstm_step(gates: Array, inputs: Array, words: Array, c_before: Array, c: Array, h: Array) -> None:
    """`gates` comes in as h_before·W and leaves activated. inputs[words] is x·W + bias. Fills c and h."""
    i, f, g, o = np.split(gates + inputs[words], 4, axis=1)
    i, f, g, o = sigmoid(i), sigmoid(f), np.tanh(g), sigmoid(o)
    c[:] = f * c_before + i * g
    h[:] = o * np.tanh(c)
    gates[:] = np.concatenate([i, f, g, o], axis=1)


def lstm_step_backward(gates: Array, c_before: Array, c: Array, dh: Array, dc: Array, dgates: Array) -> None:
    """Fills `dgates`, the gradient before the activations, and moves `dc` one step back in time."""
    i, f, g, o = np.split(gates, 4, axis=1)
    squeezed = np.tanh(c)
    dc += dh * o * (1 - squeezed**2)
    di = dc * g * i * (1 - i)
    df = dc * c_before * f * (1 - f)
    dg = dc * i * (1 - g**2)
    do = dh * squeezed * o * (1 - o)
    dgates[:] = np.concatenate([di, df, dg, do], axis=1)
    dc *= f
