"""The pictures that `train` and `evaluate` draw."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from minicaps.classifier.evaluation import Evaluation
from minicaps.data.writing import PathLike
from minicaps.training.trainer import Epoch
from minicaps.visual import style


def draw_curves(history: Sequence[Epoch], path: PathLike) -> None:
    with rc_context(style.settings(users_text=True)):
        figure = Figure(figsize=(9, 3.6))
        loss, accuracy = figure.subplots(1, 2)
        numbers = [epoch.number for epoch in history]
        loss.plot(numbers, [epoch.loss for epoch in history], "o-")
        loss.set(xlabel="epoch", ylabel="training loss")
        accuracy.plot(numbers, [100 * epoch.training_accuracy for epoch in history], "o-", label="training")
        if history[0].validation_accuracy is not None:
            accuracy.plot(
                numbers, [100 * (e.validation_accuracy or 0) for e in history], "s--", label="validation"
            )
        accuracy.set(xlabel="epoch", ylabel="accuracy (%)")
        accuracy.legend()
        for axes in loss, accuracy:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        style.save(figure, path)


def draw_confusion(result: Evaluation, path: PathLike) -> None:
    counts, size = result.confusion, len(result.classes)
    assert counts is not None, "needs one label a text"
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    with rc_context(style.settings(users_text=True)):
        side = min(3.8 + 0.38 * size, 18)
        figure = Figure(figsize=(side + 1, side))
        axes = figure.subplots()
        image = axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100)
        figure.colorbar(image, label="share of the true class (%)", shrink=0.7)
        axes.set(xlabel="predicted class", ylabel="true class", title=f"Accuracy {result.accuracy:.2%}")
        if size <= 70:  # beyond that, names would overlap: classes are numbered as in the table
            names = style.drawable([row.label for row in result.classes])
            axes.set_xticks(range(size), names, rotation=45, ha="right", rotation_mode="anchor")
            axes.set_yticks(range(size), names)
        if size <= 35:
            for true, predicted in np.argwhere(counts):
                colour = "white" if shares[true, predicted] > 0.55 else "black"
                axes.text(
                    predicted,
                    true,
                    str(counts[true, predicted]),
                    ha="center",
                    va="center",
                    color=colour,
                    size=9,
                )
        style.save(figure, path)


def draw_accuracies(
    percents: Mapping[str, Sequence[float]], path: PathLike, title: str, marks: Mapping[str, float]
) -> None:
    """A row a contender: a dot for each seed, their mean and deviation, and a cross for the paper's figure."""
    with rc_context(style.settings(users_text=True)):
        figure = Figure(figsize=(8.5, 1.7 + 0.38 * len(percents)))
        axes = figure.subplots()
        for row, (name, values) in enumerate(percents.items()):
            axes.plot(
                values, [row] * len(values), "o", color=style.SKY, alpha=0.7, markersize=5, label="one seed"
            )
            if values:
                deviation = np.std(values, ddof=1) if len(values) > 1 else 0
                axes.errorbar(
                    np.mean(values),
                    row,
                    xerr=deviation,
                    fmt="D",
                    color=style.BLUE,
                    capsize=4,
                    label="mean ± deviation",
                )
            if name in marks:
                axes.plot(
                    marks[name], row, "x", color=style.RED, markersize=9, markeredgewidth=2, label="the paper"
                )
        axes.set_yticks(range(len(percents)), style.drawable(list(percents), "contender", longest=40))
        axes.set(xlabel="test accuracy (%)", title=title, ylim=(len(percents) - 0.5, -0.5))
        axes.grid(axis="y", alpha=0.25)
        handles, labels = axes.get_legend_handles_labels()
        once = dict(zip(labels, handles, strict=True))
        figure.legend(once.values(), once.keys(), loc="outside lower center", ncols=3)
        style.save(figure, path)
