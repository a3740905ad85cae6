"""Convolutions. The sums themselves are in kernels/reference/conv1d.py."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.kernels.reference.ranges import sliding_windows
from minicaps.kernels.runtime.devices import zeros_beside
from minicaps.ops.checks import check_count, check_packing, check_shapes
from minicaps.ops.joining import embedding, pad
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
    width, features, filters = weight.shape
    bias = Tensor(zeros_beside(x.data, (filters,))) if bias is None else bias
    _check_window("conv1d", padding, stride, x, weight)
    words = None
    if packed:
        offsets, token_rows = check_packing("conv1d", len(x), [] if offsets is None else offsets, index)
        windows, words = (
            sliding_windows(offsets, width, padding, stride),
            None if index is None else token_rows,
        )
        shape: tuple[int, ...] = len(windows), filters
    else:
        windows, each = _equal_windows(len(x), x.shape[1], width, padding, int(stride))
        shape = len(x), each, filters

    kernels, rows, w = backend(x.data), x.data.reshape(-1, features), weight.data
    y, history = kernels.conv1d(rows, w, bias.data, windows, words)

    def backward(grad: Array) -> list[Array | None]:
        dx, dweight, dbias = kernels.conv1d_backward(
            rows, w, history, grad.reshape(-1, filters), x.requires_grad
        )
        return [None if dx is None else dx.reshape(x.shape), dweight, dbias]

    return record(y.reshape(shape), [x, weight, bias], backward)


def conv2d(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, padding: str = "valid", stride: int = 1
) -> Tensor:
    """x [B, H, W, E], weight [K, L, E, F] -> [B, H′, W′, F]. It is conv1d along each band of K rows."""
    maybe_bias = {} if bias is None else {"bias": (bias, "F")}
    check_shapes("conv2d", may_be_empty="B", x=(x, "BHWE"), weight=(weight, "KLEF"), **maybe_bias)
    _check_window("conv2d", padding, stride, x, weight)
    K, L, E, F = weight.shape
    x = pad(x, [(0, 0), ((K - 1) // 2, K // 2), (0, 0), (0, 0)]) if padding == "same" else x
    B, H, W, _ = x.shape
    bands = np.lib.stride_tricks.sliding_window_view(np.arange(B * H * W).reshape(B, H, W), K, 1)[:, ::stride]
    columns = embedding(x.reshape(-1, E), bands).reshape(-1, W, K * E)  # [B·H′, W, K·E]
    y = conv1d(columns, weight.transpose(1, 0, 2, 3).reshape(L, K * E, F), bias, padding, stride)
    return y.reshape(*bands.shape[:2], *y.shape[1:])


def _check_window(op: str, padding: str, stride: int, x: Tensor, weight: Tensor) -> None:
    check_count(op, "stride", stride)
    if padding not in ("valid", "same"):
        raise MinicapsError(f"{op}: padding must be 'valid' or 'same', got {padding!r}")
    if padding == "valid" and any(
        size < width for size, width in zip(x.shape[1:-1], weight.shape, strict=False)
    ):
        raise MinicapsError(f"{op}: x {x.shape} is shorter than weight {weight.shape}; use padding='same'")


@lru_cache(maxsize=4)
def _equal_windows(batch: int, size: int, width: int, padding: str, stride: int) -> tuple[Array, int]:
    """The windows of texts of one size, and how many each has."""
    one = sliding_windows(np.array([0, size]), width, padding, stride)
    return (one + np.arange(batch)[:, None, None] * np.array([size, size, 0])).reshape(-1, 3), len(one)
