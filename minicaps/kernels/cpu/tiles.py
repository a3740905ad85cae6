"""The small matrix products inside fused kernels, and the softmax inside routing."""

from collections.abc import Callable
from typing import Any

from numba.core.codegen import get_host_cpu_features

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import helper, inlined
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

# Tiles as (rows, vectors). AVX-512 has 32 registers of 16 floats; AVX2 and NEON have room for 8 such vectors.
WIDE, NARROW = ((6, 4), (8, 1)) if "+avx512f" in get_host_cpu_features() else ((6, 1), (4, 1))
Product = Callable[[Array, Array, Array, int, bool], None]


def _named(name: str, function: Any) -> Any:
    function.__qualname__ = name  # machine code is linked by name, so no two helpers may share one
    return function


def _tiles(name: str, height: int, width: int, get: Any, put: Any) -> Any:
    size = height * width

    def tiles(a: Array, b: Array, out: Array, column: int, add: bool) -> None:
        """One panel of columns. Each tile of it stays in registers while the depth runs by."""
        tile, last = stack_array(out, size), len(a) - 1
        for first in range(0, len(a), height):
            # Past the end, the last row is done again: the same values go to the same place.
            for n in range(size):
                row, at = min(first + n // width, last), column + n % width * LANES
                store(tile, n, 0, get(out, row, at) if add else filled(out, 0))
            for k in range(a.shape[1]):
                for n in range(size):
                    row, at = min(first + n // width, last), column + n % width * LANES
                    store(tile, n, 0, load(tile, n, 0) + a[row, k] * load(b, k, at))
            for n in range(size):
                put(out, min(first + n // width, last), column + n % width * LANES, load(tile, n, 0))

    return inlined(_named(name, tiles))  # the tile reaches the registers only when its caller is optimised


def _product(name: str, get: Any, put: Any) -> Product:
    wide, narrow = _tiles(f"{name}_wide", *WIDE, get, put), _tiles(f"{name}_narrow", *NARROW, get, put)
    panel = WIDE[1] * LANES

    def product(a: Array, b: Array, out: Array, columns: int, add: bool) -> None:
        """out = a @ b, or out += a @ b, on the first `columns` columns. The rows of b are whole vectors."""
        edge = (columns + LANES - 1) // panel * panel if columns > LANES else 0
        for column in range(0, edge, panel):
            wide(a, b, out, column, add)
        for column in range(edge, columns, LANES):
            narrow(a, b, out, column, add)

    return helper(_named(name, product))  # type: ignore[no-any-return]


multiply = _product("multiply", load, store)  # the rows of out are whole vectors too
multiply_safe = _product("multiply_safe", load_safe, store_safe)  # they are of any length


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
