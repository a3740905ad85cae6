"""ReLU and dropout, each in one pass."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import contiguous, kernel
from minicaps.kernels.reference.elementwise import MIX_1, MIX_2
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run_slices


@kernel
def _keep(values: Array, gate: Array, out: Array) -> None:
    for n in range(len(out)):
        value = values[n]
        out[n] = np.float32(0) if gate[n] <= 0 else value


@kernel
def _drop(x: Array, first: int, threshold: int, scale: float, out: Array) -> None:
    for n in range(len(out)):
        bits = np.uint32(first + n)  # Numba widens each result to 64 bits, hence the casts
        bits = np.uint32((bits ^ (bits >> 16)) * MIX_1)
        bits = np.uint32((bits ^ (bits >> 13)) * MIX_2)
        kept = x[n] * scale
        out[n] = kept if bits >= np.uint32(threshold) else np.float32(0)


def keep_where_positive(values: Array, gate: Array) -> Array:
    flat, gate = contiguous(values).reshape(-1), contiguous(gate).reshape(-1)
    out = memory.empty(flat.shape, flat.dtype)
    run_slices(lambda part: _keep(flat[part], gate[part], out[part]), out.size, out.size)
    return out.reshape(values.shape)


def dropout(x: Array, rate: float, seed: int) -> Array:
    flat, threshold, scale = contiguous(x).reshape(-1), int(rate * 2**32), x.dtype.type(1 / (1 - rate))
    out = memory.empty(flat.shape, flat.dtype)
    run_slices(lambda part: _drop(flat[part], seed + part.start, threshold, scale, out[part]), x.size, x.size)
    return out.reshape(x.shape)
