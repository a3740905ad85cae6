"""How our time and memory grow with the tokens, and how long we take to start."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import repeat
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import harness
from benchmarks.workload import RECIPE, Batch, Workload, load_workload
from minicaps import nn
from minicaps.models import MODELS
from minicaps.training.trainer import Trainer

FACTOR, STEPS = 10, 5


def more_texts(batches: list[Batch]) -> Batch:
    return Batch(
        [text for batch in batches for text in batch.texts], np.concatenate([b.labels for b in batches])
    )


def longer_texts(batches: list[Batch]) -> Batch:
    return Batch(
        [np.concatenate(parts) for parts in zip(*(b.texts for b in batches), strict=True)], batches[0].labels
    )


def merged(workload: Workload, merge: Callable[[list[Batch]], Batch]) -> Workload:
    """Every ten real batches made into one."""
    batches = [merge(workload.batches[n : n + FACTOR]) for n in range(0, len(workload.batches), FACTOR)]
    return replace(workload, batches=batches, longest=max(workload.longest, *(b.longest for b in batches)))


def calibrated_trainer(model_name: str, workload: Workload) -> Trainer:
    model = workload.new_model(model_name)
    nn.calibrate(model, nn.Batch.of(workload.batches[0].texts))
    return Trainer(model, RECIPE)


def step_cost(model: str, workload: Workload) -> tuple[float, float]:
    """Median seconds a step, after one to warm up, and the process's peak megabytes."""
    trainer = calibrated_trainer(model, workload)
    harness.forget_peak_memory()
    times = [
        harness.seconds_of(lambda b=b: trainer.step(nn.Batch.of(b.texts), b.labels)) for b in workload.batches
    ]
    return median(times[1:]), harness.peak_megabytes()


def growth(options: argparse.Namespace) -> None:
    usual = load_workload(options.corpus)
    usual = replace(usual, batches=usual.batches[: FACTOR * (1 + STEPS)])
    workloads = usual, merged(usual, longer_texts), merged(usual, more_texts)
    rows = []
    for model in options.models:
        costs = []
        for workload in workloads:
            with harness.fresh_process() as call:
                costs.append(call("benchmarks.scaling:step_cost", model, workload))
        (seconds, megabytes), *larger = costs
        row = [model, f"{seconds * 1e3:.1f} ms", f"{megabytes:,.0f} MB"]
        for s, m in larger:
            row += [f"{s * 1e3:,.0f} ms ({s / seconds:.1f}×)", f"{m:,.0f} MB ({m / megabytes:.1f}×)"]
        rows.append(row)
    harness.print_table(
        f"One training step on {options.corpus}: the median time, and the process's peak resident memory",
        ["", "usual batch", "memory", f"{FACTOR}× longer texts", "memory", f"{FACTOR}× more texts", "memory"],
        rows,
    )


def first_use(model: str) -> float:
    """Seconds to calibrate, train a step and predict, on so few words that it is all start-up."""
    batch = Batch([np.arange(20), np.arange(7)], np.array([0, 1]))
    packed = nn.Batch.of(batch.texts)

    def use() -> None:
        trainer = calibrated_trainer(model, Workload(20, 2, 20, np.unique(packed.pairs()), [batch]))
        trainer.step(packed, batch.labels)
        trainer.model.scores(packed)

    return harness.seconds_of(use)


def start_up(options: argparse.Namespace) -> None:
    commands = {
        "python -c pass": ["-c", "pass"],
        "import minicaps": ["-c", "import minicaps"],
        "minicaps --help": ["-m", "minicaps", "--help"],
    }
    run, rows = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL), []
    for name, arguments in commands.items():
        times = harness.time_each(run, repeat([[sys.executable, *arguments]]), seconds=0, at_least=7)
        rows.append([f"`{name}`", f"{median(times):.3f}"])
    harness.print_table("A whole process, the median of 7", ["", "seconds"], rows)


def compilation(options: argparse.Namespace) -> None:
    rows = []
    for model in options.models:
        rows.append([model])
        with TemporaryDirectory() as cache:
            for _ in "empty", "filled":
                with harness.fresh_process(NUMBA_CACHE_DIR=cache) as call:
                    rows[-1].append(f"{call('benchmarks.scaling:first_use', model):.1f}")
    title = "Seconds until a new process has calibrated, trained one step and predicted, with Numba's import"
    harness.print_table(title, ["", "empty cache", "cached"], rows)


PARTS = {"growth": growth, "start-up": start_up, "compilation": compilation}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--corpus", choices=["sogou", "imdb"], default="sogou", help="for the growth part")
    options = parser.parse_args()
    print(harness.describe_machine())
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
