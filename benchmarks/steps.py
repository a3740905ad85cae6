"""Time whole training steps, and prediction, of the models in minicaps, PyTorch and JAX."""

import argparse
import json
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import floor, harness, report
from benchmarks.contenders import CONTENDERS, OURS, RACES
from benchmarks.ours import starting_weights
from benchmarks.workload import RECIPE, VARIANTS, Workload, load_workload

VALUE_TOLERANCE = 1e-4
# Of the million inputs to a ReLU, one may round to the other side of 0. That moves a gradient by about 1e-3.
GRADIENT_TOLERANCE = 5e-3
TURNS = 3  # so that a slow spell of the machine falls on every contender
PAUSE = 0.1  # seconds between turns, in which the last contender's threads stop spinning
CACHES = "NUMBA_CACHE_DIR", "CUPY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"  # JAX keeps none unless asked to


def check(what: str, ours: Path, theirs: Path) -> float:
    expected, found = dict(np.load(ours)), dict(np.load(theirs))
    values = [{name: side.pop(name) for name in ("loss", "scores")} for side in (expected, found)]
    return max(
        harness.check_agreement(what, *values, VALUE_TOLERANCE),
        harness.check_agreement(what, expected, found, GRADIENT_TOLERANCE),
    )


def race(name: str, workload: Workload, options: argparse.Namespace, folder: Path) -> dict[str, Any]:
    """Each contender has a process of its own, and must agree with ours. Then they take turns."""
    model, workload = ("improved", replace(workload, variant=name)) if name in VARIANTS else (name, workload)
    weights, calls, results = folder / "weights.npz", {}, {}
    np.savez(weights, **starting_weights(model, workload))
    with ExitStack() as processes:
        for who, contender in CONTENDERS.items():
            if name not in contender.models or who not in (OURS, *options.contenders):
                continue
            caches = {} if options.cached else {cache: str(folder / cache) for cache in CACHES}
            calls[who], found = (
                processes.enter_context(harness.fresh_process(**caches)),
                folder / f"{who}.npz",
            )
            first_calls = calls[who](
                "benchmarks.worker:start", contender.home, model, workload, weights, found
            )
            results[who] = {"compile": first_calls, "all_steps": [], "all_predictions": []}
            if who != OURS:
                results[who]["difference"] = check(
                    f"{name} in {contender.label}", folder / f"{OURS}.npz", found
                )
        for method, field, seconds in ("step", "all_steps", 1), ("scores", "all_predictions", 1 / 4):
            for turn, (who, call) in product(range(TURNS), calls.items()):
                time.sleep(PAUSE)
                results[who][field] += call(
                    "benchmarks.worker:take_turn", method, turn, TURNS, seconds * options.seconds
                )
                if method == "step":
                    results[who]["megabytes"] = call("benchmarks.harness:peak_megabytes")
    for who, result in results.items():
        result["step"], result["prediction"] = median(result["all_steps"]), median(result["all_predictions"])
        result["compile"] = max(result["compile"] - 2 * result["step"] - result["prediction"], 0)
        harness.progress(f"{name} in {CONTENDERS[who].label}: {result['step'] * 1e3:.1f} ms a step")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--corpus", choices=["sogou", "imdb"], default="sogou", help="whose batches")
    parser.add_argument(
        "--models", nargs="+", choices=RACES, default=list(RACES), help="models and routing ideas"
    )
    parser.add_argument(
        "--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS), help="minicaps always runs"
    )
    harness.add_device(parser)
    parser.add_argument("--batch-size", type=int, default=RECIPE.batch_size, help="texts in a step")
    parser.add_argument("--steps", type=int, default=40, help="timed steps, at most")
    parser.add_argument(
        "--seconds", type=float, default=3.0, help="after 6 steps, stop once they took this long"
    )
    parser.add_argument(
        "--cached", action="store_true", help="keep the compilers' caches, and report no compile time"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("benchmarks/results"), help="folder for the JSON and the chart"
    )
    options = parser.parse_args()
    if options.steps < TURNS or not 2 <= options.batch_size <= 8192:
        parser.error(f"--steps must be at least {TURNS}, and --batch-size from 2 to 8192")
    options.contenders = [name for name in options.contenders if options.device in CONTENDERS[name].devices]
    gpu = options.device == "gpu"
    options.out.mkdir(parents=True, exist_ok=True)

    workload = load_workload(options.corpus, options.batch_size, gpu).typical(1 + options.steps)
    first = workload.batches[0]  # for checking and warming up. They must agree on an empty text too.
    workload.batches[0] = first._replace(texts=[first.texts[0][:0], *first.texts[1:]])
    peers = {CONTENDERS[name].package for name in options.contenders} - {OURS}
    run: dict[str, Any] = {
        "corpus": options.corpus,
        "machine": harness.describe_machine(*sorted(peers), gpu=gpu),
        "words": workload.words,
        "tokens": median(sum(map(len, batch.texts)) for batch in workload.batches[1:]),
        "longest": median(batch.longest for batch in workload.batches[1:]),
        "cached": options.cached,
        **({} if gpu else {"blas_rate": floor.blas_rate()}),
        "operations": {},
        "models": {},
    }
    path = options.out / f"steps-{options.corpus}-{options.device}-{options.batch_size}.json"
    for name in options.models:
        with TemporaryDirectory() as folder:
            run["models"][name] = race(name, workload, options, Path(folder))
        if name not in VARIANTS:
            model = workload.new_model(name)
            run["operations"][name] = median(floor.operations(model, batch) for batch in workload.batches[1:])
        path.write_text(
            json.dumps(run, indent=1)
        )  # after each model, so an interrupted run keeps its results
    report.print_tables(run)
    report.draw(run, path.with_suffix(".png"))
    harness.progress(f"Wrote {path} and {path.with_suffix('.png')}")


if __name__ == "__main__":
    main()
