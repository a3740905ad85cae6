"""How a layer calls a router that is not its own, and the test that such a router must pass first."""

import inspect
from copy import deepcopy

import numpy as np

from minicaps import ops
from minicaps.errors import MinicapsError
from minicaps.kernels import Array, use_backend
from minicaps.nn.capsules import Squash, check_returned
from minicaps.nn.module import Module
from minicaps.nn.routers import Function, Router
from minicaps.ops.votes import SharedVotes
from minicaps.tensor import Tensor, no_grad


def keywords_of(router: Router) -> set[str]:
    """A router gets the keywords that it names, unless a `partial` has set them. **options names the first two."""
    parameters = inspect.signature(router).parameters
    names = set(parameters)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        names |= {"iterations", "squash"}
    return names - set(getattr(router, "keywords", ()))


def call_router(
    router: Router, votes: Tensor, children: Tensor, iterations: int, squash: Function, k: float | Tensor
) -> Tensor:
    names = keywords_of(router)
    offered = {"iterations": iterations, "squash": squash, "squash_constant": k}
    if "child_lengths" in names:
        offered["child_lengths"] = ops.length(children)
    parents = router(votes, **{name: value for name, value in offered.items() if name in names})
    return check_returned("router", parents, (len(votes), *votes.shape[2:]))


def try_router(
    router: Router, squash: Squash, iterations: int, children: int, parents: int, dim: int
) -> bool:
    """Refuse a router under which a text's answer depends on its batch. Returns whether it reads the votes."""
    rng = np.random.default_rng(0)
    if isinstance(router, Module):  # weights that start at 0 could hide the fault
        router = deepcopy(router)
        router.set_weights({name: x + rng.normal(0, 0.1, x.shape) for name, x in router.weights().items()})
    u = (rng.normal(0, 0.3, (2, 4 * children, dim)) + rng.normal(size=(2, 1, dim))).astype(np.float32)
    weight = Tensor(rng.normal(0, parents / (4 * children * dim), (parents, dim, dim)).astype(np.float32))
    votes = []

    def first_parents(u: Array) -> Array:
        votes.append(SharedVotes(Tensor(u), weight))
        return call_router(router, votes[-1], Tensor(u), iterations, squash, squash.constant).data[:1]

    with use_backend("numpy"), no_grad():
        alone, again, beside_another = first_parents(u[:1]), first_parents(u[:1]), first_parents(u)
        padded = first_parents(np.concatenate([u[:1], np.zeros_like(u[:1])], axis=1))
    allowed = 1e-3 * np.abs(alone).max() + 10 * np.abs(again - alone).max()  # a router may draw at random
    if np.abs(beside_another - alone).max() > allowed:
        raise MinicapsError("your router or squash mixes the examples of a batch: keep axis 0 apart")
    if not np.abs(padded - alone).max() <= allowed and np.isfinite(alone).all():
        raise MinicapsError(
            "your router counts padding: zero votes must change nothing. A sum over children is safe, but a mean, "
            "a maximum or a softmax over them needs the mask `child_lengths > 0`"
        )
    return any(one.was_read for one in votes)
