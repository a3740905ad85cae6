"""Capsule ops: length, squash and dynamic routing. The maths is in kernels/reference/."""

import math

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.kernels.arithmetic import kernels_for, multiply
from minicaps.kernels.runtime.devices import as_array, beside
from minicaps.ops.checks import check_count, check_ranges, check_shapes
from minicaps.ops.votes import votes_of
from minicaps.tensor import Tensor, check_tensors, needs_grad, record


def _check_capsules(op: str, x: Tensor) -> None:
    check_tensors(op, x)
    if x.ndim == 0 or x.shape[-1] == 0:
        raise MinicapsError(f"{op}: needs capsules [..., D] with D of at least 1, got {x.shape}")


def _check_constant(op: str, constant: float | Tensor) -> Tensor:
    k = (
        constant if isinstance(constant, Tensor) else Tensor(as_array(constant, np.float64))
    )  # a kernel takes it as a number
    single = math.prod(k.shape) == 1
    if not single or not 0 < k.item() < math.inf:
        given = k.item() if single else f"shape {k.shape}"
        raise MinicapsError(f"{op}: the squash constant must be one positive number, got {given}")
    return k


def _constant_gradient(k: Tensor, terms: float | Array) -> Array | None:
    return beside(k.data, as_array(terms).sum()).reshape(k.shape) if k.requires_grad else None


def length(x: Tensor) -> Tensor:
    """|x| over the last axis. At the zero vector the gradient is 0."""
    _check_capsules("length", x)
    s = x.data
    n = as_array(kernels_for(s).length(s), x.dtype)
    tiny = 1e6 * np.finfo(x.dtype).tiny  # below this, 1 / n could overflow
    return record(n[..., 0], [x], lambda grad: [multiply(s, grad[..., None] / np.where(n > tiny, n, 1))])


def squash(x: Tensor, constant: float | Tensor = 1.0) -> Tensor:
    """x · |x| / (constant + |x|²) over the last axis. A constant given as a tensor can be learned."""
    _check_capsules("squash", x)
    learned = _check_constant("squash", constant)
    kernels, s, k = backend(x.data), x.data, learned.item()

    def backward(grad: Array) -> list[Array | None]:
        ds, dk = kernels.squash_backward(s, k, grad)
        return [ds, _constant_gradient(learned, dk)]

    return record(kernels.squash(s, k), [x, learned], backward)


def dynamic_routing(votes: Tensor, iterations: int = 3, squash_constant: float | Tensor = 1.0) -> Tensor:
    """Routing by agreement: votes [B, I, J, O] of I children for J parents -> parents [B, J, O]."""
    check_shapes("dynamic_routing", may_be_empty="BI", votes=(votes, "BIJO"))
    iterations = check_count("dynamic_routing", "iterations", iterations)
    learned = _check_constant("dynamic_routing", squash_constant)
    kernels, u_hat, k = backend(votes.data), votes.data, learned.item()
    parents, history = kernels.dynamic_routing(u_hat, iterations, k, needs_grad(votes, learned))

    def backward(grad: Array) -> list[Array | None]:
        dvotes, dk = kernels.dynamic_routing_backward(u_hat, k, history, grad)
        return [dvotes, _constant_gradient(learned, dk)]

    return record(parents, [votes, learned], backward)


def route(
    children: Tensor,
    weight: Tensor,
    iterations: int = 3,
    squash_constant: float | Tensor = 1.0,
    *,
    ranges: ArrayLike | None = None,
) -> Tensor:
    """`dynamic_routing` of the votes children[i] @ weight[j], without ever making them.

    children [B, I, D], weight [J, D, O] -> [B, J, O]. Packed: children [N, D], and B pairs (start, end)
    of rows in `ranges`, which may overlap or be empty. With weight [I, J, D, O], each child has transforms
    of its own, and then the votes have to be made.
    """
    if ranges is None and getattr(weight, "ndim", 0) == 4:
        check_shapes("route", may_be_empty="B", children=(children, "BID"), weight=(weight, "IJDO"))
        return dynamic_routing(votes_of(children, weight), iterations, squash_constant)
    axes = "BID" if ranges is None else "ND"
    check_shapes("route", may_be_empty="BIN", children=(children, axes), weight=(weight, "JDO"))
    if ranges is None:
        batch, count, dim = children.shape
        children, ranges = children.reshape(batch * count, dim), (np.arange(batch)[:, None] + [0, 1]) * count
    spans = check_ranges("route", ranges, len(children))
    iterations = check_count("route", "iterations", iterations)
    learned = _check_constant("route", squash_constant)
    kernels, u, w, k = backend(children.data), children.data, weight.data, learned.item()
    parents, history = kernels.route(u, w, spans, iterations, k, needs_grad(children, weight, learned))

    def backward(grad: Array) -> list[Array | None]:
        du, dw, dk = kernels.route_backward(u, w, spans, k, history, grad)
        return [du, dw, _constant_gradient(learned, dk)]

    return record(parents, [children, weight, learned], backward)
