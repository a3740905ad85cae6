"""The PyTorch contenders of `benchmarks.steps`."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from benchmarks.peers import torch_capsules as capsules
from benchmarks.peers.torch_models import MODELS, Forms, Weights
from benchmarks.workload import RECIPE, Batch, Workload
from minicaps.kernels import Array

torch.set_flush_denormal(True)  # or fading gradients would slow it down

OUR_NAMES = {
    "embedding.weight": "embedding.table",
    "lstm.weight_ih_l0": "lstm.input_weight",
    "lstm.weight_hh_l0": "lstm.hidden_weight",
    "lstm.bias_ih_l0": "lstm.bias",
}


def in_our_layout(name: str, x: Tensor) -> Tensor:
    """A view of a weight or of its gradient."""
    if x.ndim == 4:
        return x[:, :, 0].permute(2, 1, 0)
    return x.T if x.ndim == 2 and name != "embedding.table" else x


class Eager:
    forms = Forms(capsules.route_parents_first, capsules.route_by_products)
    length: int | None = None  # None: each batch is padded to its own longest text

    def __init__(self, model: str, workload: Workload, weights: Weights) -> None:
        self.model = MODELS[model](weights, self.forms)
        self.parameters = {
            OUR_NAMES.get(name, name): p for name, p in self.model.named_parameters() if p.requires_grad
        }
        for name, p in self.parameters.items():
            in_our_layout(name, p.detach()).copy_(torch.from_numpy(weights[name]))
        table, *others = self.parameters.values()
        groups = [{"params": [table], "betas": (0.0, 0.999)}, {"params": others}]
        self.optimiser = torch.optim.Adam(groups, RECIPE.learning_rate, fused=True)

    def inputs(self, batch: Batch) -> list[Tensor]:
        return [
            torch.from_numpy(x) for x in batch.padded(self.length or batch.longest, self.model.pads_in_front)
        ]

    def loss(self, ids: Tensor, mask: Tensor, labels: Tensor, rate: Tensor) -> Tensor:
        def dropout(x: Tensor) -> Tensor:  # on a CPU, faster than functional.dropout
            return x * ((torch.rand_like(x) >= rate) / (1 - rate))

        return self.model.loss(self.model(ids, mask, dropout), labels)

    def predict(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.model(ids, mask, lambda x: x)

    def backward(self, batch: Batch, rate: float) -> float:
        self.optimiser.zero_grad()
        loss = self.loss(*self.inputs(batch), torch.from_numpy(batch.labels), torch.tensor(rate))
        loss.backward()
        return loss.item()

    def gradients(self, batch: Batch) -> dict[str, Array]:
        loss = self.backward(batch, rate=0.0)
        return {"loss": loss} | {
            name: in_our_layout(name, p.grad).numpy() for name, p in self.parameters.items()
        }

    def step(self, batch: Batch) -> float:
        loss = self.backward(batch, RECIPE.dropout)
        self.optimiser.step()
        return loss

    def scores(self, batch: Batch) -> Array:
        with torch.inference_mode():
            return self.predict(*self.inputs(batch)).numpy()


class Packed(Eager):
    forms = Eager.forms._replace(packed_lstm=True)


class Algebra(Eager):
    forms = Forms(capsules.route_without_votes, capsules.route_without_votes)


class Compiled(Eager):
    forms = Forms(capsules.route_by_broadcasts, capsules.route_by_broadcasts)

    def __init__(self, model: str, workload: Workload, weights: Weights) -> None:
        super().__init__(model, workload, weights)
        self.loss, self.predict = compile_once(self.loss), compile_once(self.predict)
        self.length = workload.compiled_length


def compile_once(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """torch.compile, and an error if any call but the first would compile."""
    compiled, stance = torch.compile(function), "default"

    def call(*arguments: Any) -> Tensor:
        nonlocal stance
        with torch.compiler.set_stance(stance):
            stance = "fail_on_recompile"
            return compiled(*arguments)

    return call
