"""Squash, 16 rows at a time, so that their 16 factors are worked out together.

The factor n / (k + n²) is written 1 / (k/n + n), which cannot overflow, and is exactly 0 at n = 0.
"""

import math

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import contiguous, inlined, kernel
from minicaps.kernels.cpu.vectors import (
    LANES,
    Vector,
    filled,
    load,
    load_safe,
    maximum,
    stack_array,
    store,
    store_safe,
    total,
)
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run_slices

TINY = 1e-30  # divides in place of a length of 0, where the numerator is 0 too


@inlined
def _dot(scale: float, a: Array, b: Array, row: int) -> float:
    products = scale * load_safe(a, row, 0) * load_safe(b, row, 0)
    for o in range(LANES, a.shape[1], LANES):
        products += scale * load_safe(a, row, o) * load_safe(b, row, o)
    return total(products)  # type: ignore[no-any-return]


@inlined
def _length(s: Array, row: int) -> float:
    n = math.sqrt(_dot(1, s, s, row))
    if n == math.inf or n < 1e-15:  # its square is too large or too small for float32
        squares = 0.0
        for o in range(s.shape[1]):
            squares += np.float64(s[row, o]) * s[row, o]
        n = s.dtype.type(math.sqrt(squares))
    return n


@inlined
def _put(out: Array, row: int, column: int, x: Vector) -> None:
    """A whole vector is stored sooner than part of one. What spills over is overwritten with the next rows."""
    if (len(out) - row) * out.shape[1] - column >= LANES:
        store(out, row, column, x)
    else:
        store_safe(out, row, column, x)


@kernel
def squash_rows(s: Array, k: float, v: Array) -> None:
    lanes = stack_array(s, 2)
    for first in range(0, len(s), LANES):
        count = min(LANES, len(s) - first)
        for r in range(count):
            lanes[0, r] = _length(s, first + r)
        n = load(lanes, 0, 0)
        store(lanes, 1, 0, 1 / (k / n + n))
        for r in range(count):
            for o in range(0, s.shape[1], LANES):
                _put(v, first + r, o, lanes[1, r] * load_safe(s, first + r, o))


@kernel
def squash_rows_backward(s: Array, k: float, dv: Array, ds: Array) -> float:
    """Fills ds and returns dk. If rows are whole vectors, ds may be dv itself."""
    lanes, dk = stack_array(s, 2), 0.0
    for first in range(0, len(s), LANES):
        count = min(LANES, len(s) - first)
        store(lanes, 0, 0, filled(s, 0))
        for r in range(count):
            lanes[0, r] = _length(s, first + r)
        n = load(lanes, 0, 0)
        f, over_n = 1 / (k / n + n), 1 / maximum(n, TINY)
        store(lanes, 1, 0, over_n)
        for r in range(count):
            lanes[1, r] = _dot(lanes[1, r], s, dv, first + r)  # df / n: df itself could overflow
        common = load(lanes, 1, 0) * f
        dk -= total(common * f)
        store(lanes, 0, 0, f)
        store(lanes, 1, 0, common * over_n * (1 - 2 * n * f))  # df · f′ / n
        for r in range(count):
            row = first + r
            for o in range(0, s.shape[1], LANES):
                _put(ds, row, o, lanes[0, r] * load_safe(dv, row, o) + lanes[1, r] * load_safe(s, row, o))
    return dk


def _rows(x: Array) -> Array:
    return contiguous(x).reshape(-1, x.shape[-1])


def squash(s: Array, k: float) -> Array:
    rows = _rows(s)
    v = memory.empty(rows.shape, rows.dtype)
    run_slices(lambda part: squash_rows(rows[part], k, v[part]), len(rows), s.size + LANES * len(rows))
    return v.reshape(s.shape)


def squash_backward(s: Array, k: float, dv: Array) -> tuple[Array, float]:
    rows, dv = _rows(s), _rows(dv)
    ds = memory.empty(rows.shape, rows.dtype)

    def task(part: slice) -> float:
        return squash_rows_backward(rows[part], k, dv[part], ds[part])

    return ds.reshape(s.shape), sum(run_slices(task, len(rows), 2 * (s.size + LANES * len(rows))))


@kernel
def _lengths(s: Array, n: Array) -> None:
    for row in range(len(s)):
        n[row] = _length(s, row)


def length(s: Array) -> Array:
    rows = _rows(s)
    n = memory.empty((len(rows),), rows.dtype)
    run_slices(lambda part: _lengths(rows[part], n[part]), len(rows), s.size)
    return n.reshape(*s.shape[:-1], 1)
