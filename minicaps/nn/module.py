"""A module is an object whose attributes are weights and other modules."""

import math
from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import beside, move, to_host
from minicaps.tensor import Tensor


def parameter(values: ArrayLike) -> Tensor:
    return Tensor(np.array(values, dtype=np.float32), requires_grad=True)


def glorot(rng: np.random.Generator, shape: tuple[int, ...], fan_in: int, fan_out: int) -> Tensor:
    """Uniform weights that keep the variance of values and of gradients about level through a layer."""
    limit = math.sqrt(6 / (fan_in + fan_out))
    return parameter(rng.uniform(-limit, limit, shape))


def _members(holder: object, prefix: str) -> Iterator[tuple[str, object]]:
    items = vars(holder) if isinstance(holder, Module) else holder
    items = dict(enumerate(items)) if isinstance(items, list | tuple) else items
    for name, item in items.items() if isinstance(items, dict) else ():
        yield f"{prefix}{name}", item
        yield from _members(item, f"{prefix}{name}.")


class Module:
    def members(self) -> Iterator[tuple[str, object]]:
        """Every attribute, at any depth, by its dotted name. Lists, tuples and dicts are looked into."""
        return _members(self, "")

    def parameters(self) -> dict[str, Tensor]:
        return {name: member for name, member in self.members() if isinstance(member, Tensor)}

    def check_holds_weights_of(self, output: Tensor) -> None:
        """A weight that `parameters` cannot find would never be trained or saved."""
        held = set(self.parameters().values())
        for x in output.graph():
            if x.requires_grad and x.backward_step is None and x not in held:
                raise MinicapsError(
                    f"a weight of shape {x.shape} is used but would not be trained: make it an attribute of an "
                    "nn.Module, alone or in a list, tuple or dict. A router or squash can be an nn.Module too"
                )

    def weights(self) -> dict[str, Array]:
        """A copy of every parameter's values, on the host."""
        return {name: to_host(tensor.data).copy() for name, tensor in self.parameters().items()}

    def set_weights(self, weights: Mapping[str, Array]) -> None:
        parameters = self.parameters()
        wanted, given = ({(name, x.shape) for name, x in side.items()} for side in (parameters, weights))
        if wanted != given:
            raise MinicapsError(f"the weights do not fit the model: they differ in {min(wanted ^ given)[0]}")
        for name, tensor in parameters.items():
            tensor.data = beside(tensor.data, np.array(to_host(weights[name]), tensor.dtype, order="C"))

    def astype(self, dtype: DTypeLike) -> Self:
        """Change the precision, in place. Modules start in float32."""
        for tensor in self.parameters().values():
            tensor.data = tensor.data.astype(dtype)
        return self

    def to(self, backend: str) -> Self:
        """Move the weights, in place: to the GPU for "cupy", and else to the CPU. Their gradients are dropped."""
        for tensor in self.parameters().values():
            if (moved := move(tensor.data, backend)) is not tensor.data:
                tensor.data, tensor.grad = moved, None
        return self
