"""Lay arrays out for vector code: rows padded with zeros to whole vectors, which changes no result."""

from minicaps.kernels import Array, memory
from minicaps.kernels.cpu.compiling import kernel, plain
from minicaps.kernels.cpu.vectors import LANES
from minicaps.kernels.threads import run_slices


def whole_vectors(size: int) -> int:
    return -(-size // LANES) * LANES


def padded(x: Array, axes: int = 1) -> Array:
    """x with each of its last `axes` axes padded to whole vectors."""
    shape = (*x.shape[:-axes], *map(whole_vectors, x.shape[-axes:]))
    if shape == x.shape:
        return plain(x)
    wide = memory.zeros(shape, x.dtype)
    wide[tuple(map(slice, x.shape))] = x
    return wide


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
