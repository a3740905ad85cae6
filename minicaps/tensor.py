"""The autograd engine: a tensor remembers what made it, and `backward` walks that graph in reverse."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend_name, use_backend
from minicaps.kernels.arithmetic import add, matmul, times
from minicaps.kernels.runtime.devices import (
    array_module,
    as_array,
    check_index,
    is_on_gpu,
    to_backend,
    to_host,
)

# Takes the gradient of an op's output. Returns one gradient for each input, or None where there is none.
Backward: TypeAlias = Callable[[Array], Sequence[Array | None]]
Axis: TypeAlias = int | tuple[int, ...] | None

_recording = ContextVar("recording", default=True)


@contextmanager
def no_grad() -> Iterator[None]:
    """Inside this block, ops compute values and build no graph."""
    token = _recording.set(False)
    try:
        yield
    finally:
        _recording.reset(token)


def record(data: Array, inputs: Sequence[Tensor], backward: Backward) -> Tensor:
    """Join an op's result to the graph. Every op ends with this call, and yours can too.

    `backward` must not change its argument. It should hold arrays, never the returned tensor: a graph
    with no cycle is freed the moment its output is dropped.
    """
    output = Tensor(data)
    if _recording.get() and any(x.requires_grad for x in inputs):
        output.requires_grad, output.inputs, output.backward_step = True, tuple(inputs), backward
        output.made_on = backend_name()
    return output


class Tensor:
    """A float32 or float64 array, and its place in the graph.

    `.data` and `.grad` follow the backend in use: to the GPU when read under "cupy", and back when read outside.
    """

    __array_ufunc__ = None  # so that NumPy leaves `array * tensor` to us
    _grad: Array | None

    def __init__(self, data: ArrayLike, requires_grad: bool = False) -> None:
        self._data = as_array(data, None if hasattr(data, "dtype") else np.float64)
        if self.dtype not in (np.float32, np.float64):
            raise MinicapsError(f"Tensor: needs float32 or float64, got {self.dtype} {self.shape}")
        self.requires_grad = requires_grad
        self.grad = None  # filled in for leaves: the tensors that no op made
        self.inputs: tuple[Tensor, ...] = ()
        self.backward_step: Backward | None = None
        self.made_on = ""  # the backend of the op that made it, on which its backward step runs too

    @property
    def data(self) -> Array:
        self._data = data = to_backend(self._data)
        return data

    @data.setter
    def data(self, array: Array) -> None:
        self._data = array

    @property
    def grad(self) -> Array | None:
        self._grad = grad = None if self._grad is None else to_backend(self._grad)
        return grad

    @grad.setter
    def grad(self, array: Array | None) -> None:
        self._grad = array

    def __getstate__(self) -> dict[str, Any]:
        """A pickled tensor opens where there is no GPU."""
        return {name: to_host(x) if is_on_gpu(x) else x for name, x in vars(self).items()}

    @property
    def shape(self) -> tuple[int, ...]:
        return self._data.shape

    @property
    def ndim(self) -> int:
        return self._data.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._data.dtype

    def __len__(self) -> int:
        return len(self._data)

    def __repr__(self) -> str:
        return f"Tensor({self._data!r}{', requires_grad=True' if self.requires_grad else ''})"

    def item(self) -> float:
        return float(self._data.item())

    def detach(self) -> Tensor:
        """The same values as a constant: no gradient flows back through it."""
        return Tensor(self.data)

    # The backward walk

    def backward(self, upstream: ArrayLike | None = None) -> None:
        """Add to each leaf's `.grad` the gradient of sum(self · upstream). A scalar needs no `upstream`."""
        if not self.requires_grad:
            raise MinicapsError("backward: this tensor was not made from any with requires_grad=True")
        if upstream is None and self.data.size != 1:
            raise MinicapsError(f"backward: a tensor of shape {self.shape} needs an upstream gradient")
        first = np.ones_like(self.data) if upstream is None else to_backend(upstream, self.dtype)
        if first.shape != self.shape:
            raise MinicapsError(f"backward: upstream has shape {first.shape}, the tensor {self.shape}")

        pending: dict[Tensor, Array] = {}

        def send(x: Tensor, grad: Array, came_from: Array) -> None:
            if x.backward_step is not None:
                # A reused node sums its uses.
                pending[x] = add(to_backend(pending[x]), grad) if x in pending else grad
            elif x.grad is not None:
                x.grad = add(x.grad, grad)
            else:  # a leaf owns its gradient, so one that was merely passed along is copied
                x.grad = grad.copy() if np.may_share_memory(grad, came_from) else grad

        send(self, first, first)
        for node in reversed(self.graph()):
            if node.backward_step is None or node not in pending:
                continue
            with use_backend(node.made_on):
                incoming = to_backend(pending.pop(node))  # each gradient is dropped once it has been used
                for x, grad in _checked(node.inputs, node.backward_step(incoming)):
                    send(x, to_backend(grad, x.dtype), incoming)

    def graph(self) -> list[Tensor]:
        """All that this tensor was made from, each node after its inputs. A loop, so depth is no limit."""
        order: list[Tensor] = []
        seen: set[Tensor] = set()
        stack = [(self, False)]
        while stack:
            node, inputs_done = stack.pop()
            if inputs_done:
                order.append(node)
            elif node not in seen:
                seen.add(node)
                stack.append((node, True))
                stack.extend((x, False) for x in node.inputs)
        return order

    # Arithmetic: the value, then the gradient of each side

    def __add__(self, other: Operand) -> Tensor:
        return broadcast_op("+", self, other, add, lambda g, a, b: g, lambda g, a, b: g)

    def __sub__(self, other: Operand) -> Tensor:
        return broadcast_op("-", self, other, np.subtract, lambda g, a, b: g, lambda g, a, b: -g)

    def __mul__(self, other: Operand) -> Tensor:
        return broadcast_op("*", self, other, times, lambda g, a, b: times(g, b), lambda g, a, b: times(g, a))

    def __truediv__(self, other: Operand) -> Tensor:
        return broadcast_op(
            "/", self, other, np.divide, lambda g, a, b: g / b, lambda g, a, b: -g / b * a / b
        )

    def __matmul__(self, other: Operand) -> Tensor:
        right = as_tensor(other, like=self)
        if not (self.ndim and right.ndim) or self.shape[-1] != right.shape[-2 if right.ndim > 1 else 0]:
            raise MinicapsError(f"@: cannot multiply shapes {self.shape} and {right.shape}")
        if right.ndim == 1:
            return (self @ right[:, None])[..., 0]
        if self.ndim == 1:
            return (self[None] @ right)[..., 0, :]
        return broadcast_op(
            "@", self, right, matmul, lambda g, a, b: matmul(g, b.mT), lambda g, a, b: matmul(a.mT, g)
        )

    def __pow__(self, exponent: float) -> Tensor:
        x, p = self.data, float(exponent)
        return record(x**p, [self], lambda grad: [grad * p * x ** (p - 1) if p else grad * 0])

    def __neg__(self) -> Tensor:
        return self * -1

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: ArrayLike) -> Tensor:
        return as_tensor(other, like=self) - self

    def __rtruediv__(self, other: ArrayLike) -> Tensor:
        return as_tensor(other, like=self) / self

    def __rmatmul__(self, other: ArrayLike) -> Tensor:
        return as_tensor(other, like=self) @ self

    # Shapes

    def __getitem__(self, index: Any) -> Tensor:
        check_index(index, self.shape)
        x = self.data
        picked = x[index]
        sliced = np.may_share_memory(x, picked)
        index = index if sliced else deepcopy(index)  # the caller may go on to change an index array

        def backward(grad: Array) -> list[Array]:
            spread = np.zeros_like(x)
            if sliced:
                spread[index] = grad
            else:  # an element that was picked twice gets both gradients
                array_module().add.at(spread, index, grad)
            return [spread]

        return record(picked, [self], backward)

    def reshape(self, *shape: Any) -> Tensor:
        before = self.shape
        data = attempt("reshape", self.data, *shape)
        return record(data, [self], lambda grad: [grad.reshape(before)])

    def transpose(self, *axes: Any) -> Tensor:
        """Reorder the axes; with no arguments, reverse them."""
        data = attempt("transpose", self.data, *axes)
        undo = np.argsort(np.ravel(axes) % self.ndim).tolist() if axes else None
        return record(data, [self], lambda grad: [grad.transpose(undo)])

    @property
    def T(self) -> Tensor:
        return self.transpose()

    # Reductions

    def sum(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        shape, total = self.shape, attempt("sum", self.data, axis, keepdims=True)
        kept = record(total, [self], lambda grad: [np.broadcast_to(grad, shape)])
        return kept if keepdims else kept.reshape(total.squeeze(axis).shape)

    def mean(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        total = self.sum(axis, keepdims)
        return total * (total.data.size / max(self.data.size, 1))

    def max(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        """Elements that tie for the maximum share its gradient equally."""
        top = attempt("max", self.data, axis, keepdims=True)
        wins = self.data == top
        kept = record(top, [self], lambda grad: [grad * wins / wins.sum(axis, keepdims=True)])
        return kept if keepdims else kept.reshape(top.squeeze(axis).shape)


Operand: TypeAlias = Tensor | ArrayLike
SideGradient: TypeAlias = Callable[[Array, Array, Array], Array]  # (grad, a, b) -> gradient of a, or of b


def _checked(inputs: Sequence[Tensor], grads: Sequence[Array | None]) -> Iterator[tuple[Tensor, Array]]:
    """Each input that wants a gradient, with the one that a backward step gave it."""
    if not isinstance(grads, list | tuple) or len(grads) != len(inputs):
        raise MinicapsError("backward: an op must return a list with one gradient for each input")
    for x, grad in zip(inputs, grads, strict=True):
        if grad is not None and x.requires_grad:
            if grad.shape != x.shape:
                raise MinicapsError(f"backward: an op gave a {grad.shape} gradient to a {x.shape} input")
            yield x, grad


def as_tensor(value: Operand, like: Tensor) -> Tensor:
    """A number or an array becomes a constant in the precision of `like`."""
    return value if isinstance(value, Tensor) else Tensor(as_array(value, like.dtype))


def attempt(method: str, array: Array, *args: Any, **options: Any) -> Any:
    """array.method(...), with a complaint that names the op and the shape."""
    try:
        return getattr(array, method)(*args, **options)
    except ValueError as error:
        raise MinicapsError(f"{method}: {args} does not fit shape {array.shape}: {error}") from None


def broadcast_op(
    name: str,
    left: Tensor,
    other: Operand,
    forward: Callable[[Array, Array], Array],
    left_gradient: SideGradient,
    right_gradient: SideGradient,
) -> Tensor:
    """An op on two tensors that NumPy may broadcast against each other."""
    right = as_tensor(other, like=left)
    a, b = left.data, right.data
    if a.dtype != b.dtype:
        raise MinicapsError(f"{name}: cannot mix {a.dtype} {a.shape} with {b.dtype} {b.shape}")
    try:
        result = forward(a, b)
    except ValueError:
        raise MinicapsError(f"{name}: shapes {a.shape} and {b.shape} do not fit together") from None

    def backward(grad: Array) -> list[Array | None]:
        sides = (left, left_gradient), (right, right_gradient)
        return [unbroadcast(rule(grad, a, b), x.shape) if x.requires_grad else None for x, rule in sides]

    return record(result, [left, right], backward)


def unbroadcast(grad: Array, shape: tuple[int, ...]) -> Array:
    """Broadcasting copies a value along some axes, so its gradient is the sum along them."""
    if grad.shape == shape:
        return grad
    aligned = (1,) * (grad.ndim - len(shape)) + shape
    copied = tuple(axis for axis, size in enumerate(aligned) if size == 1)
    return as_array(grad.sum(copied)).reshape(shape)
