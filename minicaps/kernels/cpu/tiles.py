"""The small matrix products inside fused kernels, and the softmax inside routing."""

from collections.abc import Callable
from typing import Any

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import helper
from minicaps.kernels.cpu.exponential import exp
from minicaps.kernels.cpu.vectors import LANES, filled, load, load_safe, maximum, store, store_safe


def _multiplier(name: str, load: Any, store: Any) -> Callable[[Array, Array, Array, int, bool], None]:
    def multiply(a: Array, b: Array, out: Array, columns: int, add: bool) -> None:
        """out = a @ b, or out += a @ b, on the first `columns` columns, rounded up to whole vectors.

        Too small for BLAS to pay. A tile of 4 rows × 16 columns stays in registers while the depth runs by.
        """
        rows, depth = a.shape
        for r0 in range(0, rows, 4):
            # Past the end, the last row is done again: the same values go to the same place.
            r1, r2, r3 = min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1)
            for column in range(0, columns, LANES):
                t0 = t1 = t2 = t3 = filled(out, 0)
                if add:
                    t0, t1 = load(out, r0, column), load(out, r1, column)
                    t2, t3 = load(out, r2, column), load(out, r3, column)
                for k in range(depth):
                    x = load(b, k, column)
                    t0 += a[r0, k] * x
                    t1 += a[r1, k] * x
                    t2 += a[r2, k] * x
                    t3 += a[r3, k] * x
                store(out, r0, column, t0)
                store(out, r1, column, t1)
                store(out, r2, column, t2)
                store(out, r3, column, t3)

    multiply.__qualname__ = name  # machine code is linked by name, so no two helpers may share one
    return helper(multiply)


multiply = _multiplier("multiply", load, store)  # the rows of b and out are whole vectors
multiply_safe = _multiplier("multiply_safe", load_safe, store_safe)  # they are of any length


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
