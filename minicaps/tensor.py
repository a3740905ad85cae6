"""The autograd engine: a tensor remembers what made it, and `backward` walks that graph in reverse."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels.arithmetic import add, divide, matmul, multiply, multiply_for, subtract
from minicaps.kernels.runtime.devices import (
    Array,
    add_at,
    as_array,
    beside,
    move,
    pick,
    to_host,
    zeros_beside,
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


def needs_grad(*inputs: Tensor) -> bool:
    return _recording.get() and any(x.requires_grad for x in inputs)


def record(data: Array, inputs: Sequence[Tensor], backward: Backward) -> Tensor:
    """Join an op's result to the graph. Every op ends with this call, and yours can too.

    `backward` must not change its argument. It should hold arrays, never the returned tensor: a graph
    with no cycle is freed the moment its output is dropped.
    """
    return Tensor(data).made_from(inputs, backward)


def _comparison(compare: Callable[[Any, Any], Array]) -> Callable[[Tensor, Any], Array]:
    """A comparison has no gradient, so it gives a plain array of booleans: a mask."""
    return lambda x, other: compare(x.data, other.data if isinstance(other, Tensor) else other)


class Tensor:
    """A float32 or float64 array, and its place in the graph."""

    __array_ufunc__ = None  # so that NumPy leaves `array * tensor` to us

    def __init__(self, data: ArrayLike, requires_grad: bool = False) -> None:
        self._data = as_array(data) if hasattr(data, "dtype") else _numbers(data).astype(np.float64)
        if self.dtype not in (np.float32, np.float64):
            raise MinicapsError(f"Tensor: needs float32 or float64, got {self.dtype} {self.shape}")
        self.requires_grad = requires_grad
        self.grad: Array | None = None  # filled in for leaves: the tensors that no op made
        self.inputs: tuple[Tensor, ...] = ()
        self.backward_step: Backward | None = None
        self.version = 0  # how often the array was changed in place

    def made_from(self, inputs: Sequence[Tensor], backward: Backward) -> Self:
        if needs_grad(*inputs):
            self.requires_grad, self.inputs, self.backward_step = True, tuple(inputs), backward
            self.input_versions = [x.version for x in inputs]
        return self

    # The backward walk

    def backward(self, upstream: ArrayLike | None = None) -> None:
        """Add to each leaf's `.grad` the gradient of sum(self · upstream). A scalar needs no `upstream`."""
        if not self.requires_grad:
            raise MinicapsError("backward: this tensor was not made from any with requires_grad=True")
        if upstream is None and self.data.size != 1:
            raise MinicapsError(f"backward: a tensor of shape {self.shape} needs an upstream gradient")
        first = np.ones_like(self.data) if upstream is None else as_tensor(upstream, like=self).data
        if first.shape != self.shape:
            raise MinicapsError(f"backward: upstream has shape {first.shape}, the tensor {self.shape}")

        grads = {self: first}
        for node in reversed(self.graph()):
            if (grad := grads.pop(node, None)) is None:  # each gradient is dropped once it has been used
                continue
            grad = as_array(grad, node.dtype)
            if node.backward_step is None:  # a leaf gets an array of its own, which you may change
                node.grad = add(grad, zeros_beside(grad, ()) if node.grad is None else node.grad)
                continue
            for x, share in _checked(node, node.backward_step(grad)):
                grads[x] = add(grads[x], share) if x in grads else share  # a tensor used twice sums its uses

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

    # The values

    @property
    def data(self) -> Array:
        return self._data

    @data.setter
    def data(self, array: Array) -> None:
        self.version += array is self._data  # as in `x.data -= step`
        self._data = array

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

    def __iter__(self) -> Iterator[Tensor]:
        return (self[n] for n in range(len(self)))

    def __repr__(self) -> str:
        return f"Tensor({self.data!r}{', requires_grad=True' if self.requires_grad else ''})"

    def __bool__(self) -> bool:
        return bool(self.data)

    def item(self) -> float:
        return float(self.data.item())

    __float__ = item

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self.requires_grad:
            raise MinicapsError("NumPy would lose this tensor's gradient: use an op, or give it `.data`")
        return np.array(to_host(self.data), dtype, copy=copy)

    def detach(self) -> Tensor:
        """A copy of the values, as a constant: no gradient flows back through it."""
        return Tensor(self.data.copy())

    def to(self, backend: str) -> Tensor:
        """The same values on the GPU ("cupy") or the CPU ("numpy"). The gradient comes back to this tensor."""
        x = self.data
        return record(move(x, backend), [self], lambda grad: [beside(x, grad)])

    # Arithmetic: the value, then the gradient of each side

    def __add__(self, other: Operand) -> Tensor:
        return broadcast_op("+", self, other, add, lambda g, a, b: g, lambda g, a, b: g)

    def __sub__(self, other: Operand) -> Tensor:
        return broadcast_op("-", self, other, subtract, lambda g, a, b: g, lambda g, a, b: -g)

    def __mul__(self, other: Operand) -> Tensor:
        return broadcast_op(
            "*",
            self,
            other,
            multiply,
            lambda g, a, b: multiply_for(a, g, b),
            lambda g, a, b: multiply_for(b, g, a),
        )

    def __truediv__(self, other: Operand) -> Tensor:
        return broadcast_op(
            "/",
            self,
            other,
            divide,
            lambda g, a, b: divide(g, b),
            lambda g, a, b: -multiply_for(b, g, a) / b / b,
        )

    def __pow__(self, other: Operand) -> Tensor:
        def of_base(g: Array, a: Array, b: Array) -> Array:
            return as_array(g * b * a ** (b - (b != 0)))  # b · a^(b − 1), and 0 where b is 0

        def of_exponent(g: Array, a: Array, b: Array) -> Array:
            return as_array(g * a**b * np.log(a + (a == 0)))  # a^b · ln a, and 0 where a is 0

        return broadcast_op("**", self, other, np.power, of_base, of_exponent)

    def __matmul__(self, other: Operand) -> Tensor:
        right = as_tensor(other, like=self)
        if not (self.ndim and right.ndim) or self.shape[-1] != right.shape[-2 if right.ndim > 1 else 0]:
            raise MinicapsError(f"@: cannot multiply shapes {self.shape} and {right.shape}")
        if right.ndim == 1:
            return (self @ right[:, None])[..., 0]
        if self.ndim == 1:
            return (self[None] @ right)[..., 0, :]
        if self.ndim > right.ndim == 2 and self.data.size:  # one large product, not a stack of small ones
            return (self.reshape(-1, len(right)) @ right).reshape(*self.shape[:-1], right.shape[1])
        return broadcast_op(
            "@", self, right, matmul, lambda g, a, b: matmul(g, b.mT), lambda g, a, b: matmul(a.mT, g)
        )

    def __neg__(self) -> Tensor:
        return self * -1

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: ArrayLike) -> Tensor:
        return as_tensor(other, like=self) - self

    def __rtruediv__(self, other: ArrayLike) -> Tensor:
        return as_tensor(other, like=self) / self

    def __rpow__(self, other: ArrayLike) -> Tensor:
        return as_tensor(other, like=self) ** self

    def __rmatmul__(self, other: ArrayLike) -> Tensor:
        return as_tensor(other, like=self) @ self

    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)  # type: ignore[assignment]
    __hash__ = object.__hash__  # in a set or a dict, a tensor is only itself

    # Shapes

    def __getitem__(self, index: Any) -> Tensor:
        x = self.data
        picked = pick(x, index)
        sliced = np.may_share_memory(x, picked)
        index = index if sliced else deepcopy(index)  # the caller may go on to change an index array

        def backward(grad: Array) -> list[Array]:
            spread = np.zeros_like(x)
            if sliced:
                spread[index] = grad
            else:  # an element that was picked twice gets both gradients
                add_at(spread, index, grad)
            return [spread]

        return record(picked, [self], backward)

    def reshape(self, *shape: Any) -> Tensor:
        before = self.shape
        return record(_attempt("reshape", self.data, *shape), [self], lambda grad: [grad.reshape(before)])

    def transpose(self, *axes: Any) -> Tensor:
        """Reorder the axes; with no arguments, reverse them."""
        data = _attempt("transpose", self.data, *axes)
        undo = np.argsort(np.ravel(axes) % self.ndim).tolist() if axes else None
        return record(data, [self], lambda grad: [grad.transpose(undo)])

    @property
    def T(self) -> Tensor:
        return self.transpose()

    # Reductions

    def sum(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        shape, total = self.shape, _attempt("sum", self.data, axis, keepdims=True)
        kept = record(total, [self], lambda grad: [np.broadcast_to(grad, shape)])
        return kept if keepdims else kept.reshape(total.squeeze(axis).shape)

    def mean(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        total = self.sum(axis, keepdims)
        return total * (total.data.size / max(self.data.size, 1))

    def var(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        """The mean squared distance from the mean. As in NumPy, it divides by n and not by n − 1."""
        return ((self - self.mean(axis, keepdims=True)) ** 2).mean(axis, keepdims)

    def max(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        """Elements that tie for the maximum share its gradient equally."""
        top = _attempt("max", self.data, axis, keepdims=True)
        wins = self.data == top
        kept = record(top, [self], lambda grad: [grad * wins / wins.sum(axis, keepdims=True)])
        return kept if keepdims else kept.reshape(top.squeeze(axis).shape)

    def min(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        return -(-self).max(axis, keepdims)


Operand: TypeAlias = Tensor | ArrayLike
SideGradient: TypeAlias = Callable[[Array, Array, Array], Array]  # (grad, a, b) -> gradient of a, or of b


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
    check_tensors(name, left, right)
    a, b = left.data, right.data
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


def as_tensor(value: Operand, like: Tensor) -> Tensor:
    """A number or an array becomes a constant with the precision and the place of `like`."""
    return value if isinstance(value, Tensor) else Tensor(beside(like._data, _numbers(value), like.dtype))


# Checks


def check_tensors(op: str, *tensors: Tensor) -> None:
    """An op's tensors have one precision, and arrays of one library."""
    for x in tensors:
        if not isinstance(x, Tensor):
            raise MinicapsError(f"{op}: needs a Tensor, got {type(x).__name__}; wrap it as Tensor(array)")
    if len({(x.dtype, type(x._data).__module__) for x in tensors}) > 1:
        kinds = (f"{type(x._data).__module__} {x.dtype} {x.shape}" for x in tensors)
        raise MinicapsError(f"{op}: cannot mix {', '.join(kinds)}")


def _checked(node: Tensor, grads: Sequence[Array | None]) -> Iterator[tuple[Tensor, Array]]:
    """Each input that wants a gradient, with the one that the node's backward step gave it."""
    if not isinstance(grads, list | tuple) or len(grads) != len(node.inputs):
        raise MinicapsError("backward: an op must return a list with one gradient for each input")
    for x, version, grad in zip(node.inputs, node.input_versions, grads, strict=True):
        if x.version != version:
            raise MinicapsError(f"backward: a {x.shape} tensor was changed in place after the forward pass")
        if grad is not None and x.requires_grad:
            if grad.shape != x.shape:
                raise MinicapsError(f"backward: an op gave a {grad.shape} gradient to a {x.shape} input")
            yield x, grad


def _numbers(value: Any) -> Array:
    array = as_array(value)
    if array.dtype.kind not in "biuf":  # NumPy would turn None into NaN, and "2" into 2
        raise MinicapsError(f"needs real numbers, got {value!r:.40}")
    return array


def _attempt(method: str, array: Array, *args: Any, **options: Any) -> Any:
    """array.method(...), with a complaint that names the op and the shape."""
    try:
        return getattr(array, method)(*args, **options)
    except ValueError as error:
        raise MinicapsError(f"{method}: {args} does not fit shape {array.shape}: {error}") from None
