"""The JAX contender of `benchmarks.steps`."""

from collections.abc import Mapping
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.peers.jax_models import MODELS, Weights
from benchmarks.workload import RECIPE, Batch, Workload
from minicaps.kernels import Array

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_threefry_partitionable", False)  # halves the cost of dropout


@partial(jax.jit, donate_argnums=(0, 1, 2))
def adam(weights: Weights, mean: Weights, square: Weights, grads: Weights, step: int) -> tuple[Weights, ...]:
    """Fused and in place. A table has no momentum, so `mean` has no entry for it."""
    mean = {name: 0.9 * old + 0.1 * grads[name] for name, old in mean.items()}
    square = {name: 0.999 * old + 0.001 * grads[name] ** 2 for name, old in square.items()}
    pull = grads | {name: new / (1 - 0.9**step) for name, new in mean.items()}
    weights = {
        name: old - RECIPE.learning_rate * pull[name] / (jnp.sqrt(square[name] / (1 - 0.999**step)) + 1e-8)
        for name, old in weights.items()
    }
    return weights, mean, square


class Jit:
    def __init__(self, model: str, workload: Workload, weights: Mapping[str, Array]) -> None:
        self.pads_in_front, self.length, self.steps = model == "cnn", workload.compiled_length, 0
        self.pairs = workload.pairs if model == "shallow" else None
        self.weights = {name: jnp.array(x) for name, x in weights.items()}
        self.square = jax.tree.map(jnp.zeros_like, self.weights)
        self.mean = {name: jnp.zeros_like(x) for name, x in weights.items() if not name.endswith("table")}
        forward, loss_of_scores = MODELS[model]
        forward = partial(forward, variant=workload.variant) if workload.variant else forward

        def loss(w: Weights, ids: Array, mask: Array, labels: Array, rate: float, seed: int) -> jax.Array:
            keys = list(jax.random.split(jax.random.key(seed), 3))  # no model has more dropout layers

            def dropout(x: jax.Array) -> jax.Array:
                return jnp.where(jax.random.bernoulli(keys.pop(), 1 - rate, x.shape), x / (1 - rate), 0)

            return loss_of_scores(forward(w, ids, mask, dropout), labels)

        self.loss_and_grads = jax.jit(jax.value_and_grad(loss))
        self.predict = jax.jit(partial(forward, dropout=lambda x: x))

    def inputs(self, batch: Batch) -> tuple[Array, Array]:
        return batch.padded(self.length, self.pads_in_front, self.pairs)

    def backward(self, batch: Batch, rate: float) -> tuple[jax.Array, Weights]:
        return self.loss_and_grads(self.weights, *self.inputs(batch), batch.labels, rate, self.steps)

    def gradients(self, batch: Batch) -> dict[str, Array]:
        loss, grads = self.backward(batch, rate=0.0)
        return jax.device_get({"loss": loss} | grads)

    def step(self, batch: Batch) -> float:
        self.steps += 1
        loss, grads = self.backward(batch, RECIPE.dropout)
        updated = adam(self.weights, self.mean, self.square, grads, self.steps)
        self.weights, self.mean, self.square = jax.block_until_ready(updated)
        return float(loss)

    def scores(self, batch: Batch) -> Array:
        return np.asarray(self.predict(self.weights, *self.inputs(batch)))
