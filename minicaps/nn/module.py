"""A module is an object whose attributes are weights and other modules."""

import math
from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import to_host
from minicaps.tensor import Tensor


def parameter(values: ArrayLike) -> Tensor:
    return Tensor(np.array(values, dtype=np.float32), requires_grad=True)


def glorot(rng: np.random.Generator, shape: tuple[int, ...], fan_in: int, fan_out: int) -> Tensor:
    """Uniform weights that keep the variance of values and of gradients about level through a layer."""
    limit = math.sqrt(6 / (fan_in + fan_out))
    return parameter(rng.uniform(-limit, limit, shape))


class Module:
    def members(self, prefix: str = "") -> Iterator[tuple[str, object]]:
        """Every attribute, at any depth, by its dotted name. Lists are looked into."""
        for name, value in vars(self).items():
            items = (
                {f"{name}.{n}": x for n, x in enumerate(value)} if isinstance(value, list) else {name: value}
            )
            for path, item in items.items():
                yield prefix + path, item
                if isinstance(item, Module):
                    yield from item.members(f"{prefix}{path}.")

    def parameters(self) -> dict[str, Tensor]:
        return {name: member for name, member in self.members() if isinstance(member, Tensor)}

    def weights(self) -> dict[str, Array]:
        """A copy of every parameter's values, on the host."""
        return {name: to_host(tensor.data).copy() for name, tensor in self.parameters().items()}

    def set_weights(self, weights: Mapping[str, Array]) -> None:
        parameters = self.parameters()
        wanted, given = ({(name, x.shape) for name, x in side.items()} for side in (parameters, weights))
        if wanted != given:
            raise MinicapsError(f"the weights do not fit the model: they differ in {min(wanted ^ given)[0]}")
        for name, tensor in parameters.items():
            tensor.data = np.array(to_host(weights[name]), dtype=tensor.dtype, order="C")

    def astype(self, dtype: DTypeLike) -> Self:
        """Change the precision, in place. Modules start in float32."""
        for tensor in self.parameters().values():
            tensor.data = tensor.data.astype(dtype)
        return self
