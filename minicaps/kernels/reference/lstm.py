"""The LSTM: a loop over time, forward and backward.  Axes: b text, t time, h hidden unit.

The four gates lie side by side as [B, 4H]: input i, forget f, candidate g, output o.
"""

from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.reference.ranges import gather, rows_of, scatter_add


def sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))  # 1 / (1 + e^−x), in a form that cannot overflow


def lstm(inputs: Array, weight: Array, offsets: Array, index: Array, for_backward: bool) -> tuple[Array, Any]:
    """inputs[index[n]] is x·W + bias for token n; weight [H, 4H] -> each text's last h [B, H], and the history."""
    tokens = rows_of(np.stack([offsets[:-1], offsets[1:]], axis=1))  # [B, T]
    rows = np.append(index, -1)[tokens]  # −1 after a text's end
    x = gather(inputs, rows)  # [B, T, 4H]
    h = c = np.zeros((len(x), len(weight)), weight.dtype)
    steps = []
    for t in range(x.shape[1]):
        i, f, g, o = np.split(x[:, t] + h @ weight, 4, axis=1)
        i, f, g, o = sigmoid(i), sigmoid(f), np.tanh(g), sigmoid(o)
        c_before, h_before = c, h
        c = f * c + i * g
        h = np.where(rows[:, t, None] >= 0, o * np.tanh(c), h)  # a text that has ended keeps its h
        steps.append((i, f, g, o, c, c_before, h_before))
    return h, (rows, steps) if for_backward else None


def lstm_backward(inputs: Array, weight: Array, history: Any, grad: Array) -> tuple[Array, Array]:
    """The same lines, last to first. Returns dinputs and dweight."""
    rows, steps = history
    dx, dweight = np.zeros((*rows.shape, weight.shape[1]), weight.dtype), np.zeros_like(weight)
    dh, dc = grad, np.zeros_like(grad)
    for t, (i, f, g, o, c, c_before, h_before) in reversed(list(enumerate(steps))):
        running = rows[:, t, None] >= 0
        # h = o · tanh(c)
        do = running * dh * np.tanh(c)
        dc = dc + running * dh * o * (1 - np.tanh(c) ** 2)
        # c = f · c + i · g
        di, df, dg, dc = dc * g, dc * c_before, dc * i, dc * f
        # the gates' activations
        dx[:, t] = np.hstack([di * i * (1 - i), df * f * (1 - f), dg * (1 - g**2), do * o * (1 - o)])
        # gates = x + h @ weight
        dweight += h_before.T @ dx[:, t]
        dh = np.where(running, dx[:, t] @ weight.T, dh)
    return scatter_add(dx, rows, len(inputs)), dweight
