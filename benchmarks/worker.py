"""What a contender's own process does: `start`, then `measure` once its results have been checked.

Weights and gradients travel in files, and the corpus stays outside, so the process holds only what
training needs.
"""

import pkgutil
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks import harness
from benchmarks.workload import Batch, Contender, Workload

AT_LEAST = 5  # timed calls, however slow


class Timer:
    """Times a contender's `step` or `scores`. The first call at each shape compiles, and is kept apart."""

    def __init__(self, call: Callable[[Batch], Any], shape_of: Callable[[Batch], int]) -> None:
        self.call, self.shape_of = call, shape_of
        self.first_calls: dict[int, float] = {}

    def warm_up(self, batch: Batch) -> Any:
        started = time.perf_counter()
        result = self.call(batch)
        self.first_calls[self.shape_of(batch)] = time.perf_counter() - started
        return result

    def run(self, batches: list[Batch], seconds: float) -> list[float]:
        times: list[float] = []
        for batch in batches:
            if self.shape_of(batch) not in self.first_calls:
                self.warm_up(batch)
            times.append(harness.seconds_of(self.call, batch))
            if len(times) >= AT_LEAST and sum(times) > seconds:
                break
        return times


_started: list[tuple[Contender, list[Batch], Timer, float]] = []


def start(contender_class: str, model: str, workload: Workload, weights: Path, results: Path) -> None:
    """Load the weights, and save the first batch's scores, loss and gradients."""
    contender: Contender = pkgutil.resolve_name(contender_class)(model, workload, dict(np.load(weights)))
    first, started = workload.batches[0], time.perf_counter()
    gradients = contender.gradients(first)
    first_gradients = time.perf_counter() - started
    prediction = Timer(contender.scores, contender.shape_of)
    np.savez(results, scores=prediction.warm_up(first), **gradients)
    _started.append((contender, workload.batches, prediction, first_gradients))


def measure(seconds: float) -> dict[str, Any]:
    contender, (first, *batches), prediction, first_gradients = _started.pop()
    training = Timer(contender.step, contender.shape_of)
    training.warm_up(first)
    harness.forget_peak_memory()
    steps = training.run(batches, seconds)
    megabytes = harness.peak_megabytes()
    predictions = prediction.run(batches, seconds / 4)
    if not np.isfinite(contender.scores(first)).all():
        raise ArithmeticError("training has left the weights infinite or NaN")
    step, predict = median(steps), median(predictions)
    # What the first calls took beyond a usual call
    compiling = sum(taken - step for taken in (first_gradients, *training.first_calls.values()))
    compiling += sum(taken - predict for taken in prediction.first_calls.values())
    return {
        "step": step,
        "prediction": predict,
        "megabytes": megabytes,
        "compile": max(compiling, 0),
        "shapes": len(training.first_calls),
        "all_steps": steps,
        "all_predictions": predictions,
    }
