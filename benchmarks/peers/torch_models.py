"""The models in PyTorch, on padded batches: word numbers [B, L] and a mask of the real ones.

Layers have the names that ours have, and take their sizes from our weights.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.peers.torch_capsules import squash
from benchmarks.workload import ITERATIONS, POOL, RECIPE, SQUASH_CONSTANT, WINDOW, beta_for
from minicaps.kernels import Array

Weights = Mapping[str, Array]
Dropout = Callable[[Tensor], Tensor]


class Forms(NamedTuple):
    """A choice among exact ways to compute the same model."""

    route_windows: Callable[..., Tensor]
    route_texts: Callable[..., Tensor]
    packed_lstm: bool = False
    variant: str = ""  # not a form: see workload.VARIANTS


class Conv(nn.Conv2d):
    """[B, L, E] -> [B, L, F]. Unlike Conv1d, Conv2d takes channels last without a copy, and is faster so."""

    def __init__(self, like: Array) -> None:
        width, inputs, filters = like.shape
        super().__init__(inputs, filters, (1, width), padding=(0, width // 2))
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x[:, None].permute(0, 3, 1, 2)).squeeze(2).mT


class Capsules(nn.Module):
    def __init__(self, like: Array, route: Callable[..., Tensor], variant: str = "") -> None:
        super().__init__()
        self.weight, self.route = nn.Parameter(torch.empty(like.shape)), route
        self.variant = variant

    def forward(self, children: Tensor) -> Tensor:
        beta = beta_for(len(self.weight))  # the squash's constant makes up for votes that are β times as long
        k = SQUASH_CONSTANT * (beta if self.variant == "own-squash" else beta**2)
        return self.route(children, self.weight * beta, ITERATIONS, k, self.variant)


class WindowCapsules(Capsules):
    def forward(self, x: Tensor) -> Tensor:
        """[B, L, C, D] -> [B, L, J, D]"""
        padded = functional.pad(x, (0, 0, 0, 0, WINDOW // 2, WINDOW // 2))
        windows = torch.cat([padded[:, k : k + x.shape[1]] for k in range(WINDOW)], dim=2)
        return super().forward(windows.flatten(0, 1)).unflatten(0, x.shape[:2])


class ClassCapsules(Capsules):
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """[B, L, C, D] -> [B, J, D]. Padding becomes zero children, and the rest are scaled by J / √n."""
        scale = mask * len(self.weight) / (mask.sum(1, keepdim=True) * x.shape[2]).clamp(min=1).sqrt()
        return super().forward((x * scale[..., None, None]).flatten(1, 2))


class Model(nn.Module):
    pads_in_front = False

    def __init__(self, weights: Weights, forms: Forms) -> None:
        super().__init__()
        self.embedding = nn.Embedding(*weights["embedding.table"].shape)
        if "output.weight" in weights:
            self.output = nn.Linear(*weights["output.weight"].shape)
        self.build(weights, forms)

    def build(self, weights: Weights, forms: Forms) -> None:
        raise NotImplementedError

    def embed(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.embedding(ids) * mask[..., None]

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(scores, labels, label_smoothing=RECIPE.label_smoothing)


class CNN(Model):
    pads_in_front = True

    def build(self, weights: Weights, forms: Forms) -> None:
        self.conv, self.hidden = Conv(weights["conv.weight"]), nn.Linear(*weights["hidden.weight"].shape)

    def forward(self, ids: Tensor, mask: Tensor, dropout: Dropout) -> Tensor:
        x = dropout(self.conv(self.embed(ids, mask)).relu()) * mask[..., None]
        positions = self.hidden.in_features // x.shape[2] * POOL
        image = functional.pad(x, (0, 0, positions - x.shape[1], 0))[:, None].permute(0, 3, 1, 2)
        pooled = functional.max_pool2d(image, (1, POOL)).permute(0, 2, 3, 1).flatten(1)
        return self.output(dropout(self.hidden(dropout(pooled)).relu()))


class LSTM(Model):
    def build(self, weights: Weights, forms: Forms) -> None:
        sizes = len(weights["lstm.input_weight"]), len(weights["lstm.hidden_weight"])
        self.lstm, self.packed = nn.LSTM(*sizes), forms.packed_lstm
        nn.init.zeros_(self.lstm.bias_hh_l0.requires_grad_(False))  # one bias is enough

    def forward(self, ids: Tensor, mask: Tensor, dropout: Dropout) -> Tensor:
        lengths = mask.sum(1).clamp(min=1)
        if self.packed:  # skips the padding, but cannot use oneDNN
            words = nn.utils.rnn.pack_padded_sequence(ids.T, lengths.cpu(), enforce_sorted=False)
            _, ((last,), _) = self.lstm(nn.utils.rnn.PackedSequence(self.embedding(words.data), *words[1:]))
        else:
            last = self.lstm(self.embedding(ids.T))[0][lengths - 1, torch.arange(len(ids), device=ids.device)]
        return self.output(dropout(last * mask[:, :1]))  # an empty text keeps the zero state


class CapsNet(Model):
    def build(self, weights: Weights, forms: Forms) -> None:
        self.conv = Conv(weights["conv.weight"])
        self.class_capsules = ClassCapsules(weights["class_capsules.weight"], forms.route_texts)

    def forward(self, ids: Tensor, mask: Tensor, dropout: Dropout) -> Tensor:
        x = dropout(self.conv(self.embed(ids, mask)).relu())
        return self.output(dropout(self.class_capsules(x[:, :, None], mask).flatten(1)))


class Zhao(Model):
    def build(self, weights: Weights, forms: Forms) -> None:
        self.conv, self.primary = Conv(weights["conv.weight"]), Conv(weights["primary.weight"])
        self.between = nn.ModuleList()
        self.window = WindowCapsules(weights["window.weight"], forms.route_windows, forms.variant)
        self.class_capsules = ClassCapsules(
            weights["class_capsules.weight"], forms.route_texts, forms.variant
        )

    def forward(self, ids: Tensor, mask: Tensor, dropout: Dropout) -> Tensor:
        x = dropout(self.conv(self.embed(ids, mask)).relu())
        for conv in self.primary, *self.between:
            capsules = (conv(x.flatten(2)) * mask[..., None]).unflatten(2, (-1, self.window.weight.shape[1]))
            x = squash(capsules, SQUASH_CONSTANT, self.window.variant)
        return torch.linalg.vector_norm(self.class_capsules(self.window(x), mask), dim=-1)

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        present = labels[:, None] == torch.arange(scores.shape[1], device=scores.device)
        return (
            torch.where(present, (0.9 - scores).relu() ** 2, 0.5 * (scores - 0.1).relu() ** 2).sum(1).mean()
        )


class Improved(Zhao):
    def build(self, weights: Weights, forms: Forms) -> None:
        super().build(weights, forms)
        self.between.append(Conv(weights["between.0.weight"]))
        self.scale = nn.Parameter(torch.empty(()))

    def forward(self, ids: Tensor, mask: Tensor, dropout: Dropout) -> Tensor:
        return super().forward(ids, mask, dropout) * self.scale

    loss = Model.loss


class Shallow(Model):
    def build(self, weights: Weights, forms: Forms) -> None:
        self.pair_table = nn.Embedding(*weights["pair_table"].shape)
        self.bias = nn.Parameter(torch.empty(weights["bias"].shape))
        self.class_capsules = ClassCapsules(weights["class_capsules.weight"], forms.route_texts)

    def forward(self, ids: Tensor, mask: Tensor, dropout: Dropout) -> Tensor:
        words, pairs = ids
        x = torch.cat(
            [self.embedding(words), self.pair_table(pairs.clamp(min=0)) * (pairs >= 0)[..., None]], 2
        )
        x = x + self.bias / mask.sum(1).clamp(min=1).sqrt()[:, None, None]
        return torch.linalg.vector_norm(self.class_capsules(x[:, :, None], mask), dim=-1)

    loss = Zhao.loss


MODELS = {
    "shallow": Shallow,
    "cnn": CNN,
    "lstm": LSTM,
    "capsnet": CapsNet,
    "zhao": Zhao,
    "improved": Improved,
}
