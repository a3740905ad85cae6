"""Squash in one pass over each row."""

import math

import numpy as np

from minicaps.kernels import Array, memory
from minicaps.kernels.cpu.compiling import helper, kernel, plain
from minicaps.kernels.cpu.vectors import LANES, filled, load_safe, store_safe, total
from minicaps.kernels.threads import run_slices


@helper
def _squared_length(s: Array, row: int) -> float:
    squares = filled(s, 0)
    for o in range(0, s.shape[1], LANES):
        squares += load_safe(s, row, o) * load_safe(s, row, o)
    n2 = float(np.float64(total(squares)))
    if n2 == math.inf:  # too long for float32: again in float64
        n2 = 0.0
        for o in range(s.shape[1]):
            n2 += np.float64(s[row, o]) * s[row, o]
    return n2


@kernel
def squash_rows(s: Array, k: float, v: Array) -> None:
    for row in range(len(s)):
        n2 = _squared_length(s, row)
        f = math.sqrt(n2) / (k + n2)
        for o in range(0, s.shape[1], LANES):
            store_safe(v, row, o, f * load_safe(s, row, o))


@kernel
def squash_rows_backward(s: Array, k: float, dv: Array, ds: Array) -> float:
    """Fills ds, which may be dv itself, and returns dk."""
    dk = 0.0
    for row in range(len(s)):
        n2 = _squared_length(s, row)
        products = filled(s, 0)
        for o in range(0, s.shape[1], LANES):
            products += load_safe(s, row, o) * load_safe(dv, row, o)
        df = total(products)
        n = math.sqrt(n2)
        inverse = 1 / (k + n2)
        f = n * inverse
        along = df * (k - n2) * inverse * inverse / n if n > 0 else 0.0  # df · f′ / n
        dk -= df * f * inverse
        for o in range(0, s.shape[1], LANES):
            store_safe(ds, row, o, f * load_safe(dv, row, o) + along * load_safe(s, row, o))
    return dk


def _rows(x: Array) -> Array:
    return plain(x).reshape(-1, x.shape[-1])


def squash(s: Array, k: float) -> Array:
    rows = _rows(s)
    v = memory.empty(rows.shape, rows.dtype)
    run_slices(lambda part: squash_rows(rows[part], k, v[part]), len(rows), 2 * s.size)
    return v.reshape(s.shape)


def squash_backward(s: Array, k: float, dv: Array) -> tuple[Array, float]:
    rows, dv = _rows(s), _rows(dv)
    ds = memory.empty(rows.shape, rows.dtype)
    dks = run_slices(
        lambda part: squash_rows_backward(rows[part], k, dv[part], ds[part]), len(rows), 3 * s.size
    )
    return ds.reshape(s.shape), sum(dks)
