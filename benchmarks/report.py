"""Tables and a chart from a run of `benchmarks.steps`. Given that run's JSON file, this makes them again."""

import argparse
import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from benchmarks.contenders import ALGEBRA, CONTENDERS, IDIOMATIC, OURS
from benchmarks.harness import print_table

Run = dict[str, Any]
COLOURS = {OURS: "#0072B2"} | dict.fromkeys(ALGEBRA, "#E69F00")  # Okabe and Ito's; the other bars are grey


def _ratio(results: dict[str, Any], field: str, peers: Collection[str]) -> str:
    theirs = [result[field] for name, result in results.items() if name in peers]
    return f"{min(theirs) / results[OURS][field]:.1f}×" if theirs else ""


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f}"


def print_tables(run: Run) -> None:
    models, on_gpu = run["models"], "blas_rate" not in run

    def table(title: str, field: str, show: Callable[[Any], str], best: str | None = None) -> None:
        rows = [
            [
                entry.label,
                *(show(r[name][field]) if field in r.get(name, ()) else "" for r in models.values()),
            ]
            for name, entry in CONTENDERS.items()
        ]
        if best:
            groups = {f"{best} idiomatic peer": IDIOMATIC, "PyTorch, our algebra": ALGEBRA}
            if on_gpu:
                groups |= {"PyTorch eager": ["torch"], "CUDA graphs": ["torch-graph", "torch-compile-graph"]}
            for label, peers in groups.items():
                rows.append([f"{label} / minicaps", *(_ratio(r, field, peers) for r in models.values())])
        print_table(title, ["", *models], [row for row in rows if any(row[1:])])

    print(run["machine"])
    print(
        f"{run['corpus']}: {run['words']:,} words. The median batch has {run['tokens']:,.0f} tokens, "
        f"and its longest text {run['longest']:.0f}."
    )
    table("One training step, median milliseconds", "step", _milliseconds, "Fastest")
    table("Prediction of one batch, median milliseconds", "prediction", _milliseconds, "Fastest")
    if not on_gpu:
        table(
            "Peak resident memory of the process while training, MB", "megabytes", "{:,.0f}".format, "Leanest"
        )
    if not run["cached"]:
        table(
            "Compilation for training and prediction, from empty caches, seconds", "compile", "{:.1f}".format
        )
    table("Timed steps", "all_steps", lambda times: str(len(times)))
    table(
        "Largest relative difference from minicaps in scores, loss or a gradient",
        "difference",
        "{:.0e}".format,
    )

    if not on_gpu:
        _print_floor(run)


def _print_floor(run: Run) -> None:
    rate, rows = run["blas_rate"], []
    for model, operations in run["operations"].items():
        step = run["models"][model][OURS]["step"]
        times = _milliseconds(operations / rate), _milliseconds(step)
        rows.append([model, f"{operations / 1e9:.2f}", *times, f"{step * rate / operations:.1f}×"])
    header = ["", "GFLOP a step", "floor, ms", "minicaps, ms", "step / floor"]
    print_table(f"The floor, at the {rate / 1e9:.0f} GFLOP/s of a large BLAS product", header, rows)


def draw(run: Run, path: Path) -> None:
    """A panel for each model, each on its own linear scale, with every bar named and numbered."""
    from matplotlib.figure import Figure

    heights = [len(results) + 0.3 for results in run["models"].values()]
    figure = Figure(figsize=(7.5, 0.7 + 0.25 * sum(heights) + 0.35 * len(heights)), layout="constrained")
    figure.suptitle(f"One training step on {run['corpus']}, in milliseconds (shorter is faster)")
    figure.supxlabel(run["machine"], fontsize=8)
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for panel, (model, results) in zip(panels, run["models"].items(), strict=True):
        names = sorted(results, key=lambda name: -results[name]["step"])
        steps = [results[name]["step"] for name in names]
        colours = [COLOURS.get(name, "#AAAAAA") for name in names]
        bars = panel.barh([CONTENDERS[name].label for name in names], steps, color=colours)
        ratios = ["" if name == OURS else f"  ({_ratio(results, 'step', [name])})" for name in names]
        panel.bar_label(bars, [_milliseconds(s) + r for s, r in zip(steps, ratios, strict=True)], padding=4)
        panel.set_title(model, loc="left", fontweight="bold")
        panel.set(xticks=[], xlim=(0, 1.25 * max(steps)))
        panel.tick_params(length=0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    saved = parser.parse_args().json
    print_tables(json.loads(saved.read_text()))
    draw(json.loads(saved.read_text()), saved.with_suffix(".png"))
