"""The PyTorch contenders of `benchmarks.steps`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.peers import torch_capsules as capsules
from benchmarks.peers.torch_models import MODELS, Forms, Weights
from benchmarks.workload import RECIPE, Batch, Workload
from minicaps.kernels import Array

torch.set_flush_denormal(True)  # or fading gradients would slow it down
torch.backends.cudnn.allow_tf32 = False  # float32, as ours
torch.backends.cudnn.benchmark = True

OUR_NAMES = {
    "embedding.weight": "embedding.table",
    "pair_table.weight": "pair_table",
    "lstm.weight_ih_l0": "lstm.input_weight",
    "lstm.weight_hh_l0": "lstm.hidden_weight",
    "lstm.bias_ih_l0": "lstm.bias",
}


def in_our_layout(name: str, x: Tensor) -> Tensor:
    """A view of a weight or of its gradient."""
    if x.ndim == 4:
        return x[:, :, 0].permute(2, 1, 0)
    return x.T if x.ndim == 2 and not name.endswith("table") else x


class Eager:
    forms = Forms(capsules.route_parents_first, capsules.route_by_products)
    length: int | None = None  # None: each batch is padded to its own longest text
    capturable = sparse = False

    def __init__(self, model: str, workload: Workload, weights: Weights) -> None:
        self.device = "cuda" if workload.gpu else "cpu"
        self.model = MODELS[model](weights, self.forms._replace(variant=workload.variant)).to(self.device)
        self.parameters = {
            OUR_NAMES.get(name, name): p for name, p in self.model.named_parameters() if p.requires_grad
        }
        for name, p in self.parameters.items():
            in_our_layout(name, p.detach()).copy_(torch.from_numpy(weights[name]))
        tables = [p for name, p in self.parameters.items() if name.endswith("table")]
        others = [p for name, p in self.parameters.items() if not name.endswith("table")]
        adam = partial(torch.optim.Adam, fused=True, capturable=self.capturable)
        sparse = self.sparse and not workload.gpu
        for layer in self.model.modules():
            layer.sparse = sparse  # read by nn.Embedding alone
        self.optimisers = [
            (torch.optim.SparseAdam if sparse else adam)(tables, RECIPE.learning_rate, betas=(0.0, 0.999)),
            adam(others, RECIPE.learning_rate),
        ]
        self.pairs = workload.pairs if model == "shallow" else None

    def inputs(self, batch: Batch) -> list[Tensor]:
        padded = batch.padded(self.length or batch.longest, self.model.pads_in_front, self.pairs)
        return [torch.from_numpy(x).to(self.device, non_blocking=True) for x in (*padded, batch.labels)]

    def rate(self, rate: float) -> Tensor | float:
        """On a GPU functional.dropout, which takes a number, is the faster form. On a CPU the other is."""
        return rate if self.device == "cuda" else torch.tensor(rate)

    def loss(self, ids: Tensor, mask: Tensor, labels: Tensor, rate: Tensor | float) -> Tensor:
        def dropout(x: Tensor) -> Tensor:
            if isinstance(rate, float):
                return functional.dropout(x, rate)
            return x * ((torch.rand_like(x) >= rate) / (1 - rate))

        return self.model.loss(self.model(ids, mask, dropout), labels)

    def predict(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.model(ids, mask, lambda x: x)

    def backward(self, *inputs: Any) -> tuple[Tensor, dict[str, Tensor]]:
        self.model.zero_grad()
        loss = self.loss(*inputs)
        loss.backward()
        return loss.detach(), {name: p.grad for name, p in self.parameters.items()}

    def update(self, *inputs: Any) -> Tensor:
        loss, _ = self.backward(*inputs)
        for optimiser in self.optimisers:
            optimiser.step()
        return loss

    def run(self, function: Callable[..., Any], *inputs: Any) -> Any:
        return function(*inputs)

    def gradients(self, batch: Batch) -> dict[str, Array]:
        loss, grads = self.run(self.backward, *self.inputs(batch), self.rate(0.0))
        return {"loss": loss.item()} | {
            name: in_our_layout(name, x.to_dense()).cpu().numpy() for name, x in grads.items()
        }

    def step(self, batch: Batch) -> float:
        return self.run(self.update, *self.inputs(batch), self.rate(RECIPE.dropout)).item()

    def scores(self, batch: Batch) -> Array:
        with torch.inference_mode():
            return self.run(self.predict, *self.inputs(batch)[:2]).cpu().numpy()


class Sparse(Eager):
    sparse = True  # only the rows that a batch used are updated


class Packed(Sparse):
    forms = Eager.forms._replace(packed_lstm=True)


class Algebra(Sparse):
    forms = Forms(capsules.route_without_votes, capsules.route_without_votes)


class Compiled(Eager):
    forms = Forms(capsules.route_by_broadcasts, capsules.route_by_broadcasts)

    def __init__(self, model: str, workload: Workload, weights: Weights) -> None:
        super().__init__(model, workload, weights)
        self.loss, self.predict = compile_once(self.loss), compile_once(self.predict)
        self.length = workload.compiled_length

    def rate(self, rate: float) -> Tensor:
        """A tensor, so that another rate compiles nothing."""
        return torch.full((), rate, device=self.device)


def compile_once(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """torch.compile, and an error if any call but the first would compile."""
    compiled, stance = torch.compile(function), "default"

    def call(*arguments: Any) -> Tensor:
        nonlocal stance
        with torch.compiler.set_stance(stance):
            stance = "fail_on_recompile"
            return compiled(*arguments)

    return call
