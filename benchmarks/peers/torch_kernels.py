"""PyTorch's side of `benchmarks.kernels`: each op in every form that might be the fastest."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.cases import Case, Pass
from benchmarks.peers import torch_capsules as capsules
from minicaps.kernels import Array

torch.backends.cudnn.allow_tf32 = False  # float32, as ours
torch.backends.cudnn.benchmark = True


def conv_channels_first(x: Tensor, weight: Tensor, bias: Tensor, padding: str, stride: int) -> Tensor:
    return functional.conv1d(x, weight, bias, stride, padding).mT


def conv_channels_last(x: Tensor, weight: Tensor, bias: Tensor, padding: str, stride: int) -> Tensor:
    """x [B, L, E], weight [F, K, E] -> [B, L′, F]. Only conv2d takes this layout without a copy."""
    image, kernel = x[:, None].permute(0, 3, 1, 2), weight[:, None].permute(0, 3, 1, 2)
    return functional.conv2d(image, kernel, bias, (1, stride), padding).squeeze(2).mT


def conv2d(x: Tensor, weight: Tensor, bias: Tensor, padding: str, stride: int) -> Tensor:
    return functional.conv2d(x, weight, bias, stride, padding).permute(0, 2, 3, 1)


def conv2d_channels_last(x: Tensor, weight: Tensor, bias: Tensor, padding: str, stride: int) -> Tensor:
    return conv2d(x.permute(0, 3, 1, 2), weight.permute(0, 3, 1, 2), bias, padding, stride)


def unshared(routing: Callable[..., Tensor], axes: str) -> Callable[..., Tensor]:
    return lambda u, w: routing(torch.einsum(f"nid,ijdo->{axes}", u, w).contiguous())


# op -> form -> (function, {input number: the order of its axes}). A form gets the layout it likes, untimed.
FORMS: dict[str, dict[str, tuple[Callable[..., Tensor], dict[int, tuple[int, ...]]]]] = {
    "conv1d": {
        "channels first": (conv_channels_first, {0: (0, 2, 1), 1: (2, 1, 0)}),
        "channels last": (conv_channels_last, {1: (2, 0, 1)}),
    },
    "conv2d": {
        "channels first": (conv2d, {0: (0, 3, 1, 2), 1: (3, 2, 0, 1)}),
        "channels last": (conv2d_channels_last, {1: (3, 0, 1, 2)}),
    },
    "unshared": {
        "products": (unshared(capsules.routing_by_products, "njio"), {}),
        "broadcasts": (unshared(capsules.routing_by_broadcasts, "nijo"), {}),
    },
    "squash": {"plain": (capsules.squash, {})},
    "dynamic_routing": {
        "products": (capsules.routing_by_products, {0: (0, 2, 1, 3)}),
        "broadcasts": (capsules.routing_by_broadcasts, {}),
    },
    "route": {
        "products": (capsules.route_by_products, {}),
        "parents first": (capsules.route_parents_first, {}),
        "broadcasts": (capsules.route_by_broadcasts, {}),
        "vote-free": (capsules.route_without_votes, {}),
    },
}


def passes(case: Case) -> dict[str, Pass]:
    forms = FORMS["unshared" if case.op == "route" and len(case.shapes[1]) == 4 else case.op]
    return {
        name: _pass(case, partial(function, **case.options), layouts)
        for name, (function, layouts) in forms.items()
    }


def _pass(case: Case, function: Callable[..., Tensor], layouts: dict[int, tuple[int, ...]]) -> Pass:
    arrays, device = case.inputs(), "cuda" if case.gpu else "cpu"
    wait = torch.cuda.synchronize if case.gpu else lambda: None
    orders = [layouts.get(n, range(x.ndim)) for n, x in enumerate(arrays)]
    undo = [np.argsort(order) for order in orders]
    inputs = [
        torch.from_numpy(x.transpose(order).copy()).to(device, copy=True).requires_grad_()
        for x, order in zip(arrays, orders, strict=True)
    ]
    y = function(*inputs)
    upstream = torch.empty_like(y).copy_(torch.from_numpy(case.upstream(y.shape)))

    @torch.inference_mode()
    def forward() -> None:
        function(*inputs)
        wait()

    def both_ways() -> tuple[Tensor, tuple[Tensor, ...]]:
        y = function(*inputs)
        grads = torch.autograd.grad(y, inputs, upstream)
        wait()
        return y, grads

    def results() -> list[Array]:
        y, grads = both_ways()
        y, *grads = (x.detach().cpu().numpy() for x in (y, *grads))
        return [y, *(g.transpose(axes) for g, axes in zip(grads, undo, strict=True))]

    return Pass(forward, both_ways, results)
