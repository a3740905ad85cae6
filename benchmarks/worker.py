"""What a contender's own process does: `start`, then `measure` once its results have been checked.

Weights and gradients travel in files, and the corpus stays outside, so the process holds only what
training needs.
"""

import pkgutil
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks import harness
from benchmarks.workload import Batch, Contender, Workload

AT_LEAST = 5  # timed calls, however slow


_started: list[tuple[Contender, list[Batch], float]] = []


def start(contender_class: str, model: str, workload: Workload, weights: Path, results: Path) -> None:
    """Load the weights, and save the first batch's scores, loss and gradients. This compiles them."""
    contender: Contender = pkgutil.resolve_name(contender_class)(model, workload, dict(np.load(weights)))
    first, started = workload.batches[0], time.perf_counter()
    found = contender.gradients(first) | {"scores": contender.scores(first)}
    _started.append((contender, workload.batches, time.perf_counter() - started))
    np.savez(results, **found)


def measure(seconds: float) -> dict[str, Any]:
    contender, (first, *batches), first_calls = _started.pop()
    first_calls += harness.seconds_of(contender.step, first)  # compiles the optimiser, and makes its state
    harness.forget_peak_memory()
    steps = harness.time_each(contender.step, zip(batches), seconds, AT_LEAST)
    megabytes = harness.peak_megabytes()
    if not np.isfinite(contender.scores(first)).all():
        raise ArithmeticError("training has left the weights infinite or NaN")
    predictions = harness.time_each(contender.scores, zip(batches), seconds / 4, AT_LEAST)
    return {
        "step": median(steps),
        "prediction": median(predictions),
        "megabytes": megabytes,
        "compile": max(first_calls - 2 * median(steps) - median(predictions), 0),
        "all_steps": steps,
        "all_predictions": predictions,
    }
