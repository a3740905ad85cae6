"""Softmax and its logarithm."""

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels.arithmetic import kernels_for
from minicaps.kernels.reference.softmax import log_softmax as log_softmax_kernel
from minicaps.kernels.reference.softmax import log_softmax_backward
from minicaps.ops.elementwise import exp, log
from minicaps.tensor import Tensor, check_tensors, record


def _check_axis(op: str, x: Tensor, axis: int) -> None:
    check_tensors(op, x)
    if not -x.ndim <= axis < x.ndim or x.shape[axis] == 0:
        raise MinicapsError(f"{op}: shape {x.shape} has nothing along axis {axis}")


def softmax(x: Tensor, axis: int = -1) -> Tensor:
    _check_axis("softmax", x, axis)
    kernels = kernels_for(x.data)
    shares = kernels.softmax(x.data, axis)
    return record(shares, [x], lambda grad: [kernels.softmax_backward(shares, grad, axis)])


def log_softmax(x: Tensor, axis: int = -1) -> Tensor:
    """x − log Σ e^x, which stays finite where softmax itself rounds to 0."""
    _check_axis("log_softmax", x, axis)
    y = log_softmax_kernel(x.data, axis)
    return record(y, [x], lambda grad: [log_softmax_backward(y, grad, axis)])


def logsumexp(x: Tensor, axis: int = -1, keepdims: bool = False) -> Tensor:
    """log Σ e^x, with no overflow."""
    _check_axis("logsumexp", x, axis)
    top = x.data.max(axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)  # a constant: the shift cancels
    kept = log(exp(x - top).sum(axis, keepdims=True)) + top
    return kept if keepdims else kept.sum(axis)
