"""Distillation: a network learns from a teacher's soft targets for made-up texts, and not from labels alone.

A soft target is a number for each class. A label says nothing more once it is memorised, but a soft target is new
for every made-up text. Each is only one row of numbers, so many short texts tell more about the words than a few
long ones, at the same cost.
"""

from collections.abc import Callable

import numpy as np

from minicaps.kernels import Array
from minicaps.nn import Batch
from minicaps.training.examples import presence

SHORTEST = 0.03  # an excerpt has from this share of its text to all of it, evenly in the logarithm


def distilled(
    batch: Batch,
    labels: Array,
    share: float,
    soft_targets: Callable[[Batch], Array],
    rng: np.random.Generator,
) -> tuple[Batch, Array]:
    """The batch with `share` of its texts made up, and the target [B, J] to learn for each.

    A text that stays whole is judged half by its label, so a network can still learn what its teacher cannot.
    """
    texts, whole = np.split(batch.ids, batch.offsets[1:-1]), rng.random(len(batch)) >= share
    excerpts = [_excerpt(text, rng) for text in texts]
    for n, other in zip(np.flatnonzero(~whole), rng.permutation(len(texts)), strict=False):
        texts[n] = _spliced(excerpts[n], excerpts[other], rng.random())
    batch = Batch.of(texts)
    target = soft_targets(batch)
    target[whole] = (target[whole] + presence(labels[whole], target.shape[1])) / 2
    return batch, target


def _excerpt(text: Array, rng: np.random.Generator) -> Array:
    size = int(np.ceil(len(text) * SHORTEST ** rng.random()))
    start = int(rng.random() * (len(text) + size)) - size  # it may overhang, so that the ends get their turn
    start = min(max(start, 0), len(text) - size)
    return text[start : start + size]


def _spliced(first: Array, second: Array, cut: float) -> Array:
    return np.concatenate([first[: round(cut * len(first))], second[round(cut * len(second)) :]])
