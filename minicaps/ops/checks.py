"""Argument checks. Compiled kernels trust their inputs, so every shape and index is checked here first."""

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import to_host
from minicaps.tensor import Tensor, check_tensors


def check_shapes(op: str, may_be_empty: str = "", **arguments: tuple[Tensor, str]) -> None:
    """Each argument is (tensor, its axes as letters). One letter means one size, all through the op."""
    check_tensors(op, *(x for x, _ in arguments.values()))
    sizes: dict[str, int] = {}
    for x, axes in arguments.values():
        if x.ndim != len(axes) or any(
            sizes.setdefault(axis, size) != size or (size == 0 and axis not in may_be_empty)
            for axis, size in zip(axes, x.shape, strict=True)
        ):
            wanted = ", ".join(f"{name} [{', '.join(axes)}]" for name, (_, axes) in arguments.items())
            given = ", ".join(f"{name} {x.shape}" for name, (x, _) in arguments.items())
            raise MinicapsError(f"{op}: needs {wanted}, got {given}")


def check_count(op: str, name: str, value: int) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise MinicapsError(f"{op}: {name} must be a whole number of at least 1, got {value!r}")
    return int(value)


def check_indices(op: str, name: str, values: ArrayLike, limit: int, ndim: int | None = 1) -> Array:
    """A private int64 copy, on the host, of whole numbers from 0 to limit − 1."""
    array = to_host(values)
    if (array.size and array.dtype.kind not in "iu") or ndim not in (None, array.ndim):
        wanted = "integers" if ndim is None else f"a {ndim}-D array of integers"
        raise MinicapsError(f"{op}: {name} must be {wanted}, got {array.dtype} {array.shape}")
    if array.size and not 0 <= array.min() <= array.max() < limit:
        raise MinicapsError(f"{op}: {name} must lie in 0..{limit - 1}, got {array.min()}..{array.max()}")
    return array.astype(np.int64, order="C")


def check_ranges(op: str, ranges: ArrayLike, rows: int) -> Array:
    checked = check_indices(op, "ranges", ranges, rows + 1, ndim=2)
    if checked.shape[1] != 2 or (checked[:, 0] > checked[:, 1]).any():
        raise MinicapsError(f"{op}: ranges must be [N, 2] pairs with start <= end, got shape {checked.shape}")
    return checked


def check_packing(op: str, rows: int, offsets: ArrayLike, index: ArrayLike | None) -> tuple[Array, Array]:
    """Token t of a packed batch is row index[t], and text b has the tokens offsets[b]:offsets[b + 1]."""
    index = np.arange(rows) if index is None else check_indices(op, "index", index, rows)
    offsets = check_indices(op, "offsets", offsets, len(index) + 1)
    if not len(offsets) or offsets[0] != 0 or offsets[-1] != len(index) or (np.diff(offsets) < 0).any():
        raise MinicapsError(f"{op}: offsets must rise from 0 to the number of tokens, {len(index)}")
    return offsets, index
