"""The small matrix products inside fused kernels, and the softmax inside routing."""

from collections.abc import Callable

from numba.core.codegen import get_host_cpu_features

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import helper
from minicaps.kernels.cpu.exponential import exp
from minicaps.kernels.cpu.vectors import (
    LANES,
    filled,
    load,
    load_safe,
    maximum,
    stack_array,
    store,
    store_safe,
)

# AVX-512 has 32 registers of 16 floats. AVX2 and NEON have room for 8 such vectors.
MANY_REGISTERS = "+avx512f" in get_host_cpu_features()


def multiplier(name: str, height: int, width: int, safe: bool = False) -> Callable[..., None]:
    """Compile a product whose tile, `height` rows of `width` vectors, stays in registers while the depth runs by."""
    get, put = (load_safe, store_safe) if safe else (load, store)
    size = height * width

    def multiply(a: Array, b: Array, out: Array, columns: int, add: bool) -> None:
        """out = a @ b, or out += a @ b, on the first `columns` columns, rounded up to whole tiles."""
        tile, last = stack_array(out, size), len(a) - 1
        for first in range(0, len(a), height):
            for column in range(0, columns, width * LANES):
                # Past the end, the last row is done again: the same values go to the same place.
                for n in range(size):
                    row, at = min(first + n // width, last), column + n % width * LANES
                    store(tile, n, 0, get(out, row, at) if add else filled(out, 0))
                for k in range(a.shape[1]):
                    for n in range(size):
                        row, at = min(first + n // width, last), column + n % width * LANES
                        store(tile, n, 0, load(tile, n, 0) + a[row, k] * get(b, k, at))
                for n in range(size):
                    put(out, min(first + n // width, last), column + n % width * LANES, load(tile, n, 0))

    multiply.__qualname__ = name  # machine code is linked by name, so no two helpers may share one
    return helper(multiply)


multiply = multiplier("multiply", 8 if MANY_REGISTERS else 4, 1)  # the rows of b and out are whole vectors
multiply_safe = multiplier(
    "multiply_safe", 8 if MANY_REGISTERS else 4, 1, safe=True
)  # they are of any length


@helper
def clear(a: Array) -> None:
    for row in range(len(a)):
        for column in range(0, a.shape[1], LANES):
            store(a, row, column, filled(a, 0))


@helper
def softmax_over_parents(b: Array, children: int) -> None:
    """Logits [J, children] become couplings, in place. Each lane is one child, so lanes never mix."""
    for i in range(0, children, LANES):
        top = load(b, 0, i)
        for j in range(1, len(b)):
            top = maximum(top, load(b, j, i))
        mass = filled(b, 0)
        for j in range(len(b)):
            e = exp(load(b, j, i) - top)
            store(b, j, i, e)
            mass += e
        share = 1 / mass
        for j in range(len(b)):
            store(b, j, i, load(b, j, i) * share)


@helper
def softmax_over_parents_backward(c: Array, dc: Array, children: int) -> None:
    """dc becomes db = c · (dc − Σ_j c·dc), in place."""
    for i in range(0, children, LANES):
        average = filled(c, 0)
        for j in range(len(c)):
            average += load(c, j, i) * load(dc, j, i)
        for j in range(len(c)):
            store(dc, j, i, load(c, j, i) * (load(dc, j, i) - average))
