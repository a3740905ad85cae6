"""What the lessons with experiments share: a corpus cut to size, small networks, and results by seed."""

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
from minicaps.language import translate
from minicaps.language import translate as _
from minicaps.recipes import RECIPES
from minicaps.visual.style import BLUE, GREY, can_draw

_CAPSULES = {"filters": 32, "dim": 16}
_DEEP = _CAPSULES | {"primary_capsules": 4, "window_capsules": 4}
SIZES = {
    "cnn": {"filters": 32, "hidden_size": 64},
    "lstm": {"hidden_size": 32},
    "capsnet": _CAPSULES,
    "zhao": _DEEP,
    "improved": _DEEP | {"conv_capsules": 2},
}
EMBEDDING_SIZE = 32
# Few texts give few steps. A deep network starts to learn late, so without these it would trail by ten points.
_QUICK_START: dict[str, Any] = {"learning_rate": 0.004, "dropout": 0.3, "initial_length": 0.6}
RECIPE = replace(RECIPES["default"], epochs=lesson.size(6, quick=1), min_steps=0, **_QUICK_START)


def news() -> Corpus:
    """The paper's Sogou news, or else film sentences, which need no download."""
    try:
        return sogou()
    except MinicapsError:
        lesson.say(
            _(
                "The paper's Sogou news is not available here (`minicaps inspect sogou` says why, and where to "
                "put it). We use Rotten Tomatoes film sentences instead, so do not compare our numbers with the "
                "paper's."
            )
        )
        return rotten_tomatoes()


def _distinct(corpus: Corpus, leave_out: Sequence[str] = ()) -> Corpus:
    """Each text once. Sogou has some over a hundred times, and one of those would dominate a small test set."""
    unwanted = set(leave_out)
    labels = {
        text: label for text, label in zip(corpus.texts, corpus.labels, strict=True) if text not in unwanted
    }
    return replace(corpus, texts=list(labels), labels=list(labels.values()), test=None)


def sample(corpus: Corpus, size: int) -> Corpus:
    """About `size` different texts of the corpus. Says how they are split, and how small the networks are."""
    fewer = subset(_distinct(corpus), lesson.size(size, quick=100))
    if corpus.test is not None:
        fewer.test = subset(_distinct(corpus.test, leave_out=corpus.texts), lesson.size(1000, quick=50))
    parts = Partition.of(fewer)
    counts = [len(part.texts) for part in (parts.training, parts.validation, parts.test)]
    message = _(
        "To save time we use a subset, with no text twice: {0:,} texts for training, {1:,} for validation and "
        "{2:,} for the test, in {3} classes. The networks are small: word vectors of {4} numbers, {5} filters, "
        "and capsules of {6} dimensions."
    )
    lesson.say(message.format(*counts, len(set(fewer.labels)), EMBEDDING_SIZE, *_CAPSULES.values()))
    return fewer


def small(model: str, **architecture: Any) -> TextClassifier:
    sizes = {"embedding_size": EMBEDDING_SIZE, **SIZES[model], **architecture}
    return TextClassifier(model, recipe=RECIPE, architecture=sizes)


def print_table(result: Comparison) -> None:
    """Mean ± standard deviation over the seeds."""
    rows = [
        [
            name,
            *(spread(result.percents(name, part), 1) for part in ("training", "validation", "test")),
            f"{np.median([run.cpu_seconds for run in runs]):.1f}",
        ]
        for name, runs in result.runs.items()
    ]
    lesson.table([_("model"), _("training (%)"), _("validation (%)"), _("test (%)"), _("CPU seconds")], rows)


def print_verdict(result: Comparison, name: str, *others: str) -> None:
    """The lead in test accuracy over each of the others, with its 95% interval. Lesson 11 derives it."""
    rows = []
    for other in others:
        lead = result.difference(name, other)
        verdict = _("cannot tell") if not lead.clear else _("better") if lead.mean > 0 else _("worse")
        rows.append([name, other, f"{lead.mean:+.1f} ± {lead.margin:.1f}".replace("inf", "∞"), verdict])
    lesson.table([_("model"), _("compared with"), _("lead (points)"), _("result")], rows)


def full_experiment(names: str) -> None:
    lesson.say(_("This command runs the full experiment, with all the texts and networks of full size:"))
    lesson.verbatim(f"    minicaps reproduce {names}")


def plot_seeds(axes: Any, percents: Mapping[str, Sequence[float]], title: str) -> None:
    """A row for each model: a ring for each seed's test accuracy, and a bar at their mean."""
    _ = translate if can_draw("胶囊") else str
    for row, values in enumerate(percents.values()):
        (rings,) = axes.plot(
            values, np.full(len(values), row), "o", color=BLUE, fillstyle="none", markersize=8
        )
        (bar,) = axes.plot(np.mean(values), row, "|", color="black", markersize=18, markeredgewidth=2)
    axes.set_yticks(range(len(percents)), list(percents))
    axes.set(title=title, xlabel=_("test accuracy (%)"), ylim=(len(percents) - 0.5, -0.5))
    axes.grid(axis="y", color=GREY, alpha=0.2)
    names = [_("one seed"), _("mean")]
    axes.legend([rings, bar], names, loc="upper left", bbox_to_anchor=(1, 1), labelspacing=1.2)
