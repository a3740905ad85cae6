"""SGD, Adam and RMSprop."""

import math
from collections.abc import Iterable

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.kernels.runtime.devices import beside, is_on_gpu
from minicaps.nn.embedding import Table
from minicaps.tensor import Tensor


class Optimiser:
    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        self.parameters = list(dict.fromkeys(parameters))  # one that several layers share moves once
        self.rate, self.steps = rate, 0
        self._states: dict[tuple[str, Tensor], Array] = {}

    def zero_grad(self) -> None:
        for p in self.parameters:
            p.grad = None

    def step(self) -> None:
        self.steps += 1
        for p in self.parameters:
            self.update(p)

    def update(self, p: Tensor) -> None:
        raise NotImplementedError

    def state(self, name: str, p: Tensor) -> Array:
        """A running value for each element of p. It starts at 0, and follows p's place and precision."""
        known = self._states.get((name, p))
        state = self._states[name, p] = beside(
            p.data, np.zeros(p.shape, p.dtype) if known is None else known, p.dtype
        )
        return _fitted(p, state, p.shape)


class SGD(Optimiser):
    """Gradient descent: velocity = momentum · velocity + gradient, and each weight moves by −rate · velocity."""

    def __init__(self, parameters: Iterable[Tensor], rate: float = 0.01, momentum: float = 0.0) -> None:
        super().__init__(parameters, rate)
        self.momentum = momentum

    def update(self, p: Tensor) -> None:
        if p.grad is not None:
            velocity = self.state("velocity", p)
            velocity[...] = self.momentum * velocity + _fitted(p, p.grad, p.shape)
            _writable(p)[...] -= self.rate * velocity


class Adam(Optimiser):
    """Each weight moves by rate · (mean gradient) / (root mean square gradient).

    An embedding table gets no momentum. A row that a batch does not touch then stays where it is, so it is
    skipped, and its mean square catches up when it is next touched. The result equals the dense update.
    A table's rate is `table_boost` times the others', and it may have an `eps` of its own.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        rate: float = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        *,
        table_boost: float = 1.0,
        table_eps: float | None = None,
    ) -> None:
        super().__init__(parameters, rate)
        self.beta1, self.beta2, self.eps = beta1, beta2, eps
        self.table_boost, self.table_eps = table_boost, eps if table_eps is None else table_eps
        self.last_touched = {p: np.zeros(len(p), np.int64) for p in self.parameters if isinstance(p, Table)}

    def bias(self, beta: float) -> float:
        """A running average that starts from 0 is too small by this factor."""
        return 1 - beta**self.steps

    def update(self, p: Tensor) -> None:
        root = math.sqrt(self.bias(self.beta2))
        if isinstance(p, Table):
            if touched := p.touched():
                rows, grad = touched[0], _fitted(p, touched[1], (len(touched[0]), *p.shape[1:]))
                decay = (self.beta2 ** (self.steps - self.last_touched[p][rows])).astype(p.dtype)
                self.last_touched[p][rows] = self.steps
                settings = self.rate * root * self.table_boost, self.beta2, self.table_eps * root
                backend(p.data).adam_step_rows(
                    _writable(p), rows, grad, self.state("square", p), decay, *settings
                )
        elif p.grad is not None:
            grad, mean, square = _fitted(p, p.grad, p.shape), self.state("mean", p), self.state("square", p)
            rate = self.rate * root / self.bias(self.beta1)
            backend(p.data).adam_step(
                _writable(p), grad, mean, square, rate, self.beta1, self.beta2, self.eps * root
            )


class RMSprop(Adam):
    """Adam with no momentum and no correction of the start."""

    def __init__(
        self, parameters: Iterable[Tensor], rate: float = 1e-3, decay: float = 0.9, eps: float = 1e-8
    ) -> None:
        super().__init__(parameters, rate, beta1=0.0, beta2=decay, eps=eps)

    def bias(self, beta: float) -> float:
        return 1.0


def _writable(p: Tensor) -> Array:
    """The kernels write in place, in C order. Setting `.data` tells the graph that the old values are gone."""
    x = p.data
    p.data = x if x.flags.c_contiguous and (is_on_gpu(x) or x.flags.writeable) else x.copy()
    return p.data


def _fitted(p: Tensor, array: Array, shape: tuple[int, ...]) -> Array:
    """A kernel trusts its arrays to have the weight's shape, precision and place."""
    if array.shape != shape:
        raise MinicapsError(
            f"optimiser: a weight of shape {p.shape} has a gradient or a state of {array.shape}"
        )
    return beside(p.data, array, p.dtype)
