"""Put tensors together, pad them, and look rows up."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import backend
from minicaps.kernels.runtime.devices import beside, zeros_beside
from minicaps.ops.checks import check_indices, check_shapes
from minicaps.tensor import Tensor, check_tensors, record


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
    scatter_add, (rows, width) = backend(table.data).scatter_add, table.shape
    looked_up = table.data.take(beside(table.data, ids), axis=0)
    return record(
        looked_up, [table], lambda grad: [scatter_add(grad.reshape(-1, width), ids.reshape(-1), rows)]
    )


def pad(x: Tensor, widths: ArrayLike, value: float = 0.0) -> Tensor:
    """As `numpy.pad` with a constant: `widths` is a pair (before, after) for each axis, or one for all."""
    check_tensors("pad", x)
    sizes = check_indices("pad", "widths", widths, 2**31, ndim=None)
    if sizes.shape not in ((), (1,), (2,), (1, 2), (x.ndim, 2)):
        raise MinicapsError(
            f"pad: shape {x.shape} needs {x.ndim} pairs (before, after), got {sizes.tolist()}"
        )
    sizes = np.broadcast_to(sizes, (x.ndim, 2))
    inside = tuple(slice(before, before + size) for before, size in zip(sizes[:, 0], x.shape, strict=True))
    padded = zeros_beside(x.data, tuple((sizes.sum(axis=1) + x.shape).tolist())) + float(value)
    padded[inside] = x.data
    return record(padded, [x], lambda grad: [grad[inside]])
