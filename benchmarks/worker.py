"""What a contender's own process does: `start`, then `take_turn` again and again, once its results have been checked.

Weights and gradients travel in files, and the corpus stays outside, so the process holds only what
training needs.
"""

import pkgutil
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import harness
from benchmarks.workload import Contender, Workload

_state: dict[str, Any] = {}


def start(contender_class: str, model: str, workload: Workload, weights: Path, results: Path) -> float:
    """Load the weights, and save the first batch's scores, loss and gradients. Returns the seconds of first calls."""
    contender: Contender = pkgutil.resolve_name(contender_class)(model, workload, dict(np.load(weights)))
    first, started = workload.batches[0], time.perf_counter()
    found = {
        name: np.copy(x)
        for name, x in (contender.gradients(first) | {"scores": contender.scores(first)}).items()
    }
    contender.step(first)  # compiles the optimiser, and makes its state
    seconds = time.perf_counter() - started
    np.savez(results, **found)
    del found
    _state.update(contender=contender, batches=workload.batches[1:])
    harness.forget_peak_memory()
    return seconds


def take_turn(method: str, turn: int, turns: int, seconds: float) -> list[float]:
    """The times of `step` or `scores` on this turn's batches. One untimed call first wakes threads and caches."""
    task, batches = getattr(_state["contender"], method), _state["batches"][turn::turns]
    if not np.isfinite(task(batches[-1])).all():
        raise ArithmeticError("training has left the weights infinite or NaN")
    return harness.time_each(task, zip(batches), seconds / turns, at_least=2)
