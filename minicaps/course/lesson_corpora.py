"""What the lessons with experiments share: a corpus cut to size, small networks, and results by seed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minicaps.classifier.estimator import TextClassifier
from minicaps.course import lesson
from minicaps.data.corpus import Corpus
from minicaps.data.named import rotten_tomatoes, sogou
from minicaps.data.partition import Partition
from minicaps.errors import MinicapsError
from minicaps.experiments.comparison import Comparison, spread
from minicaps.experiments.report import subset
from minicaps.recipes import Recipe
from minicaps.visual.style import BLUE, GREY

_CAPSULES = {"filters": 32, "dim": 8}
_DEEP = _CAPSULES | {"primary_capsules": 4, "window_capsules": 4}
SIZES = {
    "cnn": {"filters": 32, "hidden_size": 64},
    "lstm": {"hidden_size": 32},
    "capsnet": _CAPSULES,
    "zhao": _DEEP,
    "improved": _DEEP | {"conv_capsules": 2},
}
EMBEDDING_SIZE = 32
# Few texts give few steps, so the batches are small and the rate is high.
RECIPE = Recipe(learning_rate=0.01, batch_size=32, epochs=lesson.size(3, quick=1), min_steps=0)


def news() -> Corpus:
    """The paper's Sogou news, or else film sentences, which need no download."""
    try:
        return sogou()
    except MinicapsError:
        lesson.say("""The paper's Sogou news cannot be had here (`minicaps inspect sogou` says why, and where
            to put it). We use Rotten Tomatoes film sentences instead, so our numbers cannot be set beside the
            paper's.""")
        return rotten_tomatoes()


def _distinct(corpus: Corpus, leave_out: Sequence[str] = ()) -> Corpus:
    """Each text once. Sogou has some over a hundred times, and one of those would swamp a small test set."""
    unwanted = set(leave_out)
    labels = {
        text: label for text, label in zip(corpus.texts, corpus.labels, strict=True) if text not in unwanted
    }
    return replace(corpus, texts=list(labels), labels=list(labels.values()), test=None)


def sample(corpus: Corpus, size: int) -> Corpus:
    """About `size` different texts of the corpus. Says what they are, and how small the networks."""
    fewer = subset(_distinct(corpus), lesson.size(size, quick=250))
    if corpus.test is not None:
        fewer.test = subset(_distinct(corpus.test, leave_out=corpus.texts), lesson.size(1000, quick=100))
    parts = Partition.of(fewer)
    lesson.say(f"""To be quick, we take {len(fewer.texts):,} of the {len(corpus.texts):,} texts of
        "{corpus.format}", in {len(set(corpus.labels))} classes: about {len(parts.training.texts):,} to train
        on and {len(parts.validation.texts):,} to validate. We test on {len(parts.test.texts):,} others, and
        use no text twice. The networks are small: word vectors of {EMBEDDING_SIZE} numbers,
        {_CAPSULES["filters"]} filters, capsules of {_CAPSULES["dim"]} dimensions, and {RECIPE.epochs}
        epoch{"s" * (RECIPE.epochs > 1)}.""")
    return fewer


def small(model: str, **architecture: Any) -> TextClassifier:
    sizes = {"embedding_size": EMBEDDING_SIZE, **SIZES[model], **architecture}
    return TextClassifier(model, recipe=RECIPE, architecture=sizes)


def print_table(result: Comparison) -> None:
    parts = "training", "validation", "test"
    print(f"\n    {'accuracy (%)':22}{''.join(f'{part:>14}' for part in parts)}{'CPU seconds':>14}")
    for name, runs in result.runs.items():
        cells = "".join(f"{spread(result.percents(name, part), 1):>14}" for part in parts)
        print(f"    {name:22}{cells}{np.median([run.cpu_seconds for run in runs]):14.1f}")
    print(f"    (mean and standard deviation over {len(runs)} seeds)\n" if len(runs) > 1 else "")


def print_verdict(result: Comparison, name: str, other: str) -> None:
    """One lead in test accuracy, with its 95% interval over the seeds. Lesson 11 derives it."""
    lead = result.difference(name, other)
    verdict = f"{name if lead.mean > 0 else other} is ahead" if lead.clear else "within the noise"
    if math.isinf(lead.margin):
        print(f"    {name} against {other}: {lead.mean:+.1f} points, but one seed cannot tell")
    else:
        print(f"    {name} against {other}: {lead.mean:+.1f} ± {lead.margin:.1f} points, {verdict}")


def full_experiment(names: str) -> None:
    print(
        f"\nThe full experiment, with all the texts and full-size networks:\n    minicaps reproduce {names}"
    )


def plot_seeds(axes: Any, percents: Mapping[str, Sequence[float]], title: str) -> None:
    """A row a contender: a ring for each seed's test accuracy, and a bar at their mean."""
    for row, values in enumerate(percents.values()):
        (rings,) = axes.plot(
            values, np.full(len(values), row), "o", color=BLUE, fillstyle="none", markersize=8
        )
        (bar,) = axes.plot(np.mean(values), row, "|", color="black", markersize=18, markeredgewidth=2)
    axes.set_yticks(range(len(percents)), list(percents))
    axes.set(title=title, xlabel="test accuracy (%)", ylabel="model", ylim=(len(percents) - 0.5, -0.5))
    axes.grid(axis="y", color=GREY, alpha=0.2)
    axes.legend([rings, bar], ["one seed", "mean"], loc="upper left", bbox_to_anchor=(1, 1), labelspacing=1.2)
