"""conv1d as one matrix product, every row times every tap, and then a shifted sum."""

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.kernels.arithmetic import matmul
from minicaps.ops.checks import check_count, check_packing, check_shapes
from minicaps.tensor import Tensor, record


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
    if packed:
        offsets, index = check_packing("conv1d", len(x), [] if offsets is None else offsets, index)
        return _convolve(x, weight, bias, _taps(offsets, index, width, padding, stride))

    batch, size, _ = x.shape
    if padding == "valid" and size < width:
        raise MinicapsError(f"conv1d: x {x.shape} is shorter than weight {weight.shape}; use padding='same'")
    taps = _taps(np.arange(batch + 1) * size, np.arange(batch * size), width, padding, stride)
    y = _convolve(x.reshape(batch * size, features), weight, bias, taps)
    return y.reshape(batch, _window_counts(np.array(size), width, padding, stride).item(), filters)


def _window_counts(lengths: Array, width: int, padding: str, stride: int) -> Array:
    starts = lengths if padding == "same" else np.maximum(lengths - width + 1, 0)
    return np.asarray(-(-starts // stride))


def _taps(offsets: Array, index: Array, width: int, padding: str, stride: int) -> Array:
    """[T′, K]: for each window and tap, the row of the products that it adds, or −1 outside its text."""
    counts = _window_counts(np.diff(offsets), width, padding, stride)
    start, end = np.repeat(offsets[:-1], counts), np.repeat(offsets[1:], counts)
    place = np.arange(len(start)) - np.repeat(np.cumsum(counts) - counts, counts)  # within its own text
    k = np.arange(width)[:, None]
    token = start + place * stride + k - ((width - 1) // 2 if padding == "same" else 0)
    return np.where((token >= start) & (token < end), index.take(token, mode="clip") * width + k, -1).T.copy()


def _convolve(x: Tensor, weight: Tensor, bias: Tensor, taps: Array) -> Tensor:
    kernels, rows = backend(), x.data
    width, features, filters = weight.shape
    side_by_side = weight.data.transpose(1, 0, 2).reshape(features, width * filters)  # [E, K·F]
    products = matmul(rows, side_by_side).reshape(len(rows) * width, filters)  # row n·K + k is x[n] @ W[k]

    def backward(grad: Array) -> list[Array | None]:
        dproducts, dbias = kernels.shifted_sum_backward(taps, len(rows) * width, grad)
        dproducts = dproducts.reshape(len(rows), width * filters)
        dx = matmul(dproducts, side_by_side.T) if x.requires_grad else None
        dweight = matmul(rows.T, dproducts).reshape(features, width, filters).transpose(1, 0, 2)
        return [dx, dweight, dbias]

    return record(kernels.shifted_sum(products, taps, bias.data), [x, weight, bias], backward)
