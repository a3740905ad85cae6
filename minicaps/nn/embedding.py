"""Word vectors. A batch touches few of them, so their gradient is kept by rows."""

import numpy as np

from minicaps import ops
from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.kernels.runtime.devices import beside, zeros_beside
from minicaps.nn.module import Module
from minicaps.ops.checks import check_indices
from minicaps.tensor import Tensor, as_tensor, record


class Table(Tensor):
    """A [V, E] parameter whose gradient is a few rows, until `.grad` is read. From then on it is that array."""

    row_gradients: list[tuple[Array, Array]]  # (distinct rows, their gradient) from each backward pass
    _full_gradient: Array | None

    def gather(self, rows: Array) -> Tensor:
        """`rows` must be distinct."""
        rows = check_indices("gather", "rows", rows, len(self))
        if not (np.diff(np.sort(rows)) > 0).all():
            raise MinicapsError("gather: a row is named twice; use table[rows] for that")

        def backward(grad: Array) -> list[None]:
            self.row_gradients.append((rows, grad))
            return [None]

        return record(self.data.take(beside(self.data, rows), axis=0), [self], backward)

    def touched(self) -> tuple[Array, Array] | None:
        """The distinct rows that have a gradient, and that gradient."""
        if self._full_gradient is not None:
            return np.arange(len(self)), self._with_rows_added(self._full_gradient)
        if len(self.row_gradients) <= 1:
            return self.row_gradients[0] if self.row_gradients else None
        rows, index = np.unique(np.concatenate([rows for rows, _ in self.row_gradients]), return_inverse=True)
        grads = np.concatenate([grad for _, grad in self.row_gradients])
        return rows, backend(grads).scatter_add(grads, index, len(rows))

    @property
    def grad(self) -> Array | None:
        if self._full_gradient is None and self.row_gradients:
            self._full_gradient = np.zeros_like(self.data)
        return None if self._full_gradient is None else self._with_rows_added(self._full_gradient)

    @grad.setter
    def grad(self, full: Array | None) -> None:
        if full is not None and full.shape != self.shape:
            raise MinicapsError(f"a table of shape {self.shape} cannot have a gradient of shape {full.shape}")
        self._full_gradient, self.row_gradients = full, []

    def _with_rows_added(self, full: Array) -> Array:
        while self.row_gradients:
            rows, grad = self.row_gradients.pop()
            full[rows] += grad
        return full


def _gather(table: Tensor, rows: Array) -> Tensor:
    return table.gather(rows) if isinstance(table, Table) else table[rows]


def sum_rows(table: Tensor, rows: Array) -> Tensor:
    """y[n] = Σ_k table[rows[n, k]], where row −1 is padding."""
    distinct, places = np.unique(np.append(rows, -1), return_inverse=True)
    vectors, places = _gather(table, distinct[1:]), places[:-1].reshape(rows.shape) - 1
    kernels = backend(table.data)
    sums = kernels.gather_sum(vectors.data, places, zeros_beside(table.data, table.shape[1:]))
    return record(sums, [vectors], lambda grad: [kernels.scatter_add(grad, places, len(distinct) - 1)])


class Embedding(Module):
    """A vector for each word. The ids past the table are those of `new_vectors`: words that training never saw."""

    new_vectors: Array | None = None

    def __init__(self, rng: np.random.Generator, words: int, size: int) -> None:
        values = (rng.random((words, size), np.float32) - 0.5) / 10  # ±0.05
        self.table: Tensor = Table(values, requires_grad=True)

    def __call__(self, ids: Array) -> tuple[Tensor, Array]:
        """Each distinct word's vector once, [U, E], and for each token its row among them."""
        words, index = np.unique(check_indices("Embedding", "ids", ids, self.words), return_inverse=True)
        return self.vectors_of(words), index

    @property
    def words(self) -> int:
        return len(self.table) + (0 if self.new_vectors is None else len(self.new_vectors))

    def vectors_of(self, words: Array) -> Tensor:
        """For distinct words, in ascending order."""
        if self.new_vectors is None:
            return _gather(self.table, words)
        known, new = np.split(words, [np.searchsorted(words, len(self.table))])
        new_vectors = as_tensor(self.new_vectors[new - len(self.table)], like=self.table)
        return ops.concatenate([_gather(self.table, known), new_vectors])


class PieceEmbedding(Embedding):
    """For training words through their pieces: word w is start[w] + Σ_k table[spelling[w, k]] / √count.

    Words that share a piece share its row, so what one of them learns helps the others. `start` stays as it is.
    """

    def __init__(self, start: Array, spelling: Array, rows: int) -> None:
        self.start, self.spelling = Tensor(start), spelling
        self.table = Table(np.zeros((rows, start.shape[1]), start.dtype), requires_grad=True)

    @property
    def words(self) -> int:
        return len(self.start)

    def vectors_of(self, words: Array) -> Tensor:
        rows = self.spelling[words]
        counts = np.maximum((rows >= 0).sum(axis=1, keepdims=True), 1)
        return self.start[words] + sum_rows(self.table, rows) * as_tensor(counts**-0.5, like=self.table)
