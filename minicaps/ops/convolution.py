"""conv1d: which tokens each window covers. The sums themselves are in kernels/reference/conv1d.py."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.kernels.arithmetic import matmul
from minicaps.kernels.reference.conv1d import rows_under
from minicaps.kernels.runtime.devices import using_gpu
from minicaps.ops.checks import check_count, check_packing, check_shapes
from minicaps.tensor import Tensor, record

WIDE = 128  # from this many features, filters and windows on, the product is worth handing to BLAS


def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    padding: str = "valid",
    stride: int = 1,
    *,
    offsets: ArrayLike | None = None,
    index: ArrayLike | None = None,
) -> Tensor:
    """y[t] = bias + Σ_k x[t·stride + k] @ weight[k].  x [B, L, E], weight [K, E, F] -> [B, L′, F].

    "same" pads each text with (K − 1) // 2 zeros in front and K // 2 behind, so that L′ = ⌈L / stride⌉.
    Packed: x [T, E] -> [T′, F], where text b is the rows offsets[b]:offsets[b + 1] and no window crosses
    texts. With `index`, token t is x[index[t]], and each distinct word is multiplied only once.
    """
    packed = offsets is not None or index is not None
    check_shapes(
        "conv1d",
        may_be_empty="BLT",
        x=(x, "TE" if packed else "BLE"),
        weight=(weight, "KEF"),
        **({} if bias is None else {"bias": (bias, "F")}),
    )
    if padding not in ("valid", "same"):
        raise MinicapsError(f"conv1d: padding must be 'valid' or 'same', got {padding!r}")
    stride = check_count("conv1d", "stride", stride)
    width, features, filters = weight.shape
    bias = Tensor(np.zeros(filters, x.dtype)) if bias is None else bias
    words = None
    if packed:
        offsets, token_rows = check_packing("conv1d", len(x), [] if offsets is None else offsets, index)
        words = None if index is None else token_rows
        windows = _windows(offsets, width, padding, stride)
    else:
        batch, size, _ = x.shape
        if padding == "valid" and size < width:
            raise MinicapsError(
                f"conv1d: x {x.shape} is shorter than weight {weight.shape}; use padding='same'"
            )
        windows, each = _equal_windows(batch, size, width, padding, stride)

    rows = x.reshape(-1, features) if x.ndim == 3 else x
    wide = min(features, filters, len(windows)) >= WIDE and len(windows) >= 0.9 * len(rows)
    if words is not None or wide or using_gpu():
        y = _multiply_then_sum(rows, weight, bias, rows_under(windows, width), words)
    else:
        y = _window_by_window(rows, weight, bias, windows)
    return y if packed else y.reshape(batch, each, filters)


def _window_by_window(x: Tensor, weight: Tensor, bias: Tensor, windows: Array) -> Tensor:
    kernels, rows, w = backend(), x.data, weight.data
    y = kernels.conv1d(rows, w, bias.data, windows)
    return record(y, [x, weight, bias], lambda grad: kernels.conv1d_backward(rows, w, windows, grad))


def _multiply_then_sum(x: Tensor, weight: Tensor, bias: Tensor, tokens: Array, words: Array | None) -> Tensor:
    """The same sum in another order: one large product of every row with every tap, then a shifted sum."""
    kernels, rows, (width, features, filters) = backend(), x.data, weight.shape
    sources = tokens if words is None else words.take(tokens, mode="clip")
    taps = np.ascontiguousarray(np.where(tokens >= 0, sources * width + np.arange(width), -1))
    side_by_side = weight.data.transpose(1, 0, 2).reshape(features, width * filters)  # [E, K·F]
    products = matmul(rows, side_by_side).reshape(len(rows) * width, filters)  # row n·K + k is x[n] @ W[k]

    def backward(grad: Array) -> list[Array | None]:
        dproducts, dbias = kernels.shifted_sum_backward(taps, len(rows) * width, grad)
        dproducts = dproducts.reshape(len(rows), width * filters)
        dx = matmul(dproducts, side_by_side.T) if x.requires_grad else None
        return [dx, matmul(rows.T, dproducts).reshape(features, width, filters).transpose(1, 0, 2), dbias]

    return record(kernels.shifted_sum(products, taps, bias.data), [x, weight, bias], backward)


def _windows(offsets: Array, width: int, padding: str, stride: int) -> Array:
    """[T′, 3]: each window's first and last token within its text, and the rows of padding in front."""
    lengths = np.diff(offsets)
    counts = -(-(lengths if padding == "same" else np.maximum(lengths - width + 1, 0)) // stride)
    text_start, text_end = np.repeat(offsets[:-1], counts), np.repeat(offsets[1:], counts)
    place = np.arange(len(text_start)) - np.repeat(np.cumsum(counts) - counts, counts)  # within its text
    first = text_start + place * stride - ((width - 1) // 2 if padding == "same" else 0)
    start = np.maximum(first, text_start)
    return np.stack([start, np.minimum(first + width, text_end), start - first], axis=1)


@lru_cache(maxsize=4)
def _equal_windows(batch: int, size: int, width: int, padding: str, stride: int) -> tuple[Array, int]:
    """The windows of texts of one size, and how many each has."""
    one = _windows(np.array([0, size]), width, padding, stride)
    return (one + np.arange(batch)[:, None, None] * np.array([size, size, 0])).reshape(-1, 3), len(one)
