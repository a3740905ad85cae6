"""Put tensors together, and look rows up."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.ops.checks import check_indices, check_shapes, check_tensors
from minicaps.tensor import Tensor, record


def concatenate(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    check_tensors("concatenate", *tensors)
    try:
        joined = np.concatenate([x.data for x in tensors], axis)
    except ValueError:
        raise MinicapsError(f"concatenate: cannot join {[x.shape for x in tensors]} on axis {axis}") from None
    cuts = np.cumsum([x.shape[axis] for x in tensors])[:-1].tolist()
    return record(joined, tensors, lambda grad: np.split(grad, cuts, axis % joined.ndim))


def stack(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    check_tensors("stack", *tensors)
    if len({x.shape for x in tensors}) != 1 or not -tensors[0].ndim - 1 <= axis <= tensors[0].ndim:
        raise MinicapsError(f"stack: cannot stack {[x.shape for x in tensors]} on axis {axis}")
    return concatenate([x.reshape(np.expand_dims(x.data, axis).shape) for x in tensors], axis)


def embedding(table: Tensor, ids: ArrayLike) -> Tensor:
    """table [V, E], ids of any shape -> that shape + [E]."""
    check_shapes("embedding", may_be_empty="V", table=(table, "VE"))
    ids = check_indices("embedding", "ids", ids, len(table), ndim=None)
    kernels, (rows, width) = backend(), table.shape

    def backward(grad: Array) -> list[Array]:  # a look-up is a shifted sum with one tap
        return [kernels.shifted_sum_backward(ids.reshape(-1, 1), rows, grad.reshape(-1, width))[0]]

    return record(table.data[ids], [table], backward)
