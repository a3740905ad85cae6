"""word2vec's steps. The few rows of a window are copied side by side, and stay cached for all its products."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import contiguous, helper, kernel
from minicaps.kernels.cpu.exponential import sigmoid
from minicaps.kernels.cpu.layout import whole_vectors
from minicaps.kernels.cpu.vectors import LANES, filled, load, load_safe, store, store_safe, total
from minicaps.kernels.runtime import memory


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, address: Any) -> Any:
    """Ask for the cache line at an address, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        read, second_level, data = map(cgutils.int32_t, (0, 2, 1))
        hint = [builder.inttoptr(args[0], cgutils.voidptr_t), read, second_level, data]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in hint])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), hint)

    return types.void(types.uintp), emit


@helper
def _fetch_soon(table: Array, rows: Array) -> None:
    for row in rows:
        for byte in range(0, table.strides[0], memory.CACHE_LINE):
            _prefetch(table.ctypes.data + np.uintp(row * table.strides[0] + byte))


@helper
def _gather(table: Array, rows: Array, out: Array) -> None:
    for r in range(len(rows)):
        for column in range(0, out.shape[1], LANES):
            store(out, r, column, load_safe(table, rows[r], column))


@helper
def _mean(table: Array, rows: Array, out: Array) -> None:
    share = filled(out, 1 / len(rows))
    for column in range(0, out.shape[1], LANES):
        x = filled(out, 0)
        for row in rows:
            x += load_safe(table, row, column)
        store(out, 0, column, x * share)


@helper
def _add(table: Array, row: int, column: int, x: Any) -> None:
    store_safe(table, row, column, load_safe(table, row, column) + x)


@helper
def _steps_from_scores(h: Array, o: Array, rate: float, out: Array) -> None:
    """out[i, k] = rate · (truth − σ(h_i·o_k)). Three targets at a time share each load of h."""
    last = len(o) - 1
    for i in range(len(h)):
        for k0 in range(0, len(o), 3):
            k1, k2 = min(k0 + 1, last), min(k0 + 2, last)
            t0 = t1 = t2 = filled(h, 0)
            for column in range(0, h.shape[1], LANES):
                x = load(h, i, column)
                t0 += x * load(o, k0, column)
                t1 += x * load(o, k1, column)
                t2 += x * load(o, k2, column)
            out[i, k0], out[i, k1], out[i, k2] = total(t0), total(t1), total(t2)
    for i in range(len(h)):
        for k in range(0, len(o), LANES):
            store(out, i, k, sigmoid(load(out, i, k)) * -rate)
        out[i, 0] += rate


@helper
def _add_product(table: Array, rows: Array, a: Array, b: Array) -> None:
    """table[rows] += a @ b, three rows at a time."""
    last = len(rows) - 1
    for r0 in range(0, len(rows), 3):
        r1, r2 = min(r0 + 1, last), min(r0 + 2, last)
        for column in range(0, b.shape[1], LANES):
            t0 = t1 = t2 = filled(b, 0)
            for k in range(len(b)):
                x = load(b, k, column)
                t0 += a[r0, k] * x
                t1 += a[r1, k] * x
                t2 += a[r2, k] * x
            _add(table, rows[r0], column, t0)
            if r1 > r0:
                _add(table, rows[r1], column, t1)
            if r2 > r1:
                _add(table, rows[r2], column, t2)


@helper
def _add_to_each(table: Array, rows: Array, a: Array, b: Array) -> None:
    """table[rows] += a[0] @ b."""
    for column in range(0, b.shape[1], LANES):
        x = filled(b, 0)
        for k in range(len(b)):
            x += a[0, k] * load(b, k, column)
        for row in rows:
            _add(table, row, column, x)


@kernel
def _steps(
    inputs: Array,
    outputs: Array,
    ids: Array,
    windows: Array,
    targets: Array,
    rate: float,
    cbow: bool,
    scratch: tuple[Array, ...],
) -> None:
    words, predictors, o, steps = scratch
    for n in range(len(windows)):
        start, centre, end = windows[n, 0], windows[n, 1], windows[n, 2]
        if n + 1 < len(windows):  # the negatives lie anywhere in memory
            _fetch_soon(outputs, targets[n + 1])
            _fetch_soon(inputs, ids[end : windows[n + 1, 2]])
        context = words[: end - start - 1]
        if len(context) == 0:
            continue
        for i in range(len(context)):
            context[i] = ids[start + i + (start + i >= centre)]
        h = predictors[: 1 if cbow else len(context)]
        if cbow:
            _mean(inputs, context, h)
        else:
            _gather(inputs, context, h)
        _gather(outputs, targets[n], o)
        _steps_from_scores(h, o, rate, steps)
        _add_product(outputs, targets[n], steps.T, h)
        if cbow:
            _add_to_each(inputs, context, steps, o)
        else:
            _add_product(inputs, context, steps, o)


def word2vec_steps(
    inputs: Array, outputs: Array, ids: Array, windows: Array, targets: Array, rate: float, cbow: bool
) -> None:
    widest, choices = int((windows[:, 2] - windows[:, 0]).max(initial=0)), targets.shape[1]
    width = whole_vectors(inputs.shape[1])
    shapes = (widest, width), (choices, width), (widest, whole_vectors(choices))
    scratch = np.zeros(widest, ids.dtype), *(_aligned(shape, inputs.dtype) for shape in shapes)
    _steps(
        inputs,
        outputs,
        contiguous(ids),
        contiguous(windows),
        contiguous(targets),
        inputs.dtype.type(rate),
        cbow,
        scratch,
    )


def _aligned(shape: tuple[int, int], dtype: np.dtype[Any]) -> Array:
    """Zeros that start on a cache line, as `memory` gives for any array that is not small."""
    count = shape[0] * shape[1]
    return memory.zeros((max(count, memory.SMALL),), dtype)[:count].reshape(shape)
