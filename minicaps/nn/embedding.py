"""Word vectors. A batch touches few of them, so their gradient is kept by rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from minicaps import ops
from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import array_module, to_backend, to_host
from minicaps.nn.module import Module
from minicaps.ops.checks import check_indices
from minicaps.tensor import Tensor, record

_nudge: ContextVar[Tensor | None] = ContextVar("nudge", default=None)


@contextmanager
def nudging(nudge: Tensor | None) -> Iterator[None]:
    """Inside this block, `nudge` [T, E] is added to the vectors of the tokens."""
    token = _nudge.set(nudge)
    try:
        yield
    finally:
        _nudge.reset(token)


class Table(Tensor):
    """A [V, E] parameter whose gradient is a few rows. `.grad` spells it out in full when asked."""

    row_gradients: list[tuple[Array, Array]]  # (distinct rows, their gradient) from each backward pass

    def gather(self, rows: Array) -> Tensor:
        rows = check_indices("gather", "rows", rows, len(self))

        def backward(grad: Array) -> list[None]:
            self.row_gradients.append((rows, grad))
            return [None]

        return record(self.data.take(to_backend(rows), axis=0), [self], backward)

    def __getstate__(self) -> dict[str, Any]:
        on_host = [(rows, to_host(grad)) for rows, grad in self.row_gradients]
        return super().__getstate__() | {"row_gradients": on_host}

    def touched(self) -> tuple[Array, Array]:
        """The distinct rows that have a gradient, and that gradient."""
        if len(self.row_gradients) == 1:
            rows, grad = self.row_gradients[0]
            return rows, to_backend(grad)
        rows = np.unique(np.concatenate([some for some, _ in self.row_gradients]))
        total = array_module().zeros((len(rows), self.shape[1]), self.dtype)
        for some, grad in self.row_gradients:
            total[np.searchsorted(rows, some)] += to_backend(grad)
        return rows, total

    @property
    def grad(self) -> Array | None:
        if not self.row_gradients:
            return None
        rows, grad = self.touched()
        full = np.zeros_like(self.data)
        full[rows] = grad
        return full

    @grad.setter
    def grad(self, full: Array | None) -> None:
        if full is not None and full.shape != self.shape:
            raise MinicapsError(f"a table of shape {self.shape} cannot have a gradient of shape {full.shape}")
        self.row_gradients = [] if full is None else [(np.arange(len(full)), full)]


class Embedding(Module):
    def __init__(self, rng: np.random.Generator, words: int, size: int) -> None:
        self.table: Tensor = Table(
            (rng.random((words, size), np.float32) - 0.5) / 10, requires_grad=True
        )  # ±0.05

    def __call__(self, ids: Array) -> tuple[Tensor, Array]:
        """Each distinct word's vector once, [U, E], and for each token its row among them."""
        rows, index = np.unique(check_indices("Embedding", "ids", ids, len(self.table)), return_inverse=True)
        vectors = self.table.gather(rows) if isinstance(self.table, Table) else self.table[rows]
        if (nudge := _nudge.get()) is not None:  # then no two tokens are alike
            return ops.embedding(vectors, index) + nudge, np.arange(len(index))
        return vectors, index
