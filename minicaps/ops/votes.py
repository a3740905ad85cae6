"""Votes, and the two places where routing meets them.  Axes: n example, i child, j parent, d and o dimensions."""

from collections.abc import Callable

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.arithmetic import kernels_for, matmul
from minicaps.kernels.runtime.devices import zeros_beside
from minicaps.ops.checks import check_shapes
from minicaps.tensor import Tensor, check_tensors, record, unbroadcast


class Votes(Tensor):
    """û [N, I, J, O]: what each child expects each parent to be. A tensor with a router's two steps as methods."""

    couplings: Array | None = None  # those of the latest weighted sum, which `explain` shows

    def __init__(self, votes: Tensor) -> None:
        check_shapes("router", may_be_empty="NI", votes=(votes, "NIJO"))
        super().__init__(votes.data)
        self.made_from([votes], lambda grad: [grad])

    @staticmethod
    def of(votes: Tensor) -> "Votes":
        return votes if isinstance(votes, Votes) else Votes(votes)

    def zero_logits(self) -> Tensor:
        """b = 0, [N, I, J], on the device and in the precision of the votes."""
        return Tensor(zeros_beside(self._data, self.shape[:3]))

    def weighted_sum(self, couplings: Tensor) -> Tensor:
        """s_j = Σ_i c_ij û_ij.  [N, I, J], or [N, I, 1] if the same for all parents -> [N, J, O]."""
        N, I, J, _ = self.shape
        self._check("weighted_sum", couplings, (N, I, J), (N, I, 1))
        self.couplings = couplings.data
        return self._weighted_sum(couplings)

    def agreement(self, parents: Tensor) -> Tensor:
        """û_ij·v_j.  [N, J, O] -> [N, I, J]."""
        self._check("agreement", parents, (len(self), *self.shape[2:]))
        return self._agreement(parents)

    def _weighted_sum(self, c: Tensor) -> Tensor:
        votes, weights, kernels = self.data, np.broadcast_to(c.data, self.shape[:3]), kernels_for(self.data)

        def backward(grad: Array) -> list[Array]:
            return [kernels.outer(weights, grad), unbroadcast(kernels.agreement(votes, grad), c.shape)]

        return record(kernels.weighted_sum(votes, weights), [self, c], backward)

    def _agreement(self, v: Tensor) -> Tensor:
        votes, parents, kernels = self.data, v.data, kernels_for(self.data)

        def backward(grad: Array) -> list[Array]:
            return [kernels.outer(grad, parents), kernels.weighted_sum(votes, grad)]

        return record(kernels.agreement(votes, parents), [self, v], backward)

    def _check(self, op: str, x: Tensor, *shapes: tuple[int, ...]) -> None:
        check_tensors(op, self, x)
        if x.shape not in shapes:
            raise MinicapsError(f"{op}: votes {self.shape} need a tensor of shape {shapes[0]}, got {x.shape}")


class SharedVotes(Votes):
    """û_ij = u_i W_j. They are large, so they are made only if something reads them. The two methods do not."""

    def __init__(self, children: Tensor, weight: Tensor) -> None:
        check_shapes("votes", may_be_empty="NI", children=(children, "NID"), weight=(weight, "JDO"))
        (N, I, D), (J, _, O) = children.shape, weight.shape
        Tensor.__init__(self, np.broadcast_to(zeros_beside(weight.data, ()), (N, I, J, O)))  # takes no memory
        self.children, self.weight, self.was_read = children, weight, False
        u, w = children.data.reshape(N * I, D), weight.data.transpose(1, 0, 2).reshape(D, J * O)
        self._make: Callable[[], Array] = lambda: matmul(u, w).reshape(N, I, J, O)

        def backward(grad: Array) -> list[Array]:
            grad = grad.reshape(N * I, J * O)
            return [matmul(grad, w.T).reshape(N, I, D), matmul(u.T, grad).reshape(D, J, O).transpose(1, 0, 2)]

        self.made_from([children, weight], backward)

    @property  # type: ignore[misc]
    def data(self) -> Array:
        if not self.was_read:
            self._data, self.was_read = self._make(), True
        return self._data

    def _weighted_sum(self, c: Tensor) -> Tensor:
        """Σ_i c_ij u_i W_j = (Σ_i c_ij u_i) W_j"""
        weights, u = c.data, self.children.data  # by hand, so that c's gradient is not left transposed
        pooled = record(
            matmul(weights.mT, u), [c, self.children], lambda g: [matmul(u, g.mT), matmul(weights, g)]
        )
        return _each_parent(pooled, self.weight)

    def _agreement(self, v: Tensor) -> Tensor:
        """u_i W_j·v_j = u_i·(W_j v_j)"""
        q = _each_parent(v, self.weight.transpose(0, 2, 1))
        u, targets = self.children.data, q.data
        return record(
            matmul(u, targets.mT), [self.children, q], lambda g: [matmul(g, targets), matmul(g.mT, u)]
        )


def _each_parent(x: Tensor, matrices: Tensor) -> Tensor:
    """x [N, J, A] times each parent's own matrix [J, A, B] -> [N, J, B]."""
    return (x.transpose(1, 0, 2) @ matrices).transpose(1, 0, 2)


def votes_of(children: Tensor, weight: Tensor) -> Votes:
    """children [N, I, D] times a transform for each parent [J, D, O], or each child and parent [I, J, D, O]."""
    check_tensors("votes", children, weight)
    if weight.ndim != 4:
        return SharedVotes(children, weight)
    check_shapes("votes", may_be_empty="N", children=(children, "NID"), weight=(weight, "IJDO"))
    I, J, D, O = weight.shape
    votes = children.transpose(1, 0, 2) @ weight.transpose(0, 2, 1, 3).reshape(I, D, J * O)
    return Votes(votes.reshape(I, len(children), J, O).transpose(1, 0, 2, 3))
