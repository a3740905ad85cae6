"""Adam and RMSprop."""

import math
from collections.abc import Iterable

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.kernels.runtime.devices import as_array, is_on_gpu
from minicaps.nn.embedding import Table
from minicaps.tensor import Tensor


class Adam:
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
        self.parameters = list(dict.fromkeys(parameters))  # one that several layers share moves once
        self.table_boost, self.table_eps = table_boost, eps if table_eps is None else table_eps
        self.rate, self.beta1, self.beta2, self.eps = rate, beta1, beta2, eps
        self.steps = 0
        # Tensors, so that they follow the backend as the weights do
        self.square = {p: Tensor(np.zeros(p.shape, p.dtype)) for p in self.parameters}
        self.mean = {
            p: Tensor(np.zeros(p.shape, p.dtype)) for p in self.parameters if not isinstance(p, Table)
        }
        self.last_touched = {p: np.zeros(len(p), np.int64) for p in self.parameters if isinstance(p, Table)}

    def zero_grad(self) -> None:
        for p in self.parameters:
            p.grad = None

    def bias(self, beta: float) -> float:
        """A running average that starts from 0 is too small by this factor."""
        return 1 - beta**self.steps

    def step(self) -> None:
        self.steps += 1
        kernels, root = backend(), math.sqrt(self.bias(self.beta2))
        rate = self.rate * root
        for p in self.parameters:
            p.data, square = _writable(p.data), _state(self.square[p], p)
            if isinstance(p, Table):
                if p.row_gradients:
                    rows, grad = p.touched()
                    _check_fit(p, square, (len(p), *grad.shape[1:]))
                    decay = (self.beta2 ** (self.steps - self.last_touched[p][rows])).astype(p.dtype)
                    self.last_touched[p][rows] = self.steps
                    settings = rate * self.table_boost, self.beta2, self.table_eps * root
                    kernels.adam_step_rows(p.data, rows, as_array(grad, p.dtype), square, decay, *settings)
            elif p.grad is not None:
                _check_fit(p, square, p.grad.shape)
                dense = rate / self.bias(self.beta1), self.beta1, self.beta2, self.eps * root
                kernels.adam_step(p.data, as_array(p.grad, p.dtype), _state(self.mean[p], p), square, *dense)


class RMSprop(Adam):
    """Adam with no momentum and no correction of the start."""

    def __init__(
        self, parameters: Iterable[Tensor], rate: float = 1e-3, decay: float = 0.9, eps: float = 1e-8
    ) -> None:
        super().__init__(parameters, rate, beta1=0.0, beta2=decay, eps=eps)

    def bias(self, beta: float) -> float:
        return 1.0


def _state(state: Tensor, p: Tensor) -> Array:
    """In the weight's precision, which may have changed: a kernel takes all its arrays to have one."""
    state.data = as_array(state.data, p.dtype)
    return state.data


def _writable(x: Array) -> Array:
    """The kernels write in place, in C order."""
    return x if x.flags.c_contiguous and (is_on_gpu(x) or x.flags.writeable) else x.copy()


def _check_fit(p: Tensor, state: Array, grad_shape: tuple[int, ...]) -> None:
    if not p.shape == state.shape == grad_shape:
        raise MinicapsError(
            f"optimiser: a weight of shape {state.shape} is now {p.shape}, its gradient {grad_shape}"
        )
