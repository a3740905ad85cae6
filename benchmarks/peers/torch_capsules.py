"""Squash and routing in PyTorch. Axes: n example, i child, j parent, d and o their dimensions."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def squash(s: Tensor, k: float = 1.0, variant: str = "") -> Tensor:
    n = torch.linalg.vector_norm(s, dim=-1, keepdim=True)
    return s / (k + n) if variant == "own-squash" else s * (n / (k + n * n))


def logit_update(votes: Tensor, variant: str) -> Callable[[Tensor, Tensor], Tensor]:
    """(logits, agreement) -> the next logits."""
    if variant == "cosine":
        sizes = torch.linalg.vector_norm(votes, dim=-1) + 1e-6
        return lambda b, agreement: b + agreement / sizes.view_as(agreement)
    return lambda b, agreement: agreement if variant == "own-router" else b + agreement


def routing_by_products(
    votes: Tensor, iterations: int = 3, k: float = 1.0, variant: str = "", parents: int = 1
) -> Tensor:
    """votes [N, J, I, O] -> [N, J, O], by batched matrix products. With parents=0, J comes before N."""
    v = squash(
        votes.sum(2, keepdim=True) / votes.shape[parents], k, variant
    )  # the first couplings are uniform
    b, update = 0, logit_update(votes, variant)
    for _ in range(iterations - 1):
        b = update(b, v @ votes.mT)  # [N, J, 1, I]
        v = squash(b.softmax(parents) @ votes, k, variant)
    return v.squeeze(2)


def routing_by_broadcasts(votes: Tensor, iterations: int = 3, k: float = 1.0, variant: str = "") -> Tensor:
    """votes [N, I, J, O] -> [N, J, O], by products and sums that a compiler can fuse."""
    v, b, update = squash(votes.sum(1) / votes.shape[2], k, variant), 0, logit_update(votes, variant)
    for _ in range(iterations - 1):
        b = update(b, (votes * v[:, None]).sum(-1))  # [N, I, J]
        v = squash((b.softmax(2)[..., None] * votes).sum(1), k, variant)
    return v


def shared_votes(children: Tensor, weight: Tensor) -> Tensor:
    """children [..., D], weight [J, D, O] -> [..., J, O], in one matrix product."""
    return (children @ weight.transpose(0, 1).flatten(1)).unflatten(-1, (len(weight), -1))


def route_by_products(children: Tensor, weight: Tensor, *settings: Any) -> Tensor:
    return routing_by_products(shared_votes(children, weight).transpose(1, 2).contiguous(), *settings)


def route_parents_first(children: Tensor, weight: Tensor, *settings: Any) -> Tensor:
    """One product a parent leaves the votes in an order that routing can use without a copy."""
    votes = (children.flatten(0, 1).expand(len(weight), -1, -1) @ weight).unflatten(1, children.shape[:2])
    return routing_by_products(votes, *settings, parents=0).transpose(0, 1)


def route_by_broadcasts(children: Tensor, weight: Tensor, *settings: Any) -> Tensor:
    return routing_by_broadcasts(shared_votes(children, weight), *settings)


def route_without_votes(
    children: Tensor, weight: Tensor, iterations: int = 3, k: float = 1.0, variant: str = ""
) -> Tensor:
    """The algebra of minicaps/kernels/reference/route.py. children [N, I, D] -> [N, J, O]."""
    assert not variant, "standard routing only"
    v, q = squash(shared_votes(children.sum(1) / len(weight), weight), k), 0
    for _ in range(iterations - 1):
        q = q + torch.einsum("njo,jdo->njd", v, weight)
        pooled = (q @ children.mT).softmax(1) @ children  # [N, J, D]
        v = squash(torch.einsum("njd,jdo->njo", pooled, weight), k)
    return v
