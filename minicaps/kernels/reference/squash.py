"""Squash: keep a vector's direction, and bring its length n to n² / (k + n²), between 0 and 1."""

from typing import Any

import numpy as np

from minicaps.kernels import Array


def length(s: Array) -> Array:
    """|s| over the last axis, which is kept. In float64, where a long float32 vector's square still fits."""
    n: Array = np.sqrt(np.square(s, dtype=np.float64).sum(-1, keepdims=True))
    return n


def squash(s: Array, k: float) -> Array:
    """v = s · n / (k + n²). Nothing is divided by n, so the zero vector needs no epsilon."""
    n = length(s)
    v: Array = s * (n / (k + n**2))
    return v.astype(s.dtype)


def squash_backward(s: Array, k: float, dv: Array) -> tuple[Array, Any]:
    """With v = f(n)·s and dn/ds = s/n:  ds = f·dv + f′·(s·dv)·s/n.  Also returns dk."""
    n = length(s)
    f = n / (k + n**2)
    df_dn = (k - n**2) / (k + n**2) ** 2
    df_dk = -f / (k + n**2)
    df = np.multiply(s, dv, dtype=np.float64).sum(-1, keepdims=True)
    direction = s / np.where(n > 0, n, 1)  # 0 at the zero vector, where the gradient is exactly 0
    ds = f * dv + df * df_dn * direction
    return ds.astype(s.dtype), float((df * df_dk).sum())
