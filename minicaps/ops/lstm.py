"""The LSTM. Its loop over time is in kernels/reference/lstm.py."""

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import backend
from minicaps.ops.checks import check_packing, check_shapes
from minicaps.tensor import Tensor, needs_grad, record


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
    inputs = x @ input_weight + bias  # the part of the gates that does not wait for h
    kernels, z, w = backend(x.data), inputs.data, hidden_weight.data
    last, history = kernels.lstm(z, w, offsets, index, needs_grad(inputs, hidden_weight))
    return record(last, [inputs, hidden_weight], lambda grad: kernels.lstm_backward(z, w, history, grad))
