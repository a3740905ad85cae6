"""Einstein summation. Its gradient is another one, with an operand and the output changing places."""

import re
from collections.abc import Sequence
from string import ascii_letters

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import as_array
from minicaps.ops.votes import Votes
from minicaps.tensor import Tensor, check_tensors, record, unbroadcast


def einsum(subscripts: str, *operands: Tensor) -> Tensor:
    """As `numpy.einsum`, with the output spelled out: einsum("nij,nijo->njo", couplings, votes)."""
    check_tensors("einsum", *operands)
    if (routed := _routing_step(subscripts, operands)) is not None:
        return routed
    arrays = [x.data for x in operands]
    if "->" not in subscripts:
        raise MinicapsError(f"einsum: {subscripts!r} needs '->' and the output's axes")
    try:
        result = _contract(subscripts, arrays)
    except ValueError:
        raise MinicapsError(
            f"einsum: {subscripts!r} does not fit shapes {[x.shape for x in arrays]}"
        ) from None

    terms = subscripts.replace(" ", "").replace("->", ",").split(",")
    *inputs, output = _without_dots(terms, [*arrays, result])
    if any(len(set(axes)) < len(axes) for axes in inputs):
        raise MinicapsError(
            f"einsum: {subscripts!r} repeats an axis in one operand; index the diagonal instead"
        )

    def gradient(n: int, grad: Array) -> Array:
        others = [output, *inputs[:n], *inputs[n + 1 :]]
        shared = "".join(axis for axis in inputs[n] if axis in "".join(others))
        partial = _contract(f"{','.join(others)}->{shared}", [grad, *arrays[:n], *arrays[n + 1 :]])
        # An axis that only this operand has was summed away, so the gradient is the same all along it.
        partial = np.expand_dims(
            partial, tuple(at for at, axis in enumerate(inputs[n]) if axis not in shared)
        )
        full = np.broadcast_shapes(partial.shape, arrays[n].shape)
        return unbroadcast(
            partial if partial.shape == full else np.broadcast_to(partial, full).copy(), arrays[n].shape
        )

    return record(
        result,
        operands,
        lambda grad: [gradient(n, grad) if x.requires_grad else None for n, x in enumerate(operands)],
    )


def _routing_step(subscripts: str, operands: Sequence[Tensor]) -> Tensor | None:
    """Routing's weighted sum and agreement, whatever their axes are called, are faster as methods of `Votes`."""
    match = re.fullmatch(r"([a-zA-Z]+),([a-zA-Z]+)->([a-zA-Z]+)", subscripts.replace(" ", ""))
    if match and len(operands) == 2:
        for first in 0, 1:
            votes, other, axes, other_axes = (
                operands[first],
                operands[1 - first],
                match[1 + first],
                match[2 - first],
            )
            if len(axes) == len(set(axes)) == votes.ndim == 4 and 0 not in votes.shape[2:]:
                (n, i, j, o), (N, I, J, O) = tuple(axes), votes.shape
                if (other_axes, match[3], other.shape) == (n + i + j, n + j + o, (N, I, J)):
                    return Votes.of(votes).weighted_sum(other)
                if (other_axes, match[3], other.shape) == (n + j + o, n + i + j, (N, J, O)):
                    return Votes.of(votes).agreement(other)
    return None


def _contract(subscripts: str, arrays: list[Array]) -> Array:
    # `optimize` hands the work to BLAS. That pays unless one operand already has every axis.
    axes = set(subscripts) & set(ascii_letters)
    return as_array(np.einsum(subscripts, *arrays, optimize=len(axes) > max(x.ndim for x in arrays)))


def _without_dots(terms: list[str], arrays: list[Array]) -> list[str]:
    """Give the axes that "..." stands for letters of their own, aligned from the right."""
    spare = "".join(letter for letter in ascii_letters if letter not in "".join(terms))
    return [
        term.replace("...", spare[len(spare) - (x.ndim - len(term) + 3) :])
        for term, x in zip(terms, arrays, strict=True)
    ]
