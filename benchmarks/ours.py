"""minicaps as a contender of `benchmarks.steps`, and the starting weights that all contenders share."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from benchmarks.workload import RECIPE, SQUASH_CONSTANT, Batch, Workload
from minicaps import Tensor, nn, ops, use_backend
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import to_host
from minicaps.models import Model
from minicaps.training.trainer import Trainer


def cosine_routing(votes: ops.Votes, iterations: int, squash: nn.Squash) -> Tensor:
    sizes, logits = ops.length(votes) + 1e-6, votes.zero_logits()
    parents = squash(votes.weighted_sum(ops.softmax(logits)))
    for _ in range(iterations - 1):
        logits = logits + votes.agreement(parents) / sizes
        parents = squash(votes.weighted_sum(ops.softmax(logits)))
    return parents


OPTIONS = {
    "own-router": {"router": "replaced_logits"},
    "own-squash": {"squash": lambda s: s / (SQUASH_CONSTANT + ops.length(s)[..., None])},
    "cosine": {"router": cosine_routing},
}


def parameters_of(model: Model) -> dict[str, Tensor]:
    """By the names that the peers use too. They have one tower, and do not name it."""
    return {name.removeprefix("towers.0."): p for name, p in model.parameters().items()}


def starting_weights(model_name: str, workload: Workload) -> dict[str, Array]:
    """Calibrated, and with no bias or table at zero, where padding that leaks in a peer would not show."""
    model, rng = workload.new_model(model_name), np.random.default_rng(0)
    for name, p in model.parameters().items():
        if name.endswith("bias") or not p.data.any():
            p.data += rng.normal(0, 0.003, p.shape)
    nn.calibrate(model, nn.Batch.of(workload.batches[0].texts))
    return {name: p.data for name, p in parameters_of(model).items()}


class Minicaps:
    def __init__(self, model: str, workload: Workload, weights: Mapping[str, Array]) -> None:
        self.model = workload.new_model(model, **OPTIONS.get(workload.variant, {}))
        for name, p in parameters_of(self.model).items():
            p.data[...] = weights[name]
        self.trainer, self.backend = Trainer(self.model, RECIPE), "cupy" if workload.gpu else "numba"
        self.model.to(self.backend)

    def gradients(self, batch: Batch) -> dict[str, Array]:
        trainer = Trainer(self.model, replace(RECIPE, dropout=0.0))
        trainer.optimiser.zero_grad()
        with use_backend(self.backend):
            loss, _ = trainer.backward(nn.Batch.of(batch.texts), batch.labels)
        return {"loss": float(loss)} | {
            name: to_host(p.grad) for name, p in parameters_of(self.model).items()
        }

    def step(self, batch: Batch) -> float:
        with use_backend(self.backend):  # reading the loss waits for the whole step: a GPU works in order
            return float(self.trainer.step(nn.Batch.of(batch.texts), batch.labels)[0])

    def scores(self, batch: Batch) -> Array:
        with use_backend(self.backend):
            return self.model.scores(nn.Batch.of(batch.texts))
