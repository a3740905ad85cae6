"""The shapes on which single ops are timed, and their inputs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from minicaps.kernels import Array

MAX_NUMBERS = 2**23  # in a random case's largest array, which for routing is the votes


class Pass(NamedTuple):
    """One op on one case, ready to run. A call ends when its work has, on a GPU too."""

    forward: Callable[[], Any]
    both_ways: Callable[[], Any]
    results: Callable[[], list[Array]]  # the output, then each input's gradient


@dataclass(frozen=True)
class Case:
    op: str
    shapes: list[tuple[int, ...]]
    scales: list[float]  # of the inputs, so that routing neither vanishes nor saturates
    largest: int
    options: dict[str, Any] = field(default_factory=dict)
    gpu: bool = False

    def __str__(self) -> str:
        options = [f"{name}={value}" for name, value in self.options.items()]
        return " ".join([self.op, *("×".join(map(str, shape)) for shape in self.shapes[:2]), *options])

    def inputs(self) -> list[Array]:
        rng = np.random.default_rng(0)
        sizes = zip(self.shapes, self.scales, strict=True)
        return [rng.standard_normal(shape, np.float32) * scale for shape, scale in sizes]

    def upstream(self, shape: tuple[int, ...]) -> Array:
        return np.random.default_rng(1).standard_normal(shape, np.float32)


def conv1d(b: int, length: int, e: int, k: int, f: int, padding: str = "valid", stride: int = 1) -> Case:
    options = {"padding": padding, "stride": stride}
    return Case("conv1d", [(b, length, e), (k, e, f), (f,)], [1, 0.1, 1], b * length * k * max(e, f), options)


def conv2d(b: int, side: int, e: int, k: int, f: int, stride: int = 1) -> Case:
    options = {"padding": "valid", "stride": stride}
    return Case(
        "conv2d", [(b, side, side, e), (k, k, e, f), (f,)], [1, 0.1, 1], b * side**2 * k * max(e, f), options
    )


def squash(*shape: int) -> Case:
    return Case("squash", [shape], [shape[-1] ** -0.5], math.prod(shape))


def dynamic_routing(b: int, i: int, j: int, o: int) -> Case:
    return Case("dynamic_routing", [(b, i, j, o)], [0.5 * j**0.5 / (i * o) ** 0.5], b * i * j * o)


def route(b: int, i: int, d: int, j: int, o: int) -> Case:
    return Case("route", [(b, i, d), (j, d, o)], [0.5 * j**0.5 / (i * o) ** 0.5, d**-0.5], b * i * j * o)


def unshared_route(b: int, i: int, d: int, j: int, o: int) -> Case:
    return replace(route(b, i, d, j, o), shapes=[(b, i, d), (i, j, d, o)])


# examples, children, their dimension, parents, their dimension
_ROUTINGS = [
    (1, 5, 4, 2, 4),
    (1, 100, 16, 11, 16),
    (1, 2000, 8, 15, 32),
    (3, 37, 7, 11, 5),
    (8, 2000, 16, 2, 16),
    (17, 131, 13, 15, 23),
    (16, 200, 8, 100, 8),
    (32, 20, 32, 100, 32),
    (32, 100, 250, 11, 16),
    (128, 150, 4, 2, 4),
    (512, 5, 8, 15, 4),
    (512, 48, 16, 16, 16),
]
CASES = [
    conv1d(1, 5, 8, 3, 4),
    conv1d(1, 20, 200, 3, 250, "same"),
    conv1d(1, 2000, 200, 3, 250, "same"),
    conv1d(7, 33, 51, 5, 37),
    conv1d(8, 2000, 32, 9, 16),
    conv1d(32, 100, 250, 1, 256),
    conv1d(32, 200, 300, 3, 32, stride=2),
    conv1d(33, 301, 64, 7, 63, stride=3),
    conv1d(64, 100, 200, 3, 250, "same"),
    conv1d(128, 150, 4, 3, 32, "same"),
    conv1d(512, 5, 100, 4, 100),
    conv1d(512, 50, 16, 5, 128, "same"),
    conv2d(64, 12, 1, 7, 32),
    conv2d(32, 28, 1, 9, 256),
    conv2d(16, 20, 64, 9, 64, stride=2),
    conv2d(8, 32, 3, 3, 16),
    squash(1, 2, 4),
    squash(1, 2000, 16),
    squash(7, 15, 13),
    squash(33, 1001, 7),
    squash(128, 11, 16),
    squash(128, 1600, 16),
    squash(512, 100, 32),
    squash(512, 2000, 4),
    *(dynamic_routing(b, i, j, o) for b, i, _, j, o in _ROUTINGS),
    *(route(*sizes) for sizes in _ROUTINGS),
    route(16, 30, 16, 1000, 16),
    unshared_route(64, 144, 8, 10, 16),
    unshared_route(16, 1152, 8, 10, 16),
    unshared_route(512, 24, 16, 16, 16),
]


def random_cases(seed: int) -> Iterator[Case]:
    """The four ops in turn, without end, with sizes that are uniform in the logarithm."""
    rng = np.random.default_rng(seed)

    def size(low: int, high: int) -> int:
        return round(low * (high / low) ** rng.random())

    def classes() -> int:
        return int(rng.choice([2, 11, 15, 100]))

    makers = [
        lambda b, n: conv1d(b, n, size(4, 300), size(1, 5), size(4, 300), stride=size(1, 2)),
        lambda b, n: squash(b, n, size(4, 32)),
        lambda b, n: dynamic_routing(b, n, classes(), size(4, 32)),
        lambda b, n: route(b, n, size(4, 32), classes(), size(4, 32)),
    ]
    while True:
        for make in makers:
            while (case := make(size(1, 512), size(5, 2000))).largest > MAX_NUMBERS:
                pass
            yield case
