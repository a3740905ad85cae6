"""A model file holds no code. So it holds some scores, to show that a user's code still computes the same."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minicaps import nn
from minicaps.errors import MinicapsError
from minicaps.kernels import Array, use_backend
from minicaps.models import Model
from minicaps.models.catalogue import describe, runs_own_code


def _scores(network: Model) -> Array:
    with use_backend("numpy"):
        return network.to("numpy").scores(
            nn.Batch.of([np.arange(1, 13) % network.words, [network.words - 1]])
        )


def fingerprint(name: str, network: Model) -> list[list[float]] | None:
    """None where all the code is ours, and for a model that draws at random."""
    if not runs_own_code(name, {option: vars(network)[option] for option in describe(network)}):
        return None
    first, again = _scores(network), _scores(network)
    return first.tolist() if np.array_equal(first, again) else None


def check_fingerprint(saved: Mapping[str, Any], network: Model) -> None:
    """With no scores to compare, the functions must at least have the names that they had."""
    if scores := saved.get("fingerprint"):
        same = np.abs(_scores(network) - scores).max() <= 1e-4 * np.abs(scores).max()
    else:
        same = all(
            saved["architecture"].get(part) == describe(network).get(part) for part in ("router", "squash")
        )
    if not same:
        raise MinicapsError("trained with another router, squash or model class than the one that it got now")
