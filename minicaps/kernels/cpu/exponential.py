"""exp, sigmoid and tanh of a vector. The C library's exp takes one number at a time."""

from typing import Any

from numba import types
from numba.extending import overload

from minicaps.kernels.cpu.compiling import inlined
from minicaps.kernels.cpu.vectors import library_exp, maximum, minimum, two_to_the_low_bits

LOG2_E = 1.4426950408889634
LN2_HIGH, LN2_LOW = 355 / 512, 0.6931471805599453 - 355 / 512  # in two parts, so that n·LN2_HIGH is exact
# Floats this large have no fraction bits. Adding it rounds, and leaves n + 127 (a biased exponent) at the end.
ROUNDER = 1.5 * 2**23 + 127


def _polynomial_exp(x: Any) -> Any:
    """e^x = 2^n · e^r, with n whole and |r| ≤ ln 2 / 2, where eight Taylor terms are exact in float32."""
    x = minimum(maximum(x, -80.0), 80.0)
    rounded = x * LOG2_E + ROUNDER
    n = rounded - ROUNDER
    r = x - n * LN2_HIGH - n * LN2_LOW
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))
    return two_to_the_low_bits(rounded) * (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * tail))))


def _exact_exp(x: Any) -> Any:
    return library_exp(x)


def exp(x: Any) -> Any:
    raise TypeError("only for use inside a kernel")


overload(exp, jit_options={"forceinline": True}, strict=False)(
    lambda x: _polynomial_exp if x.dtype == types.float32 else _exact_exp
)


@inlined
def sigmoid(x: Any) -> Any:
    return 1 / (1 + exp(0 - x))


@inlined
def tanh(x: Any) -> Any:
    return 2 * sigmoid(2 * x) - 1
