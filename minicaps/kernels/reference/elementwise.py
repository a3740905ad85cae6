"""ReLU and dropout. Each only lets values through or not, so one kernel serves both directions."""

import numpy as np

from minicaps.kernels import Array

# Odd constants that mix the bits of a counter well (those of MurmurHash3's last step).
MIX_1, MIX_2 = np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35)


def keep_where_positive(values: Array, gate: Array) -> Array:
    """ReLU is this of (x, x), and its gradient this of (grad, x). A NaN is let through, to be noticed."""
    return np.where(gate <= 0, 0, values)


def dropout(x: Array, rate: float, seed: int) -> Array:
    """Zero a share `rate` of x and scale up the rest.

    Each element's draw is a hash of its position and the seed. So no mask is stored, and every backend
    drops the same elements.
    """
    bits = np.arange(x.size, dtype=np.uint32).reshape(x.shape) + np.uint32(seed)
    bits = (bits ^ (bits >> 16)) * MIX_1
    bits = (bits ^ (bits >> 13)) * MIX_2
    return np.where(bits >= int(rate * 2**32), x * (1 / (1 - rate)), 0)
