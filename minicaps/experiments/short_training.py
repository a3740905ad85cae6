"""Training and tuning for experiments with small networks that are no `TextClassifier`."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from minicaps import nn
from minicaps.kernels import Array
from minicaps.tensor import Tensor

Trained = TypeVar("Trained")


def train(network: nn.Module, loss_of: Callable[[Array], Tensor], batches: Array, rate: float) -> None:
    """One step of Adam for each batch of row numbers. The learning rate falls from `rate` to 0."""
    optimiser = nn.Adam(network.parameters().values(), rate)
    for step, rows in enumerate(batches):
        optimiser.rate = rate * (1 - step / len(batches))
        optimiser.zero_grad()
        loss_of(rows).backward()
        optimiser.step()


def tuned_runs(
    run: Callable[[int, float], Trained],
    validate: Callable[[Trained], float],
    rates: Sequence[float],
    seeds: int,
) -> list[Trained]:
    """`run(seed, rate)` for each seed, with the learning rate that validates best on seed 0."""
    tried = {rate: run(0, rate) for rate in rates}
    best = max(tried, key=lambda rate: validate(tried[rate]))
    return [tried[best], *(run(seed, best) for seed in range(1, seeds))]


def count_weights(network: nn.Module) -> int:
    return sum(x.data.size for x in network.parameters().values())
