"""The product of a dense layer."""

from minicaps.kernels import Array, backend
from minicaps.ops.checks import check_shapes
from minicaps.tensor import Tensor, check_tensors, record


def linear(x: Tensor, weight: Tensor) -> Tensor:
    """x [..., E] @ weight [E, F] as one large product, which shares its threads with the other kernels."""
    check_tensors("linear", x)
    if x.ndim not in (0, 2):
        return linear(x.reshape(-1, x.shape[-1]), weight).reshape(*x.shape[:-1], weight.shape[-1])
    check_shapes("linear", may_be_empty="N", x=(x, "NE"), weight=(weight, "EF"))
    matmul, rows, w = backend(x.data).matmul, x.data, weight.data

    def backward(grad: Array) -> list[Array | None]:
        return [matmul(grad, w.T) if x.requires_grad else None, matmul(rows.T, grad)]

    return record(matmul(rows, w), [x, weight], backward)
