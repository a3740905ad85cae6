"""Lay arrays out for vector code: rows padded with zeros to whole vectors, which changes no result."""

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import contiguous, kernel
from minicaps.kernels.cpu.vectors import LANES, load_safe, store
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run_slices


def whole_vectors(size: int) -> int:
    return -(-size // LANES) * LANES


@kernel
def _pad(x: Array, out: Array) -> None:
    for row in range(len(x)):
        for column in range(0, x.shape[1], LANES):
            store(out, row, column, load_safe(x, row, column))


def padded(x: Array) -> Array:
    """x with its last axis padded to whole vectors."""
    width = whole_vectors(x.shape[-1])
    if width == x.shape[-1]:
        return contiguous(x)
    rows = contiguous(x).reshape(-1, x.shape[-1])
    out = memory.empty((len(rows), width), x.dtype)
    run_slices(lambda part: _pad(rows[part], out[part]), len(rows), out.size)
    return out.reshape(*x.shape[:-1], width)


@kernel
def _transpose(x: Array, start: int, stop: int, out: Array) -> None:
    for first in range(start, stop, LANES):  # a few rows at a time, which stay in the cache
        block = x[first : min(first + LANES, stop)]
        for d in range(x.shape[1]):
            line = out[d, first:]
            for i in range(len(block)):
                line[i] = block[i, d]


def transposed(x: Array) -> Array:
    """x.T, with room after the last column to load a whole vector."""
    width = (whole_vectors(len(x)) + LANES) | LANES  # an odd number of vectors: rows get different cache sets
    out = memory.empty((x.shape[1], width), x.dtype)
    out[:, len(x) :] = 0
    run_slices(lambda part: _transpose(x, part.start, part.stop, out), len(x), 2 * x.size)
    return out
