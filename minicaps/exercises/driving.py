"""How the exercises that are written with tensors are run. The others are simply called with arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.language import translate as _
from minicaps.ops import Votes
from minicaps.tensor import Tensor


def two_steps(
    step: Callable[..., Any], weight: Array, x: Array, labels: Array, rate: float
) -> tuple[Any, Array]:
    """Only a second step shows a gradient that the first left behind."""
    leaf = Tensor(weight.copy(), requires_grad=True)
    losses = [step(leaf, Tensor(x), labels, rate), step(leaf, Tensor(x), labels, rate)]
    return [loss.data if isinstance(loss, Tensor) else loss for loss in losses], leaf.data


def there_and_back(router: Callable[..., Any], votes: Array, iterations: int, temperature: float) -> Any:
    return with_gradient(lambda x: router(Votes(x), iterations, temperature), votes)


def with_gradient(forward: Callable[[Tensor], Any], votes: Array) -> tuple[Array, Array]:
    leaf = Tensor(votes, requires_grad=True)
    v = forward(leaf)
    if not isinstance(v, Tensor) or not v.requires_grad:
        raise MinicapsError(
            _("no gradient can reach the votes: return a Tensor, and compute it without .data")
        )
    v.backward(np.cos(np.arange(v.data.size)).reshape(v.shape))
    return v.data, np.zeros_like(votes) if leaf.grad is None else leaf.grad
