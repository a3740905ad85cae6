"""A page on which you drag 2-D votes and watch routing respond. The routing itself is in web/playground.js."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from minicaps.data.writing import PathLike, write_atomically
from minicaps.errors import MinicapsError
from minicaps.ops.checks import check_count
from minicaps.visual.page import build_page

MAX_CHILDREN, MAX_PARENTS, MAX_ITERATIONS, MAX_COORDINATE = 64, 6, 50, 1e6

# A plain sum picks B. Routing picks A: children 1 to 3 agree on it, and the two who cancel their votes leave.
EXAMPLE_VOTES = [
    # for A       for B
    [[0.7, 1.5], [0.7, -0.2]],
    [[1.2, 1.2], [0.3, 0.5]],
    [[1.5, 0.6], [0.4, -0.8]],
    [[-1.5, -0.7], [0.9, 0.7]],
    [[-0.8, -1.5], [-0.4, -0.5]],
]


def write_playground(
    path: PathLike, votes: ArrayLike = EXAMPLE_VOTES, iterations: int = 3, squash_constant: float = 1.0
) -> Path:
    """Write the playground for votes [I, J, 2]: I children, J parents. It opens at `iterations`."""
    try:
        points = np.asarray(votes, dtype=np.float64)
    except (TypeError, ValueError):
        raise MinicapsError("playground: votes must be an array of numbers [I, J, 2]") from None
    if points.ndim != 3 or points.shape[2] != 2 or points.size == 0:
        raise MinicapsError(f"playground: needs votes [I, J, 2], got {points.shape}")
    if len(points) > MAX_CHILDREN or points.shape[1] > MAX_PARENTS:
        raise MinicapsError(
            f"playground: has room for {MAX_CHILDREN} children and {MAX_PARENTS} parents, got {points.shape}"
        )
    if not (np.abs(points) <= MAX_COORDINATE).all():
        raise MinicapsError(f"playground: votes must be finite and within ±{MAX_COORDINATE:,.0f}")
    if check_count("playground", "iterations", iterations) > MAX_ITERATIONS:
        raise MinicapsError(f"playground: runs at most {MAX_ITERATIONS} iterations, got {iterations}")
    if not 0 < squash_constant < math.inf:
        raise MinicapsError(f"playground: the squash constant must be positive, got {squash_constant}")
    data = {"votes": points.tolist(), "iterations": int(iterations), "constant": float(squash_constant)}
    write_atomically(path, build_page("playground", data).encode())
    return Path(path)
