"""Squash and routing in PyTorch. Axes: n example, i child, j parent, d and o their dimensions."""

import torch
from torch import Tensor


def squash(s: Tensor, k: float = 1.0) -> Tensor:
    n = torch.linalg.vector_norm(s, dim=-1, keepdim=True)
    return s * (n / (k + n * n))


def routing_by_products(votes: Tensor, iterations: int = 3, k: float = 1.0, parents: int = 1) -> Tensor:
    """votes [N, J, I, O] -> [N, J, O], by batched matrix products. With parents=0, J comes before N."""
    v, b = squash(votes.sum(2, keepdim=True) / votes.shape[parents], k), 0  # the first couplings are uniform
    for _ in range(iterations - 1):
        b = b + v @ votes.mT  # [N, J, 1, I]
        v = squash(b.softmax(parents) @ votes, k)
    return v.squeeze(2)


def routing_by_broadcasts(votes: Tensor, iterations: int = 3, k: float = 1.0) -> Tensor:
    """votes [N, I, J, O] -> [N, J, O], by products and sums that a compiler can fuse."""
    v, b = squash(votes.sum(1) / votes.shape[2], k), 0
    for _ in range(iterations - 1):
        b = b + (votes * v[:, None]).sum(-1)  # [N, I, J]
        v = squash((b.softmax(2)[..., None] * votes).sum(1), k)
    return v


def shared_votes(children: Tensor, weight: Tensor) -> Tensor:
    """children [..., D], weight [J, D, O] -> [..., J, O], in one matrix product."""
    return (children @ weight.transpose(0, 1).flatten(1)).unflatten(-1, (len(weight), -1))


def route_by_products(children: Tensor, weight: Tensor, iterations: int = 3, k: float = 1.0) -> Tensor:
    return routing_by_products(shared_votes(children, weight).transpose(1, 2).contiguous(), iterations, k)


def route_parents_first(children: Tensor, weight: Tensor, iterations: int = 3, k: float = 1.0) -> Tensor:
    """One product a parent leaves the votes in an order that routing can use without a copy."""
    votes = (children.flatten(0, 1).expand(len(weight), -1, -1) @ weight).unflatten(1, children.shape[:2])
    return routing_by_products(votes, iterations, k, parents=0).transpose(0, 1)


def route_by_broadcasts(children: Tensor, weight: Tensor, iterations: int = 3, k: float = 1.0) -> Tensor:
    return routing_by_broadcasts(shared_votes(children, weight), iterations, k)


def route_without_votes(children: Tensor, weight: Tensor, iterations: int = 3, k: float = 1.0) -> Tensor:
    """The algebra of minicaps/kernels/reference/route.py. children [N, I, D] -> [N, J, O]."""
    v, q = squash(shared_votes(children.sum(1) / len(weight), weight), k), 0
    for _ in range(iterations - 1):
        q = q + torch.einsum("njo,jdo->njd", v, weight)
        pooled = (q @ children.mT).softmax(1) @ children  # [N, J, D]
        v = squash(torch.einsum("njd,jdo->njo", pooled, weight), k)
    return v
