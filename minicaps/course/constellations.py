"""The task of lessons 16 and 19: name the shapes in a scene of stars. Lesson 16 explains it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from minicaps import nn, ops
from minicaps.course import lesson
from minicaps.experiments.short_training import train, tuned_runs
from minicaps.kernels import Array
from minicaps.tensor import Tensor, no_grad

SHAPES, RINGS = 8, 4
STEPS, RATES = lesson.size(1000, quick=80), lesson.size((0.01, 0.03, 0.1), quick=(0.1,))


class Scenes(NamedTuple):
    children: Array  # [scenes, stars, 2 · RINGS]: a star's direction, in the two places of its ring
    owners: Array  # [scenes, stars]: the shape that each star belongs to

    @property
    def present(self) -> Array:
        """[scenes, SHAPES] of booleans"""
        return np.asarray((self.owners[..., None] == np.arange(SHAPES)).any(axis=1))


class Task(NamedTuple):
    angles: Array  # [SHAPES, RINGS]: where each shape has its stars, before it is turned
    training: Scenes
    validation: Scenes
    test: Scenes


def make_task(seed: int, shapes: int = 2, noise: float = 0.05, training: int = 20_000) -> Task:
    """The seed invents the eight shapes, and draws scenes that hold `shapes` of them."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 2 * np.pi, (SHAPES, RINGS))

    def scenes(count: int) -> Scenes:
        chosen = rng.random((count, SHAPES)).argsort(axis=1)[:, :shapes]
        turned: Array = (angles[chosen] + rng.uniform(0, 2 * np.pi, (count, shapes, 1))) % (2 * np.pi)
        order = turned.argsort(axis=1)  # each ring's stars by angle, so that their order tells no owner
        turned, owners = (np.take_along_axis(x, order, axis=1) for x in (turned, chosen[..., None]))
        stars = np.stack([np.cos(turned), np.sin(turned)], axis=-1) + rng.normal(0, noise, (*turned.shape, 2))
        children = stars[..., None, :] * np.eye(RINGS)[..., None]
        return Scenes(children.reshape(count, -1, 2 * RINGS).astype(np.float32), owners.reshape(count, -1))

    return Task(angles, scenes(lesson.size(training, quick=min(training, 2000))), scenes(1000), scenes(2000))


class Network(nn.Module):
    def __call__(self, children: Tensor) -> Tensor:
        """A score for each shape: [scenes, SHAPES]."""
        raise NotImplementedError

    def loss(self, scores: Tensor, present: Array) -> Tensor:
        return ops.margin_loss(scores, present)


def all_right(scores: Array, present: Array) -> Array:
    """For each scene: do the shapes that are present have the highest scores?"""
    return np.asarray(np.where(present, scores, np.inf).min(-1) > np.where(present, -np.inf, scores).max(-1))


def accuracy(network: Network, scenes: Scenes) -> float:
    with no_grad():
        return float(100 * all_right(network(Tensor(scenes.children)).data, scenes.present).mean())


class Result(NamedTuple):
    network: Network  # of the first task
    percents: list[float]  # each task's test accuracy


def experiment(build: Callable[[np.random.Generator], Network], tasks: list[Task]) -> Result:
    """Train a network on each task. The first task's validation scenes choose the learning rate."""

    def run(seed: int, rate: float) -> Network:
        children, present = tasks[seed].training.children, tasks[seed].training.present
        rng = np.random.default_rng([seed, 1])
        batches, network = rng.integers(len(present), size=(STEPS, 64)), build(rng)
        train(
            network, lambda rows: network.loss(network(Tensor(children[rows])), present[rows]), batches, rate
        )
        return network

    networks = tuned_runs(run, lambda network: accuracy(network, tasks[0].validation), RATES, len(tasks))
    return Result(networks[0], list(map(accuracy, networks, [task.test for task in tasks])))
