"""Recycle large arrays.

Every training step makes and drops arrays of about the same sizes. Memory fresh from the system costs a
page fault for every 4 KB, which adds up to a quarter of a step. So a block comes back here when its last
view is gone, and the next array reuses it.
"""

import math
import weakref

import numpy as np
from numpy.typing import DTypeLike

from minicaps.kernels import Array
from minicaps.kernels.runtime.threads import run_slices

SMALL = 2**17  # bytes; the C library recycles smaller arrays well by itself
MAX_IDLE = 2**30  # bytes kept for reuse, at most
CACHE_LINE = 64

_idle: dict[int, Array] = {}  # by id. One `pop` claims a block, so threads need no lock.


def empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `numpy.empty`."""
    count = math.prod(shape)
    size = count * np.dtype(dtype).itemsize
    if size < SMALL:
        return np.empty(shape, dtype)
    block = _claim(size + CACHE_LINE)
    flat = np.frombuffer(block.data, dtype, count, offset=-block.ctypes.data % CACHE_LINE)
    weakref.finalize(flat, _give_back, block).atexit = False  # every view of `flat` keeps it alive
    return flat.reshape(shape)


def zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    flat = empty((math.prod(shape),), dtype)
    run_slices(lambda part: flat[part].view(np.uint8).fill(0), flat.size, flat.size / 2)
    return flat.reshape(shape)


def release() -> None:
    """Hand the idle blocks back to the system."""
    _idle.clear()


def _claim(size: int) -> Array:
    blocks = list(_idle.copy().values())
    for block in reversed(blocks):  # the latest first: it may still be in the cache
        if size <= len(block) <= 1.5 * size and _idle.pop(id(block), None) is not None:
            return block
    if outgrown := [block for block in blocks if size / 2 < len(block) < size]:
        _idle.pop(id(outgrown[0]), None)
    return np.empty(size + size // 8, np.uint8)  # with room for a slightly larger batch


def _give_back(block: Array) -> None:
    _idle[id(block)] = block
    blocks = list(_idle.copy().values())
    excess = sum(map(len, blocks)) - MAX_IDLE
    while excess > 0:
        oldest = blocks.pop(0)
        _idle.pop(id(oldest), None)
        excess -= len(oldest)
