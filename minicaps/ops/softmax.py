"""Softmax and its logarithm."""

import numpy as np

from minicaps.kernels.reference import softmax as kernel
from minicaps.ops.checks import check_tensors
from minicaps.tensor import Tensor, record


def softmax(x: Tensor, axis: int = -1) -> Tensor:
    check_tensors("softmax", x)
    shares = kernel.softmax(x.data, axis)
    return record(shares, [x], lambda grad: [kernel.softmax_backward(shares, grad, axis)])


def log_softmax(x: Tensor, axis: int = -1) -> Tensor:
    """x − log Σ e^x, which stays finite where softmax itself rounds to 0."""
    check_tensors("log_softmax", x)
    shifted = x.data - x.data.max(axis, keepdims=True)
    y = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    return record(y, [x], lambda grad: [grad - np.exp(y) * grad.sum(axis, keepdims=True)])
